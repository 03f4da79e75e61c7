/* salvo._core: salvo.h, call by call. The package around it checks and converts all arguments. */
#include "handles.hpp"

#if SALVO_WITH_OPENMP
#include <omp.h>
#endif

namespace {

/* It runs no Python code, in which a signal's handler could raise something else. */
void translate(const std::exception_ptr &thrown, void *errors) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure &failure) {
    const nb::object kind = nb::handle(static_cast<PyObject *>(errors))[nb::int_(+failure.status)];
    PyErr_SetString(kind.ptr(), failure.what());
  }
}

/* The program's own handlers may still need its threads, whenever they were registered. atexit
 * releases the handlers' arguments after it has called them all. */
void stop_threads_after_atexit() {
  static bool has_exited = false;
  const nb::capsule last(&has_exited, [](void *) noexcept {
    if (has_exited) Session::stop_other_threads();
  });
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle) { has_exited = true; }), last);
}

/* GCC's OpenMP would wait in the child for threads that only the parent has. */
void before_fork() {
#if SALVO_WITH_OPENMP
  omp_pause_resource_all(omp_pause_soft);
#endif
}

} // namespace

NB_MODULE(_core, module) {
  /* Python need not collect what is alive at its exit. */
  nb::set_leak_warnings(false);
  nb::object errors = nb::module_::import_("salvo._errors").attr("BY_STATUS");
  nb::register_exception_translator(translate, errors.release().ptr());
  stop_threads_after_atexit();
  Py_AtExit(Session::close_local);
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before_fork),
      nb::arg("after_in_child") = nb::cpp_function(Session::after_fork));

  module.def("version", salvo_version);
  module.def("features", salvo_features);
  module.def("mpi_library_version", mpi_library_version);
  bind_contexts(module);
  bind_matrices(module);
  bind_operations(module);
  bind_solvers(module);
}
