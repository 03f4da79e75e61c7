#include "comm/agree.h"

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

salvo_status comm_settle(struct comm *comm, salvo_status status, const struct fact *facts,
                         int count) {
  if (comm->size == 1) return status;
  /* One reduction finds the lowest failed rank, and each fact's maximum and minimum. */
  int64_t values[1 + 2 * MAX_FACTS] = {status == SALVO_SUCCESS ? 0 : comm->size - comm->rank};
  for (int i = 0; i < count; i++) {
    values[1 + 2 * i] = (int64_t)facts[i].value;
    values[2 + 2 * i] = (int64_t)~facts[i].value;
  }
  TRY(comm_reduce_integers(comm, REDUCE_MAX, values, 1 + 2 * count));
  if (values[0] > 0) return share_failure(comm, status, comm->size - (int)values[0]);
  for (int i = 0; i < count; i++)
    if ((uint64_t)values[1 + 2 * i] != ~(uint64_t)values[2 + 2 * i])
      return FAIL(SALVO_ERROR_ARGUMENT, "the ranks disagree on %s", facts[i].name);
  return SALVO_SUCCESS;
}
