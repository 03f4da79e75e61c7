#include "roll_call.hpp"

#include "failure.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>

namespace {

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Failure(SALVO_ERROR_COMMUNICATION, std::string("MPI failed: ") + text.data());
}

void check_thread() {
  int level = MPI_THREAD_SINGLE, is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (!is_main && level < MPI_THREAD_SERIALIZED)
    throw Failure(SALVO_ERROR_ARGUMENT,
                  "at this mpi4py.rc.thread_level, only the main thread may call salvo");
}

int finalize(MPI_Comm /*comm*/, int /*key*/, void * /*value*/, void *function) {
  reinterpret_cast<void (*)()>(function)();
  return MPI_SUCCESS;
}

} // namespace

struct RollCall::State {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  int rank = 0, size = 0;
  /* For each answer, the highest rank that has given it, or -1. */
  std::array<int, ANSWERS> rank_of = {-1, -1, -1, -1};

  int absent_rank() const {
    return std::max(rank_of[CLOSING], rank_of[LEAVING]);
  }
};

RollCall::RollCall(int communicator) : state(std::make_unique<State>()) {
  check_mpi(MPI_Comm_dup(MPI_Comm_f2c(communicator), &state->comm));
  MPI_Comm_set_errhandler(state->comm, MPI_ERRORS_RETURN);
  MPI_Comm_rank(state->comm, &state->rank);
  MPI_Comm_size(state->comm, &state->size);
}

RollCall::~RollCall() {
  MPI_Comm_free(&state->comm);
}

/* The first roll call at which a rank is absent is the last. */
void RollCall::answer(Answer ours) {
  if (state->request != MPI_REQUEST_NULL || state->absent_rank() >= 0) return;
  check_thread();
  state->rank_of.fill(-1);
  state->rank_of[ours] = state->rank;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, state->rank_of.data(), ANSWERS, MPI_INT, MPI_MAX,
                           state->comm, &state->request));
}

void RollCall::wait() {
  check_mpi(MPI_Wait(&state->request, MPI_STATUS_IGNORE));
}

void RollCall::attend_as(Answer ours) {
  answer(ours);
  wait();
  if (state->absent_rank() >= 0)
    throw Failure(SALVO_ERROR_COMMUNICATION, "rank " + std::to_string(state->absent_rank()) +
                                                 " has closed this context, or has exited");
  /* salvo itself tells its calls apart, but knows nothing of sharing. */
  if (state->rank_of[CALLING] >= 0 && state->rank_of[SHARING] >= 0)
    throw Failure(SALVO_ERROR_ARGUMENT, "the ranks disagree on which call to make: ranks " +
                                            std::to_string(state->rank_of[SHARING]) + " and " +
                                            std::to_string(state->rank_of[CALLING]) + " differ");
}

void RollCall::attend() {
  attend_as(CALLING);
}

bool RollCall::close() {
  answer(CLOSING);
  wait();
  return std::max({state->rank_of[CALLING], state->rank_of[SHARING], state->rank_of[LEAVING]}) < 0;
}

void RollCall::leave() {
  answer(LEAVING);
}

/* In pieces, as MPI counts in ints. */
void RollCall::share(char *bytes, const int64_t *bounds) {
  constexpr int64_t piece = 1 << 30;
  attend_as(SHARING);
  for (int root = 0; root < state->size; root++)
    for (int64_t at = bounds[root]; at < bounds[root + 1]; at += piece)
      check_mpi(MPI_Bcast(bytes + at, static_cast<int>(std::min(piece, bounds[root + 1] - at)),
                          MPI_BYTE, root, state->comm));
}

/* The attributes of MPI_COMM_SELF are deleted while MPI still works. */
void call_at_finalize(void (*function)()) {
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalize, &key,
                                   reinterpret_cast<void *>(function)));
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
}

/* With room for another MPI's longer text, should its symbols have taken the place of ours. */
std::string mpi_library_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING + 8192, '\0');
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length));
  return text.substr(0, text.find('\0'));
}
