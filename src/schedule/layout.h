/* Which rank multiplies what, and in which step.
 *
 * The products (i, j, k) are cut into boxes, one for each rank, so that one matrix stays in place.
 * Cannon's algorithm keeps C: it cuts i and j as C's grid does. A reduction keeps an operand: it
 * cuts k into layers, and that operand's other index, and each layer computes a partial sum of C.
 *
 * The ranks of a layer that have the same i form A's ring, and those with the same j form B's. Each
 * block has a holder in its ring, which sends it to those of the ring that need it. */
#ifndef SALVO_SCHEDULE_LAYOUT_H
#define SALVO_SCHEDULE_LAYOUT_H

#include "schedule/input.h"

enum kept { KEEPS_A = SIDE_A, KEEPS_B = SIDE_B, KEEPS_C, LAYOUTS };

/* How a dimension is shared out: by its axis's owners, or in one part. */
struct cut {
  const struct axis *axis;
  int parts, mine;
  int stride; /* between the parts, in the grid's table of ranks */
};

/* The steps come in rounds. In each, the summed index is sliced by the seats of its holders in the
 * longer ring. A holder's share of a round is spread over one or more of the slices. */
struct slicing {
  int64_t rounds, per_round, spread;
};

struct layout {
  const salvo_grid *grid;
  struct cut cut[DIMENSIONS];
  struct holders {
    const struct axis *axis; /* whose owners are the seats; with NULL, runs of k are dealt out */
    bool is_by_outer;        /* that axis is i or j, and not k; the other ring then has one seat */
    int64_t run;             /* in elements */
  } holders[SIDES];
  struct slicing slicing; /* the survey's choice */
};

/* Local. Returns whether the layout is worth considering, alike on all ranks. */
bool layout_init(struct layout *layout, const struct schedule_input *input, enum kept kept);

static inline int part_of(const struct cut *cut, int32_t block) {
  return cut->parts > 1 ? cut->axis->owner[block] : 0;
}

/* A block's place among those of its part. */
static inline int32_t place_in_part(const struct cut *cut, int32_t block) {
  return cut->parts > 1 ? cut->axis->local[block] : block;
}

static inline int64_t own_count(const struct cut *cut) {
  return cut->parts > 1 ? cut->axis->local_count : cut->axis->count;
}

/* The cut whose parts are the seats of a side's ring. */
static inline const struct cut *ring_of(const struct layout *layout, int side) {
  return &layout->cut[outer_dimension(1 - side)];
}

static inline int rank_at(const struct layout *layout, int side, int layer, int line, int seat) {
  return layout->grid
      ->ranks[layer * layout->cut[INNER].stride + line * layout->cut[outer_dimension(side)].stride +
              seat * ring_of(layout, side)->stride];
}

/* The rank in a seat of this rank's own ring. */
static inline int ring_peer(const struct layout *layout, int side, int seat) {
  return rank_at(layout, side, layout->cut[INNER].mine, layout->cut[outer_dimension(side)].mine,
                 seat);
}

/* `block` is a k, unless the holders go by the outer index. */
static inline int holder_seat(const struct layout *layout, int side, int32_t block) {
  const struct holders *holders = &layout->holders[side];
  const int seats = ring_of(layout, side)->parts;
  if (seats == 1) return 0;
  if (holders->axis) return holders->axis->owner[block];
  return (int)(layout->cut[INNER].axis->first[block] / holders->run % seats);
}

static inline int holder_rank(const struct layout *layout, int side, const struct block_ref *ref) {
  const int32_t k = ref_inner(ref, side), outer = ref_outer(ref, side);
  return rank_at(layout, side, part_of(&layout->cut[INNER], k),
                 part_of(&layout->cut[outer_dimension(side)], outer),
                 holder_seat(layout, side, layout->holders[side].is_by_outer ? outer : k));
}

static inline int64_t ref_elements(const struct layout *layout, int side,
                                   const struct block_ref *ref) {
  return (int64_t)layout->cut[operand_dimension(side, ROWS)].axis->size[ref->row] *
         layout->cut[operand_dimension(side, COLS)].axis->size[ref->col];
}

static inline int64_t slice_count(const struct layout *layout) {
  return layout->slicing.rounds * layout->slicing.per_round;
}

int64_t slice_of(const struct layout *layout, int32_t k);

/* The step in which the rank in a seat of this rank's ring multiplies a slice. */
int64_t step_of(const struct layout *layout, int side, int seat, int64_t slice);

/* Begins an exchange with the ranks of a side's ring that are at most so many seats away. */
void begin_in_ring(struct exchange *exchange, const struct layout *layout, int side, int reach);

#endif
