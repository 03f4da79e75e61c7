/* Packed blocks: copies of doubles in the order in which the kernels read them.
 *
 * They consist of lanes of 8 bytes. A lane holds one double, or two floats of consecutive k, so one
 * kernel serves both precisions, and a step of it takes one k or two. Floats thus fill the vectors
 * as well as doubles do, however short the block is.
 *
 * A is cut into bands of whole vectors, and each band holds its steps in turn. B holds its steps in
 * turn, each with a lane for each column. A complex product is packed as the real one of twice the
 * height and depth: B's real and imaginary parts count as consecutive k, and each column of A is
 * followed by i times itself. */
#ifndef SALVO_CPU_PACKED_H
#define SALVO_CPU_PACKED_H

#include "base/precision.h"
#include "base/stack.h"
#include "salvo.h"

enum { LANE_BYTES = 8 };

struct tile_set;

/* For a block that is `depth` reals deep. */
static inline int64_t packed_steps(int precision, int64_t depth) {
  return precision == IN_SINGLE ? (depth + 1) / 2 : depth;
}

/* A block of op(A), or of op(B) transposed. */
struct unpacked_block {
  const double *values;
  int64_t edge, depth;           /* in elements */
  int64_t edge_step, depth_step; /* in doubles */
  bool is_complex, conjugates;
  salvo_scalar scale;
  double quantizer; /* for single precision */
};

/* A packed block of A starts at a multiple of a vector. */
void pack_block(const struct tile_set *tiles, int side, int precision,
                const struct unpacked_block *block, void *to);

/* Where a stack's offsets count lanes, and its products' k count steps. */
struct packed_operands {
  const void *panel[PRECISIONS][SIDES];
  double *c;
  int parts;     /* reals in an element */
  int64_t chain; /* the most steps that a sum of floats may take; no product is longer */
  double unit;   /* by which such a sum is multiplied */
};

#endif
