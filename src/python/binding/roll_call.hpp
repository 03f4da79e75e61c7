/* Lets a rank leave a context without waiting for the others.
 *
 * salvo_context_destroy() blocks until all ranks come. A Python rank that exits early cannot afford
 * that: the others may be working in another of its contexts, and would never come. So every
 * collective call begins with a roll call, which a rank can answer without blocking, in all its
 * contexts at once. Once a rank has left, the others' calls fail, and MPI_Finalize destroys the
 * context. */
#ifndef SALVO_PYTHON_ROLL_CALL_HPP
#define SALVO_PYTHON_ROLL_CALL_HPP

#include <cstdint>
#include <memory>
#include <string>

class RollCall {
public:
  /* Collective. Takes the Fortran handle of a communicator. */
  explicit RollCall(int communicator);
  ~RollCall();

  /* Collective. Fails if a rank has left or is closing. */
  void attend();

  /* Collective. Returns whether all ranks are closing, and so can destroy the context now. */
  bool close();

  /* leave() returns at once. After wait(), every rank knows that this one has left. */
  void leave();
  void wait();

  /* Collective. Each rank r has the bytes from bounds[r] to bounds[r + 1], and gets the others. It
   * begins with its own roll call. */
  void share(char *bytes, const int64_t *bounds);

private:
  enum Answer { CALLING, SHARING, CLOSING, LEAVING, ANSWERS };
  void answer(Answer ours);
  void attend_as(Answer ours);
  struct State;
  std::unique_ptr<State> state;
};

/* MPI_Finalize will call it first. MPI must be initialised. */
void call_at_finalize(void (*function)());

/* Empty in a build without MPI. */
std::string mpi_library_version();

#endif
