/* What a schedule and an engine share: the indices of all the panels that one rank will multiply,
 * and the calls through which their values come and go.
 *
 * The summed index is cut into slices. A panel is an operand's blocks in one slice, and in this
 * rank's rows or columns of C. A step multiplies the two panels of one slice. The indices are known
 * before any panel travels, so C's pattern and each buffer's size are known before the first step.
 */
#ifndef SALVO_ENGINE_WORKLOAD_H
#define SALVO_ENGINE_WORKLOAD_H

#include "engine/filter.h"
#include "engine/problem.h"
#include "storage/refs.h"

/* This rank's share of a dimension: its rows or columns of C, or the whole summed index in the
 * order of the slices. */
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
  /* A schedule sets the offsets as they are in the packed panel, without gaps. An engine that reads
   * a local panel in place changes them, to count from the start of the matrix's values. */
  struct panel_block *blocks;
  bool is_local; /* this rank packs the values; otherwise they arrive packed */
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

/* Some or all blocks of a local panel, on their way to another rank. */
struct delivery {
  int64_t slice, elements;
};

/* One operand's panels. */
struct panel_set {
  struct panel *panels;        /* by slice */
  struct ref_list *sources;    /* the list that the local panels' sources lie in */
  struct delivery *deliveries; /* by step; NULL if no panel leaves this rank or arrives at it */
  int64_t blocks;              /* of all panels */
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
  /* Packs a delivery, which stays valid until the next call for that side. `part` is its index,
   * with offsets without gaps. So it must be a copy, and not the local panel, even if all blocks
   * go. */
  const void *(*pack_delivery)(void *state, int side, int64_t slice, const struct panel *part);
  /* Where to receive a step's panel. Steps t and t - 2 share a buffer, so call it only after the
   * engine has accumulated step t - 2. */
  void *(*room_for)(void *state, int side, int64_t step);
  /* Readies a panel for its step: packs a local one, or takes over one that has arrived. */
  void (*make_ready)(void *state, int side, struct panel_pair pair);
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

/* It counts the blocks in each row of A, so A's panels must still have all of theirs. */
salvo_status workload_set_thresholds(struct workload *load, const struct problem *problem,
                                     struct scope *scope);

/* Whether the panels are as described above. It reads every index, and so is for assertions. */
bool workload_is_valid(const struct workload *load);

#endif
