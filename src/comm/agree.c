#include "comm/agree.h"

#include "base/util.h"

#include <stdio.h>

static salvo_status share_failure(struct comm *comm, salvo_status status, int failed_rank) {
  struct {
    salvo_status status;
    char message[MESSAGE_BYTES];
  } failure = {.status = status};
  snprintf(failure.message, sizeof failure.message, "%s", salvo_error_message());
  TRY(comm_broadcast(comm, &failure, sizeof failure, failed_rank));
  if (failed_rank == 0) return FAIL(failure.status, "%s", failure.message);
  return FAIL(failure.status, "%s (on rank %d)", failure.message, failed_rank);
}

salvo_status comm_settle(struct comm *comm, salvo_status status) {
  if (comm->size == 1) return status;
  int64_t from_the_end = status == SALVO_SUCCESS ? 0 : comm->size - comm->rank;
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &from_the_end, 1));
  return from_the_end > 0 ? share_failure(comm, status, comm->size - (int)from_the_end)
                          : SALVO_SUCCESS;
}

salvo_status comm_agree_on_largest(struct comm *comm, salvo_status status, int64_t *sizes,
                                   int count) {
  int64_t most[1 + MOST_SIZES] = {status != SALVO_SUCCESS};
  copy_bytes(most + 1, sizes, count * SIZEOF(int64_t));
  TRY(comm_reduce_integers(comm, REDUCE_MAX, most, 1 + count));
  copy_bytes(sizes, most + 1, count * SIZEOF(int64_t));
  return most[0] ? comm_agree(comm, status) : status;
}

salvo_status comm_check_size(int64_t size, int64_t largest, const char *unit, int peer) {
  if (size >= 0 && size <= largest) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_COMMUNICATION,
              "a garbled message from rank %d announces %" PRId64 " %s; no rank has over %" PRId64,
              peer, size, unit, largest);
}
