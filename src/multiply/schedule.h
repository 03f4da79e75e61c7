/* Who needs which panel when.
 *
 * In step t, the rank in grid row r and column c takes slice (r + c + t) mod lcm(p, q) of its
 * round. The ranks of a grid row then all need A from different holders, and those of a column B.
 * So in each step a rank sends at most one panel of each operand, and each comes straight from its
 * holder. */
#ifndef SALVO_MULTIPLY_SCHEDULE_H
#define SALVO_MULTIPLY_SCHEDULE_H

#include "multiply/plan.h"

/* The slice that the rank at a place in the operand's ring takes in a step. */
static inline int64_t slice_at(const struct plan *plan, const struct operand *operand, int place,
                               int64_t step) {
  const salvo_grid *grid = plan->request.grid;
  const int64_t in_round = (place + grid->mine[outer_axis(operand->side)] + step) % grid->period;
  return step - step % grid->period + in_round;
}

/* The place in the ring that needs one of this rank's panels in a step. */
static inline int taker_at(const struct plan *plan, const struct operand *operand, int64_t step) {
  const int first_holder = holder_of(operand, slice_at(plan, operand, 0, step));
  return (operand->place - first_holder + operand->ring) % operand->ring;
}

static inline int64_t panel_bytes(const struct plan *plan, const struct operand *operand,
                                  int64_t slice) {
  return operand->panels[slice].elements * type_bytes(plan->request.type);
}

/* Of a panel that this rank holds, as it goes to another. */
static inline int64_t outgoing_bytes(const struct plan *plan, int side, int64_t slice, int taker) {
  return orders_elements(&plan->orders[side], slice, taker) * type_bytes(plan->request.type);
}

#endif
