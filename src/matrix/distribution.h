#ifndef SALVO_MATRIX_DISTRIBUTION_H
#define SALVO_MATRIX_DISTRIBUTION_H

#include "matrix/axis.h"

struct salvo_distribution {
  salvo_grid *grid;
  int64_t references;
  struct axis axis[AXES];
  uint64_t fingerprint;
  int tile_shift; /* see symmetry.h */
};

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
