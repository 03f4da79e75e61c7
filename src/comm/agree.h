/* How a collective call comes to one status on all ranks. */
#ifndef SALVO_COMM_AGREE_H
#define SALVO_COMM_AGREE_H

#include "comm/comm.h"

salvo_status comm_settle(struct comm *comm, salvo_status status);

/* `agreed` is a failure whenever `ours` is. This shows that to analysers. */
static inline salvo_status keeping_failure(salvo_status agreed, salvo_status ours) {
  return agreed != SALVO_SUCCESS ? agreed : ours;
}

/* Collective. Returns the status and sets the message of the lowest rank that failed. */
static inline salvo_status comm_agree(struct comm *comm, salvo_status status) {
  return keeping_failure(comm_settle(comm, status), status);
}

enum { MOST_SIZES = 3 };

/* comm_agree(), in whose one reduction each size also becomes the largest on any rank. */
salvo_status comm_agree_on_largest(struct comm *comm, salvo_status status, int64_t *sizes,
                                   int count);

/* For a size that a peer has sent, before memory is taken for it. `largest` is the agreed one. */
salvo_status comm_check_size(int64_t size, int64_t largest, const char *unit, int peer);

#endif
