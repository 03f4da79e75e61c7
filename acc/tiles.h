/* A stack as a device takes it: blocks of C, cut into tiles that a warp holds in registers. */
#ifndef SALVO_ACC_TILES_H
#define SALVO_ACC_TILES_H

#include "base/stack.h"

enum {
  WARP = 32,
  FRAGMENT = 8, /* a kernel is compiled for each number of such rows and columns in a tile */
  TILE_ROWS = 32,
  REAL_TILE_COLS = 32,
  COMPLEX_TILE_COLS = 16,
  MOST_ROW_FRAGMENTS = TILE_ROWS / FRAGMENT,
  TILE_SIZES = MOST_ROW_FRAGMENTS * (REAL_TILE_COLS / FRAGMENT),
  TILE_GROUP = 4,          /* tiles that run side by side, and can share their blocks of A */
  WINDOW_BYTES = 24 * 1024 /* of A, that such a group holds in shared memory */
};

struct tile {
  int64_t offset;        /* of its block, in elements from the start of C */
  uint32_t first, count; /* its block's products */
  int32_t m, n;          /* its block's size */
  int32_t row, col;      /* its corner in the block */
  uint16_t rows, cols;
  uint32_t overwrite;
};

#endif
