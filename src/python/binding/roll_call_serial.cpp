/* Without MPI, a context has one rank, and so never has a roll call. */
#include "roll_call.hpp"

struct RollCall::State {};

RollCall::RollCall(int /*communicator*/) {}
RollCall::~RollCall() = default;
void RollCall::attend() {}
void RollCall::leave() {}
void RollCall::wait() {}
void RollCall::share(char * /*bytes*/, const int64_t * /*bounds*/) {}
void call_at_finalize(void (* /*function*/)()) {}

bool RollCall::close() {
  return true;
}

std::string mpi_library_version() {
  return "";
}
