/* Cannon's algorithm, as an iterator over pairs of panels.
 *
 * In step t, the rank in grid row r and column c takes slice (r + c + t) mod lcm(p, q) of its
 * round. The ranks of a grid row then all need A from different holders, and those of a column B.
 * So in each step a rank sends at most one panel of each operand, and each comes straight from its
 * holder. A step's panels travel while the previous step's are multiplied. */
#ifndef SALVO_MULTIPLY_CANNON_H
#define SALVO_MULTIPLY_CANNON_H

#include "multiply/plan.h"

struct cannon {
  const struct plan *plan;
  int64_t next_step;
  int64_t outgoing_slice[SIDES]; /* what the outgoing buffers hold */
  salvo_status status;           /* the first failure of a transfer */

  /* Set by cannon_next(). */
  int64_t slice;
  const void *values[SIDES];
};

/* Secures the panel buffers. */
salvo_status cannon_init(struct cannon *cannon, const struct plan *plan);

/* Waits for the next pair of panels; false after the last. Call it until then even when `status`
 * shows a failure, as the other ranks wait for this one's panels. */
bool cannon_next(struct cannon *cannon);

#endif
