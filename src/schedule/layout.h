/* Where panels lie on a p x q grid.
 *
 * The summed index is cut into rounds of lcm(p, q) slices. Large operands take several rounds,
 * which bounds the panels. The ranks of a grid row form A's ring, and those of a grid column form
 * B's. In each ring, the panel of slice s is held by the rank at seat s mod the ring's size. */
#ifndef SALVO_SCHEDULE_LAYOUT_H
#define SALVO_SCHEDULE_LAYOUT_H

#include "schedule/schedule.h"

/* The ranks that need the same panels of an operand. */
struct ring {
  int size;
  int seat; /* this rank's position in the ring */
};

struct layout {
  struct comm *comm;
  const salvo_grid *grid;
  const struct axis *axis[DIMENSIONS]; /* C's two, and op(A)'s columns */
  struct ring ring[SIDES];
  int64_t slices;
  int64_t *slice_first;      /* each slice's start in `member`, and then the total */
  int32_t *member;           /* the inner blocks, slice by slice */
  int32_t *slice, *position; /* by inner block: its slice, and its position in that */
};

/* Collective. The slices are equal on all ranks. */
salvo_status layout_build(struct layout *layout, const struct schedule_input *input,
                          struct scope *scope);

/* Sets a workload's dimensions and slices. */
salvo_status layout_describe(const struct layout *layout, struct workload *load,
                             struct scope *scope);

/* The seat in the ring that holds a slice's panel. */
static inline int holder_of(struct ring ring, int64_t slice) {
  return (int)(slice % ring.size);
}

/* The rank in a seat in the ring of a grid row (for A) or of a grid column (for B). */
static inline int ring_rank(const salvo_grid *grid, int side, int line, int seat) {
  return side == SIDE_A ? grid_rank(grid, line, seat) : grid_rank(grid, seat, line);
}

/* The rank in a seat in this rank's own ring. */
static inline int ring_peer(const struct layout *layout, int side, int seat) {
  return ring_rank(layout->grid, side, layout->grid->mine[outer_dimension(side)], seat);
}

#endif
