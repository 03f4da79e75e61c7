#include "session.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <utility>

using namespace std::chrono_literals;

namespace {

/* In the order of their creation, in which all ranks can destroy them. It is never freed, as a
 * session may outlive the static objects. */
std::vector<Session *> &sessions() {
  static auto *all = new std::vector<Session *>;
  return *all;
}

/* At the exit, the other threads are told to stop, so that none is left inside salvo, MPI or a BLAS
 * while those shut down. */
int threads_without_gil = 0;
std::atomic<std::thread::id> exiting_thread;

bool must_stop() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

/* SystemExit ends a thread without a traceback. */
void stop_if_exiting() {
  if (!must_stop()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/* Returns what the function throws. Python ends a thread that asks for the GIL during finalisation
 * with pthread_exit(), which would abort in salvo's frames. That thread sleeps here instead. */
std::exception_ptr catching(const std::function<void()> &function) {
  try {
    function();
    return nullptr;
  } catch (...) {
    while (!std::current_exception()) std::this_thread::sleep_for(1h);
    return std::current_exception();
  }
}

std::exception_ptr without_gil(const std::function<void()> &function) {
  threads_without_gil++;
  PyThreadState *state = PyEval_SaveThread();
  std::exception_ptr thrown = catching(function);
  catching([state] { PyEval_RestoreThread(state); });
  threads_without_gil--;
  return thrown;
}

} // namespace

/* ---- Calls ---- */

/* First come, first served, so that a thread which loops over products starves no other. */
void Session::begin_turn() {
  const std::thread::id self = std::this_thread::get_id();
  stop_if_exiting();
  if (std::find(turns.begin(), turns.end(), self) != turns.end())
    throw Failure(SALVO_ERROR_ARGUMENT, "a callback or a signal's handler cannot use the context "
                                        "of the call that it has interrupted");
  turns.push_back(self);
  try {
    while (turns.front() != self) {
      without_gil([&] {
        std::unique_lock<std::mutex> lock(mutex);
        turn_has_passed.wait_for(lock, 50ms, [&] { return current == self; });
      });
      check_signals();
      stop_if_exiting();
    }
  } catch (...) {
    end_turn();
    throw;
  }
}

void Session::end_turn() {
  const std::thread::id self = std::this_thread::get_id();
  if (turns.front() == self) {
    for (salvo_matrix *matrix : std::exchange(discarded, {}))
      if (own.context) salvo_matrix_destroy(matrix);
  }
  turns.erase(std::find(turns.begin(), turns.end(), self));
  const std::lock_guard<std::mutex> lock(mutex);
  current = turns.empty() ? std::thread::id() : turns.front();
  turn_has_passed.notify_all();
}

/* It ends the turn. Warnings come afterwards, since showing one runs any code. */
void Session::run(const Work &work) {
  poll_listener = nb::none();
  const std::exception_ptr failure = without_gil([&] { check(work()); });
  const std::exception_ptr interruption = std::exchange(raised, nullptr);
  const std::vector<std::string> texts = std::exchange(warnings, {});
  end_turn();
  stop_if_exiting();
  if (interruption) std::rethrow_exception(interruption);
  if (failure) check_signals(); /* one may be its cause, by interrupting a system call */
  for (const std::string &text : texts)
    nb::module_::import_("salvo._errors").attr("warn")(nb::bytes(text.data(), text.size()));
  if (failure) std::rethrow_exception(failure);
}

void Session::local(const Work &work) {
  begin_turn();
  const bool may_work = is_open();
  run([&] {
    if (!may_work) throw Failure(SALVO_ERROR_ARGUMENT, "the context is closed");
    return work();
  });
}

void Session::collective(const Work &work, nb::handle on_poll) {
  local([&] {
    if (own.roll_call) own.roll_call->attend();
    poll_listener = on_poll;
    return work();
  });
}

bool Session::call_back(const std::function<void()> &python) {
  if (raised || must_stop()) return true;
  const nb::gil_scoped_acquire acquired;
  raised = catching(python);
  return raised != nullptr;
}

int Session::poll(double done, void *session) {
  auto *self = static_cast<Session *>(session);
  return self->call_back([&] {
    check_signals();
    if (done >= 0 && !self->poll_listener.is_none()) self->poll_listener(done);
  });
}

void Session::note_warning(const char *text, void *session) {
  static_cast<Session *>(session)->warnings.emplace_back(text);
}

void Session::discard(salvo_matrix *matrix) {
  if (!is_idle())
    discarded.push_back(matrix);
  else if (own.context)
    salvo_matrix_destroy(matrix);
}

/* ---- Opening and closing ---- */

std::shared_ptr<Session> Session::open(salvo_context_options options,
                                       std::optional<int> communicator, int grid_rows,
                                       int grid_cols) {
  std::shared_ptr<Session> session(new Session, release);
  sessions().push_back(session.get());
  options.on_poll = poll;
  options.on_warning = note_warning;
  options.user = session.get();
  session->begin_turn();
  session->run([&] { return session->create(options, communicator, grid_rows, grid_cols); });
  return session;
}

salvo_status Session::create(const salvo_context_options &options, std::optional<int> communicator,
                             int grid_rows, int grid_cols) {
  check(communicator ? salvo_context_create_mpi(*communicator, &options, &own.context)
                     : salvo_context_create(&options, &own.context));
  check(salvo_grid_create(own.context, grid_rows, grid_cols, nullptr, &own.grid));
  auto counters = sized<salvo_counters>();
  check(salvo_context_get_counters(own.context, &counters));
  has_device = std::string(counters.backend) != "cpu";
  if (communicator && salvo_context_ranks(own.context) > 1) {
    static std::once_flag once;
    std::call_once(once, call_at_finalize, close_distributed);
    own.roll_call = std::make_unique<RollCall>(*communicator);
  }
  return SALVO_SUCCESS;
}

salvo_status Session::destroy() {
  const salvo_status status = salvo_context_destroy(std::exchange(own.context, nullptr));
  own.roll_call.reset();
  return status;
}

/* There is no caller to raise an exception in. */
void Session::destroy_unasked() {
  if (destroy() != SALVO_SUCCESS) std::fprintf(stderr, "salvo: %s\n", salvo_error_message());
}

void Session::close(bool waits) {
  begin_turn();
  const bool was_open = is_open();
  is_closed = true;
  run([&] {
    if (!was_open) return SALVO_SUCCESS;
    if (!own.roll_call || (waits && own.roll_call->close())) return destroy();
    own.roll_call->leave();
    return salvo_context_trim(own.context);
  });
}

/* The collector runs at other moments on each rank, so it must not communicate. */
void Session::release(Session *session) {
  if (session->own.roll_call) {
    salvo_context_trim(session->own.context);
    return;
  }
  session->destroy_unasked();
  sessions().erase(std::find(sessions().begin(), sessions().end(), session));
  delete session;
}

/* ---- The process's events ---- */

/* A thread that does not come is blocked, as by a pipe or in its callback, and is left behind. But
 * MPI cannot end while a thread is in it. */
void Session::stop_other_threads() {
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  const auto is_in_mpi = [](Session *session) {
    return !session->is_idle() && session->own.roll_call;
  };
  exiting_thread = std::this_thread::get_id();
  while (threads_without_gil > 0 && (std::chrono::steady_clock::now() < deadline ||
                                     std::any_of(sessions().begin(), sessions().end(), is_in_mpi)))
    without_gil([] { std::this_thread::sleep_for(1ms); });
}

/* mpi4py finalises MPI after Python has ended, unless the program has done so before. All roll
 * calls are answered before any is waited for. */
void Session::close_distributed() {
  std::optional<nb::gil_scoped_acquire> acquired;
  if (Py_IsInitialized()) acquired.emplace();
  std::vector<Session *> open;
  std::copy_if(sessions().begin(), sessions().end(), std::back_inserter(open),
               [](Session *session) { return session->is_idle() && session->own.roll_call; });
  try {
    for (Session *session : open) session->own.roll_call->leave();
    for (Session *session : open) session->own.roll_call->wait();
    for (Session *session : open) session->destroy_unasked();
  } catch (const Failure &failure) {
    std::fprintf(stderr, "salvo: %s\n", failure.what());
  }
}

/* Python does not promise to collect everything, and the reports are still to be written. */
void Session::close_local() {
  for (Session *session : sessions())
    if (session->is_idle() && !session->own.roll_call) session->destroy_unasked();
}

/* A child has none of its parent's other threads, ranks or devices. It lets go of the contexts that
 * depend on them, without touching those. */
void Session::after_fork() {
  const std::thread::id self = std::this_thread::get_id();
  threads_without_gil = 0;
  for (Session *session : sessions()) {
    if (session->is_idle() && !session->own.roll_call && !session->has_device) continue;
    session->own.context = nullptr;
    (void)session->own.roll_call.release(); // NOLINT(bugprone-unused-return-value)
    auto &turns = session->turns;
    turns.erase(std::remove_if(turns.begin(), turns.end(), [&](auto id) { return id != self; }),
                turns.end());
    new (&session->mutex) std::mutex;
    new (&session->turn_has_passed) std::condition_variable;
  }
}
