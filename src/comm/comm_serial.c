/* The build without MPI has one rank, on which collectives in place have nothing to do and there is
 * no peer to transfer to. */
#include "comm/comm.h"

// NOLINTBEGIN(readability-non-const-parameter): the signatures are comm.h's

salvo_status comm_open(struct comm *comm, const int *communicator) {
  *comm = (struct comm){.size = 1};
  if (communicator) return FAIL(SALVO_ERROR_UNAVAILABLE, "this salvo was built without MPI");
  return SALVO_SUCCESS;
}

void comm_close(struct comm *comm) {
  (void)comm;
}

salvo_status comm_check_thread(const struct comm *comm) {
  (void)comm;
  return SALVO_SUCCESS;
}

salvo_status comm_reduce_integers(struct comm *comm, enum reduce_op how, int64_t *values,
                                  int64_t count) {
  (void)comm, (void)how, (void)values, (void)count;
  return SALVO_SUCCESS;
}

salvo_status comm_reduce_reals(struct comm *comm, enum reduce_op how, double *values,
                               int64_t count) {
  (void)comm, (void)how, (void)values, (void)count;
  return SALVO_SUCCESS;
}

salvo_status comm_reduce_mixed(struct comm *comm, int64_t *values, int64_t maxima, int64_t count) {
  (void)comm, (void)values, (void)maxima, (void)count;
  return SALVO_SUCCESS;
}

salvo_status comm_sum_floats(struct comm *comm, float *values, int64_t count) {
  (void)comm, (void)values, (void)count;
  return SALVO_SUCCESS;
}

salvo_status comm_or_bytes(struct comm *comm, void *data, int64_t bytes) {
  (void)comm, (void)data, (void)bytes;
  return SALVO_SUCCESS;
}

salvo_status comm_broadcast(struct comm *comm, void *data, int64_t bytes, int root) {
  (void)comm, (void)data, (void)bytes, (void)root;
  return SALVO_SUCCESS;
}

salvo_status comm_all_to_all(struct comm *comm, int64_t *values) {
  (void)comm, (void)values;
  return SALVO_SUCCESS;
}

salvo_status comm_count_on_node(struct comm *comm, uint64_t key, int *place, int *count) {
  (void)comm, (void)key;
  *place = 0;
  *count = 1;
  return SALVO_SUCCESS;
}

void comm_find_in_world(int *rank, int *size) {
  *rank = 0;
  *size = 1;
}

bool comm_takes_cuda_memory(const struct comm *comm) {
  (void)comm;
  return false;
}

void comm_send(struct comm *comm, int peer, const void *data, int64_t bytes) {
  (void)comm, (void)peer, (void)data, (void)bytes;
}

void comm_receive(struct comm *comm, int peer, void *data, int64_t bytes) {
  (void)comm, (void)peer, (void)data, (void)bytes;
}

void comm_offer(struct comm *comm, int peer, const void *data, int64_t bytes) {
  (void)comm, (void)peer, (void)data, (void)bytes;
}

salvo_status comm_look_at_offer(struct comm *comm, int peer, int64_t *bytes, bool *is_announced) {
  (void)comm, (void)peer, (void)bytes, (void)is_announced;
  return SALVO_SUCCESS;
}

void comm_discard(struct comm *comm, int peer, int64_t bytes) {
  (void)comm, (void)peer, (void)bytes;
}

bool comm_progress(struct comm *comm) {
  (void)comm;
  return true;
}

salvo_status comm_wait(struct comm *comm) {
  (void)comm;
  return SALVO_SUCCESS;
}

// NOLINTEND(readability-non-const-parameter)
