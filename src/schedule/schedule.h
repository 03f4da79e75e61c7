/* A schedule decides which blocks meet on which rank, and moves them there. It knows ranks, and
 * never where values lie: it reaches them only through an engine's panel buffers. */
#ifndef SALVO_SCHEDULE_SCHEDULE_H
#define SALVO_SCHEDULE_SCHEDULE_H

#include "engine/workload.h"
#include "matrix/distribution.h"

struct schedule_input {
  const struct problem *problem;
  const salvo_distribution *operand[SIDES], *c;
  /* The refs of this rank's blocks of op(A) and op(B) that lie within the limits. Each tag is the
   * form that is still to be applied to the values. The schedule routes and sorts the lists, and
   * the caller releases them. */
  struct ref_list *refs[SIDES];
  struct comm *comm;
  struct timers *timers;
  int64_t panel_bytes; /* the size that panels should average at most; equal on all ranks */
};

/* A schedule in progress. Each algorithm's own struct starts with this one. */
struct schedule {
  struct workload load; /* this rank's */
  /* Collective. Makes the next pair of panels ready in the buffers, and returns false after the
   * last. Call it until then even after a failure, as other ranks wait for this one's panels. */
  bool (*next)(struct schedule *schedule, const struct panel_buffers *buffers,
               struct panel_pair *pair);
  struct progress progress; /* for the engine to call until the next next() */
  /* This rank's first failure of a transfer, on which the ranks have yet to agree. Planning may set
   * it too, and the workload is then not to be used. */
  salvo_status status;
};

/* Collective, with one status on all ranks. Plans Cannon's algorithm on C's grid. All memory comes
 * from the scope. */
salvo_status cannon_plan(const struct schedule_input *input, struct scope *scope,
                         struct schedule **schedule);

#endif
