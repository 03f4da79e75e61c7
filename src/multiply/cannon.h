/* Cannon's algorithm, as an iterator over pairs of panels. A step's panels travel while the
 * previous step's are multiplied. */
#ifndef SALVO_MULTIPLY_CANNON_H
#define SALVO_MULTIPLY_CANNON_H

#include "multiply/plan.h"

struct step {
  int64_t number, slice;
  struct acc_memory panel[SIDES];
};

struct cannon {
  const struct plan *plan;
  int64_t
      outgoing_slice[SIDES]; /* the panel that each side sent last if it went whole, or else -1 */
  salvo_status status;       /* the first failure of a transfer */
  struct step step;          /* set by cannon_next() */
  int64_t started, supplied; /* the steps whose transfers have begun, and whose panels are ready */
};

static inline struct cannon cannon_start(const struct plan *plan) {
  return (struct cannon){.plan = plan, .outgoing_slice = {-1, -1}, .step = {.number = -1}};
}

/* Waits for the next pair of panels; false after the last. Call it until then even when `status`
 * shows a failure, as the other ranks wait for this one's panels. */
bool cannon_next(struct cannon *cannon);

/* When the panels lie on a device, the next step's are packed, copied and sent during this one, by
 * the thread that may call MPI. It asks between its tasks. What it has not done by the step's end,
 * cannon_next() does. */
bool cannon_has_chores(const struct cannon *cannon);
void cannon_do_chores(struct cannon *cannon);

#endif
