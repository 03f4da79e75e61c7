/* The filter's rule for products.
 *
 * A row of op(A) with n blocks may lose eps / n on each product, and so at most eps on each block
 * of C. A product of blocks a and b is therefore skipped only if |alpha| |a| |b| < eps / n. In
 * logarithms, it is computed when
 *
 *     log_norm(a) + log_norm(b) > threshold(row).
 *
 * Log-norms are rounded up to units of an eighth of an octave, and thresholds down, so rounding
 * never skips more. Sums of log-norms cannot overflow or underflow as products of norms do, and
 * they sort as small integers.
 *
 * Every user of the rule takes a cutoff from one block with filter_cutoff(), and tests the other
 * block with above_cutoff(), which base/panel_block.h shares with the sweep kernels. */
#ifndef SALVO_ENGINE_FILTER_H
#define SALVO_ENGINE_FILTER_H

#include "base/panel_block.h"
#include "base/reduction.h"
#include "base/squares.h"

/* The log-norm that a block must exceed, to be multiplied with a block of this log-norm. */
static inline int32_t filter_cutoff(int32_t threshold, int32_t log_norm) {
  return threshold - log_norm;
}

enum {
  UNITS_PER_OCTAVE = 8,
  THRESHOLD_WITHOUT_FILTER = -(1 << 24), /* below the sum of any two log-norms */
  LOG_NORM_OF_ZERO = -(1 << 22),
  THRESHOLD_WITH_ALPHA_ZERO = 1 << 20, /* above the sum of any two finite log-norms */
  LOG_NORM_OF_NONFINITE = 1 << 24      /* passes any threshold, even with a zero block */
};

/* A relative margin on a sum of squares, which is far more than its rounding errors. */
#define SQUARES_MARGIN 1e-5

/* The log-norm that belongs to a positive, normal sum of squares. It is read from the bits, as a
 * logarithm would cost more than a small block's products. */
static inline int32_t log_norm_of_squares(double squares) {
  _Static_assert(UNITS_PER_OCTAVE == 8, "the bounds below are the fourth roots of 2");
  static const double bounds[] = {1.189207115002721, 1.4142135623730951, 1.681792830507429};
  const uint64_t bits = magnitude_bits(squares * (1 + SQUARES_MARGIN)), one = magnitude_bits(1);
  const uint64_t mantissa = one | (bits & ((UINT64_C(1) << MANTISSA_BITS) - 1));
  int32_t log_norm = 4 * ((int32_t)(bits >> MANTISSA_BITS) - EXPONENT_BIAS) + 1;
  for (int i = 0; i < COUNT_OF(bounds); i++) log_norm += mantissa > magnitude_bits(bounds[i]);
  return log_norm;
}

/* A short log-norm has 16 bits, to fit a block_ref. The ends of that range stand for a zero block
 * and for one that is not finite. */
static inline int16_t short_log_norm(struct reduction_result norm) {
  if (magnitude_bits(norm.first) >= INFINITE_BITS) return INT16_MAX;
  if (norm.second == 0) return INT16_MIN;
  return (int16_t)(log_norm_of_squares(norm.second) + UNITS_PER_OCTAVE * norm_octaves(norm));
}

static inline int16_t short_log_norm_of_block(salvo_type type, const void *values, int64_t count) {
  const double squares = block_plain_squares(type, values, count);
  if (squares > 0) return (int16_t)log_norm_of_squares(squares);
  return short_log_norm(block_norm(type, values, count));
}

static inline int32_t full_log_norm(int16_t log_norm) {
  return log_norm == INT16_MAX   ? LOG_NORM_OF_NONFINITE
         : log_norm == INT16_MIN ? LOG_NORM_OF_ZERO
                                 : log_norm;
}

/* The threshold of a row of op(A) with this many blocks. All who share the row must find the same
 * value, so it takes only operations whose results IEEE 754 fixes. */
static inline int32_t filter_threshold(double eps, salvo_scalar alpha, int64_t blocks) {
  if (eps == 0) return THRESHOLD_WITHOUT_FILTER;
  const struct reduction_result factor =
      block_norm(SALVO_COMPLEX_DOUBLE, (double[]){alpha.re, alpha.im}, 1);
  if (magnitude_bits(factor.first) >= INFINITE_BITS) return THRESHOLD_WITHOUT_FILTER;
  if (factor.second == 0) return THRESHOLD_WITH_ALPHA_ZERO;
  int octaves = 0;
  const double share = frexp(eps, &octaves) / (double)max64(blocks, 1);
  const int32_t above =
      log_norm_of_squares(share * share / factor.second * (1 - 2 * SQUARES_MARGIN));
  return above - 1 + UNITS_PER_OCTAVE * (octaves - norm_octaves(factor));
}

#endif
