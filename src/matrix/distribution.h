#ifndef SALVO_MATRIX_DISTRIBUTION_H
#define SALVO_MATRIX_DISTRIBUTION_H

#include "matrix/grid.h"

#define MAX_BLOCKS_PER_AXIS (INT32_MAX - 1)

/* The block rows or the block columns. A block's local number is its place among those with the
 * same owner, so all ranks of a grid row or column agree on it. */
struct axis {
  int64_t count;
  int32_t *size, *owner, *local;
  int64_t *first; /* each block's first element, and then the total */
  uint8_t *size_class;
  int32_t class_size[RARE_SIZES];
  int32_t largest;
  int64_t most_local; /* the blocks of the owner that has the most */
  double typical;     /* the size of the block that an element is in, on average */
  uint64_t size_fingerprint, owner_fingerprint;

  /* This rank's share, by local number. */
  int64_t local_count;
  int32_t *global, *local_size;
  uint64_t local_fingerprint;
};

struct salvo_distribution {
  salvo_grid *grid;
  int64_t references;
  struct axis axis[AXES];
  uint64_t fingerprint;
  int tile_shift; /* see symmetry.h */
  struct scope memory;
};

static inline int64_t axis_elements(const struct axis *axis) {
  return axis->first[axis->count];
}

static inline struct extent axis_extent(const struct axis *axis) {
  return (struct extent){axis->size,
                         axis->first,
                         axis->largest,
                         .limit = {0, axis_elements(axis)},
                         .size_class = axis->size_class,
                         .local_count = axis->local_count,
                         .global = axis->global,
                         .local_fingerprint = axis->local_fingerprint,
                         .typical = axis->typical};
}

/* Fails, with these words for the two, unless they have the same block sizes. */
salvo_status axes_match(const struct axis *x, const char *x_words, const struct axis *y,
                        const char *y_words);

static inline bool distribution_is_square(const salvo_distribution *distribution) {
  const struct axis *axis = distribution->axis;
  return axis[ROWS].count == axis[COLS].count &&
         axis[ROWS].size_fingerprint == axis[COLS].size_fingerprint;
}

static inline int distribution_rank(const salvo_distribution *distribution, int64_t row,
                                    int64_t col) {
  return grid_rank(distribution->grid, distribution->axis[ROWS].owner[row],
                   distribution->axis[COLS].owner[col]);
}

#endif
