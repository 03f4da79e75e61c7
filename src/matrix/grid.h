/* A grid is a table of ranks. It needs no communicators, as panels travel point to point. */
#ifndef SALVO_MATRIX_GRID_H
#define SALVO_MATRIX_GRID_H

#include "context/context.h"

struct salvo_grid {
  salvo_context *context;
  int64_t references;
  int size[AXES], mine[AXES];
  int period; /* lcm(rows, cols) */
  uint64_t fingerprint;
  int ranks[]; /* row by row */
};

static inline int grid_rank(const salvo_grid *grid, int row, int col) {
  return grid->ranks[row * grid->size[COLS] + col];
}

#endif
