/* Log-norms and thresholds, on the host and on devices. engine/filter.h has the rule that they
 * serve. */
#ifndef SALVO_BASE_LOG_NORM_H
#define SALVO_BASE_LOG_NORM_H

#include "base/norms.h"

enum {
  UNITS_PER_OCTAVE = 8,
  THRESHOLD_WITHOUT_FILTER = -(1 << 24), /* below the sum of any two log-norms */
  LOG_NORM_OF_ZERO = -(1 << 22),
  THRESHOLD_WITH_ALPHA_ZERO = 1 << 20, /* above the sum of any two finite log-norms */
  LOG_NORM_OF_NONFINITE = 1 << 24,     /* passes any threshold, even with a zero block */
  LOG_NORM_OF_NO_BLOCK = -(1 << 29)    /* passes none */
};

/* A relative margin on a sum of squares, which is far more than its rounding errors. */
#define SQUARES_MARGIN 1e-5

/* The log-norm that belongs to a positive, normal sum of squares. It is read from the bits, as a
 * logarithm would cost more than a small block's products. An eighth of an octave in the norm is a
 * fourth root of 2 in the squares. */
DEVICE int32_t log_norm_of_squares(double squares) {
  const uint64_t bits = magnitude_bits(squares * (1 + SQUARES_MARGIN)), one = magnitude_bits(1);
  const uint64_t mantissa = one | (bits & ((UINT64_C(1) << MANTISSA_BITS) - 1));
  return 4 * ((int32_t)(bits >> MANTISSA_BITS) - EXPONENT_BIAS) + 1 +
         (mantissa > magnitude_bits(1.189207115002721)) +
         (mantissa > magnitude_bits(1.4142135623730951)) +
         (mantissa > magnitude_bits(1.681792830507429));
}

/* A short log-norm has 16 bits, to fit a block_ref. The ends of that range stand for a zero block
 * and for one that is not finite. */
DEVICE int16_t short_log_norm(struct reduction_result norm) {
  if (magnitude_bits(norm.first) >= INFINITE_BITS) return INT16_MAX;
  if (norm.second == 0) return INT16_MIN;
  return (int16_t)(log_norm_of_squares(norm.second) + UNITS_PER_OCTAVE * norm_octaves(norm));
}

DEVICE int32_t full_log_norm(int16_t log_norm) {
  return log_norm == INT16_MAX   ? LOG_NORM_OF_NONFINITE
         : log_norm == INT16_MIN ? LOG_NORM_OF_ZERO
                                 : log_norm;
}

/* eps / |alpha| is `mantissa` over the root of `squares`, moved by `offset` units. With a mantissa
 * of 0, the offset is the threshold of every row. */
struct error_budget {
  double mantissa, squares;
  int64_t offset;
};

/* The threshold of a row of op(A) with this many blocks. All who share the row must find the same
 * value, so it takes only operations whose results IEEE 754 fixes. */
DEVICE int32_t row_threshold(struct error_budget budget, int64_t blocks) {
  if (budget.mantissa == 0) return (int32_t)budget.offset;
  const double share = budget.mantissa / (double)max64(blocks, 1);
  return log_norm_of_squares(share * share / budget.squares * (1 - 2 * SQUARES_MARGIN)) - 1 +
         (int32_t)budget.offset;
}

#endif
