/* One piece of a product that lies on the host: its way to the device, and back. */
#ifndef SALVO_ENGINE_GPU_PIECE_H
#define SALVO_ENGINE_GPU_PIECE_H

#include "engine/gpu/tiles.h"

/* The matrices of a product: SIDE_A, SIDE_B, and C. */
enum { OF_C = SIDES, MATRICES };

/* Where a part of one line meets a part of another, in a block. */
struct block_part {
  int32_t part[AXES]; /* for an operand, the outer one first */
  int32_t key;        /* as in its ref */
  int32_t form;
  int64_t offset; /* of the block, in bytes */
};

/* What all pieces of a product share. */
struct pieces {
  /* The caller sets these, and all else to zero. */
  const struct resources *resources;
  salvo_type type;
  enum kernel_family family;
  struct tile_format format;
  struct mixing mixing;
  struct line_list lines[DIMENSIONS];
  const struct storage *c; /* with its index and values on the host */

  struct host_tiling tiling[DIMENSIONS];
  struct block_part *parts[MATRICES];
  int64_t c_part_count;
  struct slice_start *starts; /* whose tiles count block parts here */
  struct region *arena;       /* which starts with the tally; it may be the staging's */
  int64_t arena_bytes;
  struct device_tally tally;
  char *buffer;             /* on the host, of the arena's size */
  struct progress progress; /* unless NULL, it is made after each piece */
  char *partial;            /* like C's values, if the summed index is split */
};

/* Some spans of each dimension, and the parts of blocks that lie within them. */
struct piece {
  salvo_range spans[DIMENSIONS];
  struct block_part *parts[MATRICES];
  int64_t count[MATRICES];
};

struct piece_values {
  const char *operand[SIDES];
  salvo_scalar alpha;
  char *c;
};

/* The dimension that the ROWS or the COLS of a matrix's parts run along. */
static inline int part_dimension(int which, int axis) {
  return which == OF_C ? axis : axis == ROWS ? outer_dimension(which) : INNER;
}

static inline const struct part *part_along(const struct pieces *pieces, int which,
                                            const struct block_part *block, int axis) {
  return &pieces->tiling[part_dimension(which, axis)].parts[block->part[axis]];
}

/* The bytes of a matrix's values in the piece. */
int64_t piece_bytes(const struct pieces *pieces, const struct piece *piece, int which);

/* Fails with SALVO_ERROR_MEMORY, and no effect, if the piece does not fit the arena. It reorders
 * C's parts. */
salvo_status piece_multiply(const struct pieces *pieces, const struct piece *piece,
                            const struct piece_values *values);

#endif
