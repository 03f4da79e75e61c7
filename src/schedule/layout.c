#include "schedule/layout.h"

#include "base/tuning.h"

/* The dimension of the product that the ROWS or the COLS of a stored operand run along. */
static int dimension_of_stored(const struct schedule_input *input, int side, int axis) {
  const bool transposes = input->problem->operand[side].op & SALVO_OP_TRANSPOSE;
  return operand_dimension(side, transposes ? 1 - axis : axis);
}

static struct cut cut_along(const salvo_distribution *distribution, int axis) {
  const salvo_grid *grid = distribution->grid;
  return (struct cut){&distribution->axis[axis], grid->size[axis], grid->mine[axis],
                      axis == ROWS ? grid->size[COLS] : 1};
}

/* A block's owner is its holder wherever that can be. The ring runs along this axis of the grid. A
 * transposed square operand is held as it would be if it were not, which keeps its locality. */
static struct holders choose_holders(const struct layout *layout,
                                     const struct schedule_input *input, int side, int axis,
                                     bool reduces) {
  enum { FEWEST_RUNS = 8 };
  const salvo_distribution *operand = input->operand[side];
  const bool is_by_outer = dimension_of_stored(input, side, axis) != INNER;
  if (operand->grid->fingerprint == layout->grid->fingerprint &&
      (!is_by_outer || reduces || distribution_is_square(operand)))
    return (struct holders){.axis = &operand->axis[axis], .is_by_outer = is_by_outer && reduces};
  const int64_t fair = axis_elements(layout->cut[INNER].axis) / layout->grid->size[axis];
  return (struct holders){.run = max64(min64(fair / FEWEST_RUNS, DISTRIBUTION_GRAIN), 1)};
}

bool layout_init(struct layout *layout, const struct schedule_input *input, enum kept kept) {
  const struct problem *problem = input->problem;
  const salvo_distribution *stays = kept == KEEPS_C ? input->c : input->operand[kept];
  const int inner_axis = dimension_of_stored(input, SIDE_A, ROWS) == INNER ? ROWS : COLS;
  *layout = (struct layout){.grid = stays->grid,
                            .cut = {{&input->c->axis[ROWS], .parts = 1},
                                    {&input->c->axis[COLS], .parts = 1},
                                    {&input->operand[SIDE_A]->axis[inner_axis], .parts = 1}}};
  for (int axis = 0; axis < AXES; axis++)
    layout->cut[kept == KEEPS_C ? axis : dimension_of_stored(input, (int)kept, axis)] =
        cut_along(stays, axis);
  for (int axis = 0; axis < AXES; axis++) {
    const int dimension = kept == KEEPS_C ? axis : dimension_of_stored(input, (int)kept, axis);
    const int side = dimension == COLS ? SIDE_A : SIDE_B;
    if (dimension != INNER && stays->grid->size[axis] > 1)
      layout->holders[side] = choose_holders(layout, input, side, axis, kept != KEEPS_C);
  }
  if (kept == KEEPS_C) return true;
  /* Partial sums travel instead of the kept operand, so C must be the smaller of the two. The ranks
   * that compute them do not know C's blocks. */
  return input->comm->size > 1 && !problem->retain_sparsity && !c_is_limited(problem) &&
         axis_elements(layout->cut[outer_dimension(1 - (int)kept)].axis) <
             axis_elements(layout->cut[INNER].axis);
}

/* Which of so many runs of equal length k lies in. Where k is shared out, each owner's blocks are
 * cut alike, so that all owners take part in each run. */
static int64_t run_of(const struct layout *layout, int32_t k, int64_t runs) {
  const struct cut *inner = &layout->cut[INNER];
  if (runs == 1) return 0;
  const struct axis *shared = NULL;
  for (const struct holders *holders = layout->holders; holders < layout->holders + SIDES;
       holders++)
    if (holders->axis && !holders->is_by_outer) shared = holders->axis;
  if (inner->parts > 1) return inner->axis->local[k] * runs / inner->axis->most_local;
  if (shared) return shared->local[k] * runs / shared->most_local;
  return inner->axis->first[k] / (axis_elements(inner->axis) / runs + 1);
}

int64_t slice_of(const struct layout *layout, int32_t k) {
  const struct slicing slicing = layout->slicing;
  const int64_t run = run_of(layout, k, slicing.rounds * slicing.spread);
  if (slicing.per_round == 1) return run;
  const int side =
      ring_of(layout, SIDE_A)->parts > ring_of(layout, SIDE_B)->parts ? SIDE_A : SIDE_B;
  const int64_t seat = layout->holders[side].is_by_outer ? 0 : holder_seat(layout, side, k);
  return run / slicing.spread * slicing.per_round +
         (seat + run % slicing.spread * slicing.per_round / slicing.spread) % slicing.per_round;
}

/* Cannon's skew: the ranks of a ring take different slices, and so draw on different holders. */
int64_t step_of(const struct layout *layout, int side, int seat, int64_t slice) {
  const int64_t steps = layout->slicing.per_round;
  const int64_t skew = (seat + layout->cut[outer_dimension(side)].mine) % steps;
  return slice - slice % steps + (slice + steps - skew) % steps;
}

void begin_in_ring(struct exchange *exchange, const struct layout *layout, int side, int reach) {
  const struct cut *ring = ring_of(layout, side);
  exchange_begin(exchange);
  for (int seat = 0; seat < ring->parts; seat++)
    exchange->with[ring_peer(layout, side, seat)].is_peer =
        circular_distance(seat, ring->mine, ring->parts) <= reach;
}
