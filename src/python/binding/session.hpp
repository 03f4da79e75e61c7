/* A salvo context as Python may use it: from any thread, with its matrices collected in any order
 * and at any moment, and with calls that a signal can stop. The GIL guards all members, except
 * those that belong to the thread whose turn it is. */
#ifndef SALVO_PYTHON_SESSION_HPP
#define SALVO_PYTHON_SESSION_HPP

#include "failure.hpp"
#include "roll_call.hpp"

#include <nanobind/nanobind.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace nb = nanobind;

struct Resources {
  salvo_context *context = nullptr;
  salvo_grid *grid = nullptr;
  std::unique_ptr<RollCall> roll_call; /* only with several ranks */
};

class Session {
public:
  using Work = std::function<salvo_status()>;

  /* Collective, if there is a communicator. */
  static std::shared_ptr<Session> open(salvo_context_options options,
                                       std::optional<int> communicator, int grid_rows,
                                       int grid_cols);

  /* These wait for the thread's turn, and do the work without the GIL. They raise what a signal's
   * handler or a callback has raised meanwhile, or else the work's failure. `on_poll` hears which
   * share of a product is done. */
  void collective(const Work &work, nb::handle on_poll = nb::none());
  void local(const Work &work);

  /* For a callback within the work: runs it with the GIL, and returns whether to cancel. */
  bool call_back(const std::function<void()> &python);

  /* Unless it `waits` for the other ranks, a distributed context lasts until MPI_Finalize. */
  void close(bool waits);

  /* Destroys a matrix, now or when the running call ends. */
  void discard(salvo_matrix *matrix);

  bool is_open() const {
    return !is_closed && own.context;
  }

  bool is_idle() const {
    return turns.empty();
  }

  /* For the work. */
  const Resources &get() const {
    return own;
  }

  /* For the process's exit, MPI_Finalize, the end of Python, and a child of fork(). */
  static void stop_other_threads();
  static void close_distributed();
  static void close_local();
  static void after_fork();

private:
  void run(const Work &work);
  salvo_status create(const salvo_context_options &options, std::optional<int> communicator,
                      int grid_rows, int grid_cols);
  void begin_turn();
  void end_turn();
  salvo_status destroy();
  void destroy_unasked();
  static void release(Session *session);
  static int poll(double done, void *session);
  static void note_warning(const char *text, void *session);

  Resources own;
  bool is_closed = false;
  bool has_device = false;
  std::deque<std::thread::id> turns; /* the first is in a call, and the others wait */
  std::vector<salvo_matrix *> discarded;

  /* A waiting thread has no GIL, and so is told of its turn through these. */
  std::mutex mutex;
  std::condition_variable turn_has_passed;
  std::thread::id current;

  /* Of the running call. */
  nb::handle poll_listener;
  std::exception_ptr raised;
  std::vector<std::string> warnings;
};

#endif
