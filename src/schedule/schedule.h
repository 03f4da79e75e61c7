/* A schedule decides which blocks meet on which rank, and moves them there. It knows ranks, and
 * never where values lie: it reaches them only through an engine's panel buffers. */
#ifndef SALVO_SCHEDULE_SCHEDULE_H
#define SALVO_SCHEDULE_SCHEDULE_H

#include "schedule/input.h"

struct schedule {
  /* The ranks compute partial sums of C, which the caller has to reduce. Otherwise each computes
   * its own blocks. */
  bool reduces;
  bool any_flag;            /* of any rank's input */
  struct exchange exchange; /* its status is this rank's, on which the ranks have yet to agree */
  /* Set by schedule_plan(). */
  struct workload load;
  struct progress progress; /* for the engine to call until the next schedule_next() */
};

/* Collective, with one reduction and one status on all ranks; `status` is how listing the blocks
 * went. It chooses between Cannon's algorithm and a reduction. All memory comes from the scope,
 * which like the input must outlive the schedule. */
salvo_status schedule_choose(const struct schedule_input *input, salvo_status status,
                             struct scope *scope, struct schedule **schedule);

/* Collective, with this rank's own status. The ranks must agree on success before any step. */
salvo_status schedule_plan(struct schedule *schedule);

/* Collective. Makes the next pair of panels ready in the buffers, and returns false after the last.
 * Call it until then even after a failure, as other ranks wait for this one's blocks. */
bool schedule_next(struct schedule *schedule, const struct panel_buffers *buffers,
                   struct panel_pair *pair);

#endif
