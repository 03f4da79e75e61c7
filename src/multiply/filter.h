/* The filter on products works with levels: logarithms of norms, rounded up to whole steps. Sums of
 * levels cannot overflow or underflow as products of norms do, and they sort as small integers.
 * A product is computed when its two blocks' levels add up to more than its row's floor. */
#ifndef SALVO_MULTIPLY_FILTER_H
#define SALVO_MULTIPLY_FILTER_H

#include "base/reduction.h"
#include "base/squares.h"

enum {
  LEVELS_PER_OCTAVE = 8,
  FLOOR_WITHOUT_FILTER = -(1 << 24), /* below any two levels */
  LEVEL_OF_ZERO = -(1 << 22),
  FLOOR_WITH_ALPHA_ZERO = 1 << 20, /* above any two finite norms */
  LEVEL_OF_NONFINITE = 1 << 24     /* above any floor, even with a zero block */
};

/* Of a sum of squares: far more than its rounding errors. */
#define LEVEL_MARGIN 1e-5

/* The level of the root of a positive, normal sum of squares. It is read from the bits, as a
 * logarithm would cost more than a small block's products. */
static inline int32_t level_of_squares(double squares) {
  _Static_assert(LEVELS_PER_OCTAVE == 8, "the steps below are the fourth roots of 2");
  static const double steps[] = {1.189207115002721, 1.4142135623730951, 1.681792830507429};
  const uint64_t bits = magnitude_bits(squares * (1 + LEVEL_MARGIN)), one = magnitude_bits(1);
  const uint64_t mantissa = one | (bits & ((UINT64_C(1) << MANTISSA_BITS) - 1));
  int32_t level = 4 * ((int32_t)(bits >> MANTISSA_BITS) - EXPONENT_BIAS) + 1;
  for (int i = 0; i < COUNT_OF(steps); i++) level += mantissa > magnitude_bits(steps[i]);
  return level;
}

/* A block_ref holds a level in 16 bits, with the two special ones at the ends of that range. */
static inline int16_t short_level(struct reduction_result norm) {
  if (magnitude_bits(norm.first) >= INFINITE_BITS) return INT16_MAX;
  if (norm.second == 0) return INT16_MIN;
  return (int16_t)(level_of_squares(norm.second) + LEVELS_PER_OCTAVE * norm_octaves(norm));
}

static inline int16_t short_level_of_block(salvo_type type, const void *values, int64_t count) {
  const double squares = block_plain_squares(type, values, count);
  if (squares > 0) return (int16_t)level_of_squares(squares);
  return short_level(block_norm(type, values, count));
}

static inline int32_t full_level(int16_t level) {
  return level == INT16_MAX ? LEVEL_OF_NONFINITE : level == INT16_MIN ? LEVEL_OF_ZERO : level;
}

/* For a row of op(A) with this many blocks. All ranks of a grid row must find the same floor, so it
 * takes only operations that IEEE 754 fixes. */
static inline int32_t row_floor(double eps, salvo_scalar alpha, int64_t blocks) {
  if (eps == 0) return FLOOR_WITHOUT_FILTER;
  const struct reduction_result factor =
      block_norm(SALVO_COMPLEX_DOUBLE, (double[]){alpha.re, alpha.im}, 1);
  if (magnitude_bits(factor.first) >= INFINITE_BITS) return FLOOR_WITHOUT_FILTER;
  if (factor.second == 0) return FLOOR_WITH_ALPHA_ZERO;
  int octaves = 0;
  const double share = frexp(eps, &octaves) / (double)max64(blocks, 1);
  const int32_t above = level_of_squares(share * share / factor.second * (1 - 2 * LEVEL_MARGIN));
  return above - 1 + LEVELS_PER_OCTAVE * (octaves - norm_octaves(factor));
}

#endif
