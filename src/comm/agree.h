/* How a collective call comes to one status on all ranks. */
#ifndef SALVO_COMM_AGREE_H
#define SALVO_COMM_AGREE_H

#include "comm/comm.h"

/* Something that must be equal on all ranks. */
struct fact {
  const char *name;
  uint64_t value;
};

enum { MAX_FACTS = 16 };

salvo_status comm_settle(struct comm *comm, salvo_status status, const struct fact *facts,
                         int count);

/* `agreed` is a failure whenever `ours` is. This shows that to analysers. */
static inline salvo_status keeping_failure(salvo_status agreed, salvo_status ours) {
  return agreed != SALVO_SUCCESS ? agreed : ours;
}

/* Collective. Returns the status and sets the message of the lowest rank that failed. If none did,
 * fails when ranks differ on one of the facts. A rank that failed passes the same `count`. */
static inline salvo_status comm_agree_on(struct comm *comm, salvo_status status,
                                         const struct fact *facts, int count) {
  return keeping_failure(comm_settle(comm, status, facts, count), status);
}

static inline salvo_status comm_agree(struct comm *comm, salvo_status status) {
  return comm_agree_on(comm, status, NULL, 0);
}

#endif
