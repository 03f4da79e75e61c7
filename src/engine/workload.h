/* What a schedule and an engine share: the indices of all the panels that one rank will multiply,
 * and the calls through which their values come and go.
 *
 * The summed index is cut into slices. A panel is an operand's blocks in one slice, and in this
 * rank's rows or columns of C. A step multiplies the two panels of one slice. The indices are known
 * before any values travel, so C's pattern and each buffer's size are known before the first step.
 *
 * An operand's panels are either all local, or all made up of deliveries. */
#ifndef SALVO_ENGINE_WORKLOAD_H
#define SALVO_ENGINE_WORKLOAD_H

#include "engine/filter.h"
#include "engine/problem.h"
#include "storage/refs.h"

/* This rank's share of a dimension: its rows or columns of C, as in the problem's extent, or the
 * part of the summed index in which it has blocks, in the order of the slices. */
struct dimension {
  int64_t count;
  const int32_t *global; /* each block's number in the problem's extent */
  const int32_t *size;
  const uint8_t *size_class;
  double typical; /* the size of the block that an element is in, on average */
};

/* A panel's index, in compressed rows.
 *
 * A's rows are C's local rows, and its columns are positions in the slice. Each row is sorted by
 * the size of k, so that kernels see runs of one size.
 *
 * B's rows are positions in the slice, and its columns are C's local columns. Each row is sorted by
 * falling log-norm, so that the first block which fails the filter ends the row. */
struct panel {
  int64_t rows, elements;
  uint32_t *row_start;
  /* A schedule sets the offsets as they are in the packed panel, where a local one has its blocks
   * in order. An engine that reads that in place makes them count from the matrix's first value. */
  struct panel_block *blocks;
  struct block_ref
      *sources; /* in a local panel: the ref of each block, which leads to its values */
};

static inline int64_t panel_block_count(const struct panel *panel) {
  return panel->row_start[panel->rows];
}

/* A source's global number along the summed index, and along the dimension that it shares with C.
 */
static inline int32_t ref_inner(const struct block_ref *ref, int side) {
  return side == SIDE_A ? ref->col : ref->row;
}

static inline int32_t ref_outer(const struct block_ref *ref, int side) {
  return side == SIDE_A ? ref->row : ref->col;
}

/* One of the side's sources, and its offset in a delivery. */
struct pick {
  uint32_t source, offset;
};

/* The blocks of one panel that one holder has, packed without gaps. */
struct delivery {
  int peer;
  int64_t step, elements;
  int64_t singles; /* so many of the elements, at the end, travel as floats */
  /* Where it lies, in elements: in its panel if it arrives, and by the engine's choice if it
   * leaves. */
  int64_t offset;
  /* Unless it arrives. */
  const struct pick *picks;
  int64_t count;
  const void *message; /* the engine's; what is sent, if it leaves */
};

static inline int64_t message_bytes(const struct delivery *delivery, int64_t element) {
  return delivery->elements * element - delivery->singles * (element / 2);
}

/* One step's deliveries for one operand. The panel begins with this rank's own. */
struct traffic {
  struct delivery own, *leaving, *arriving;
  int64_t leaving_count, arriving_count;
};

/* One operand's panels. */
struct panel_set {
  struct panel *panels;                            /* by slice */
  struct ref_list *sources;                        /* the blocks that this rank holds */
  struct traffic *traffic;                         /* by step; NULL if the panels are local */
  int64_t blocks;                                  /* of all panels */
  int64_t most_elements, most_blocks, longest_row; /* no panel exceeds these */
};

static inline void panel_set_count(struct panel_set *set, const struct panel *panel,
                                   int64_t longest_row) {
  set->blocks += panel_block_count(panel);
  set->most_elements = max64(set->most_elements, panel->elements);
  set->most_blocks = max64(set->most_blocks, panel_block_count(panel));
  set->longest_row = max64(set->longest_row, longest_row);
}

struct workload {
  struct dimension dimension[DIMENSIONS];
  int64_t slices;
  const int64_t *slice_first;   /* each slice's start in dimension[INNER], and then the end */
  const int64_t *slice_of_step; /* each slice has exactly one step */
  struct panel_set side[SIDES];
  const int32_t *thresholds; /* by row of C; see filter.h */
  int visits;                /* about how many steps add to one block of C */
};

/* Names the two panels of a step: side[SIDE_A].panels[slice] and side[SIDE_B].panels[slice]. */
struct panel_pair {
  int64_t step, slice;
};

/* An engine lends these to the schedule, which so moves panels without knowing where values lie.
 * The pointers are for MPI alone, as they may be a device's. */
struct panel_buffers {
  void *state;
  /* Sets the message of each delivery that leaves in a step, until the next call for that side. */
  void (*pack_deliveries)(void *state, int side, int64_t step);
  /* Where a step's panel begins, to receive into. Steps t and t - 2 share a buffer, so call it only
   * after the engine has accumulated step t - 2. */
  void *(*room_for)(void *state, int side, int64_t step);
  /* These two make a panel ready. The second is for one that has deliveries, once they are there.
   */
  void (*pack_own)(void *state, int side, struct panel_pair pair);
  void (*take_arrivals)(void *state, int side, struct panel_pair pair);
};

/* A schedule lends this to the engine, whose first thread calls it often during a step. It returns
 * false once it has nothing more to do in that step. */
struct progress {
  bool (*call)(void *state);
  void *state;
};

/* The sizes and classes of a slice's blocks, by their position in it. */
static inline struct dimension slice_dimension(const struct workload *load, int64_t slice) {
  const struct dimension *inner = &load->dimension[INNER];
  const int64_t first = load->slice_first[slice];
  return (struct dimension){.count = load->slice_first[slice + 1] - first,
                            .size = inner->size + first,
                            .size_class = inner->size_class + first};
}

/* The same for the ROWS or the COLS of a panel. */
static inline struct dimension panel_dimension(const struct workload *load, int side, int axis,
                                               int64_t slice) {
  return axis == outer_dimension(side) ? load->dimension[axis] : slice_dimension(load, slice);
}

/* How much of a local block of C lies within the limits. */
static inline enum overlap c_overlap(const struct problem *problem, const struct workload *load,
                                     int64_t row, int64_t col) {
  const enum overlap down =
      limit_overlap(&problem->extent[ROWS], load->dimension[ROWS].global[row]);
  const enum overlap across =
      limit_overlap(&problem->extent[COLS], load->dimension[COLS].global[col]);
  return down < across ? down : across;
}

/* For a whole problem, whose panels have all blocks of A. */
salvo_status workload_set_thresholds(struct workload *load, const struct problem *problem,
                                     struct scope *scope);

/* Whether the panels are as described above. It reads every index, and so is for assertions. */
bool workload_is_valid(const struct workload *load);

#endif
