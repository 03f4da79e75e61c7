/* The contract of salvo's own kernels.
 *
 * A kernel holds a tile of a C block in registers, adds a list of products to it in their order,
 * and writes it once. Vectors run down the tile's columns. Where the rows do not fill a whole
 * number of vectors, the last vector overlaps the one before it, so no kernel needs masks or
 * padding, and none reads or writes outside a block. Blocks shorter than a vector get narrower
 * vectors. */
#ifndef SALVO_CPU_TILE_H
#define SALVO_CPU_TILE_H

#include "base/stack.h"

enum {
  TILE_VECTORS = 3, /* at most, in a column */
  TILE_COLUMNS = 8, /* at most */
  TILE_WIDTHS = 4,  /* vectors of 8, 16, 32 and 64 bytes */
  NARROWEST_VECTOR = 8
};

/* Distances are in bytes. */
struct tile_job {
  const char *loaded;    /* the panel read as vectors, advanced to the tile's first row */
  const char *broadcast; /* the panel read one element at a time, advanced to its first column */
  enum side loaded_side; /* which of a product's offsets belongs to `loaded` */
  int64_t loaded_step, broadcast_step; /* from one k to the next */
  char *c;
  int64_t c_step;      /* from one column to the next */
  int64_t last_vector; /* where in a column it starts */
  const struct product *products;
  int64_t count;
  int64_t lookahead; /* prefetch for the product this many places on */
  bool overwrite;
};

typedef void (*tile_kernel)(const struct tile_job *job);

/* The kernels for one element type and vector width. The narrower widths serve only blocks too
 * short for the next one, and have at most two vectors. */
struct tile_shapes {
  tile_kernel kernel[TILE_VECTORS][TILE_COLUMNS];
};

/* All kernels for one instruction set; arrays are indexed [is double][is complex]. */
struct tile_set {
  int widths;                /* how many of the TILE_WIDTHS it has */
  int columns[TILE_VECTORS]; /* the most that fit the registers, for 1, 2 and 3 vectors */
  const struct tile_shapes *shapes[2][2][TILE_WIDTHS];
  tile_kernel dot[2]; /* for a real block of one element, with vectors along k */
};

extern const struct tile_set tiles_portable, tiles_avx2, tiles_avx512;

#endif
