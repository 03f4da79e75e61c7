/* The filter on products works with levels: logarithms of norms, rounded up to whole steps. Sums of
 * levels cannot overflow or underflow as products of norms do, and they sort as small integers.
 * A product is computed when its two blocks' levels add up to more than its row's floor. */
#ifndef SALVO_MULTIPLY_FILTER_H
#define SALVO_MULTIPLY_FILTER_H

#include "base/element.h"

#include <math.h>

enum {
  LEVELS_PER_OCTAVE = 8,
  FLOOR_WITHOUT_FILTER = -(1 << 24), /* below any two levels */
  LEVEL_OF_ZERO = -(1 << 22),
  FLOOR_WITH_ALPHA_ZERO = 1 << 20, /* above any two finite norms */
  LEVEL_OF_NONFINITE = 1 << 24     /* above any floor, even with a zero block */
};

/* Far more than the rounding errors of a norm and its logarithm. */
#define LEVEL_MARGIN 1e-4

static inline int32_t block_level(salvo_type type, const void *values, int64_t count) {
  const double octaves = block_log2_norm(type, values, count);
  if (isinf(octaves)) return octaves > 0 ? LEVEL_OF_NONFINITE : LEVEL_OF_ZERO;
  return (int32_t)ceil(LEVELS_PER_OCTAVE * octaves + LEVEL_MARGIN);
}

/* For a row of op(A) with this many blocks. */
static inline int32_t row_floor(double eps, salvo_scalar alpha, int64_t blocks) {
  if (eps == 0) return FLOOR_WITHOUT_FILTER;
  const double parts[2] = {alpha.re, alpha.im};
  const double alpha_octaves = block_log2_norm(SALVO_COMPLEX_DOUBLE, parts, 1);
  if (isinf(alpha_octaves)) return alpha_octaves > 0 ? FLOOR_WITHOUT_FILTER : FLOOR_WITH_ALPHA_ZERO;
  const double octaves = log2(eps) - log2((double)max64(blocks, 1)) - alpha_octaves;
  return (int32_t)floor(LEVELS_PER_OCTAVE * octaves - LEVEL_MARGIN);
}

#endif
