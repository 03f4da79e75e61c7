/* salvo._core: salvo.h, call by call. The package around it checks and converts all arguments. */
#include "handles.hpp"

#if SALVO_WITH_OPENMP
#include <omp.h>
#endif

namespace {

void translate(const std::exception_ptr &thrown, void * /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure &failure) {
    const nb::object error = nb::module_::import_("salvo._errors")
                                 .attr("error_for")(int{failure.status}, failure.what());
    PyErr_SetObject(error.type().ptr(), error.ptr());
  }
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
  nb::register_exception_translator(translate);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(Session::stop_other_threads));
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
