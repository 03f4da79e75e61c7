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
 * block with above_cutoff(), which base/panel_block.h shares with the sweep kernels.
 *
 * base/precision.h says how the products that are computed may spend the same share. */
#ifndef SALVO_ENGINE_FILTER_H
#define SALVO_ENGINE_FILTER_H

#include "base/panel_block.h"
#include "base/precision.h"
#include "base/reduction.h"
#include "base/settings.h"
#include "base/squares.h"
#include "engine/problem.h"

/* The log-norm that a block must exceed, to be multiplied with a block of this log-norm. */
static inline int32_t filter_cutoff(int32_t threshold, int32_t log_norm) {
  return threshold - log_norm;
}

static inline int16_t short_log_norm_of_block(salvo_type type, const void *values, int64_t count) {
  const double squares = block_plain_squares(type, values, count);
  if (squares > 0) return (int16_t)log_norm_of_squares(squares);
  return short_log_norm(block_norm(type, values, count));
}

static inline int32_t log_norm_of_scalar(salvo_scalar x) {
  return full_log_norm(short_log_norm_of_block(SALVO_COMPLEX_DOUBLE, (double[]){x.re, x.im}, 1));
}

/* That of each block, whose values must be on the host. */
void host_log_norms(const struct storage *storage, salvo_type type, int16_t *log_norms);

static inline struct error_budget filter_budget(double eps, salvo_scalar alpha) {
  const struct reduction_result factor =
      block_norm(SALVO_COMPLEX_DOUBLE, (double[]){alpha.re, alpha.im}, 1);
  if (eps == 0 || magnitude_bits(factor.first) >= INFINITE_BITS)
    return (struct error_budget){.offset = THRESHOLD_WITHOUT_FILTER};
  if (factor.second == 0) return (struct error_budget){.offset = THRESHOLD_WITH_ALPHA_ZERO};
  int octaves = 0;
  const double mantissa = frexp(eps, &octaves);
  return (struct error_budget){mantissa, factor.second,
                               (int64_t)UNITS_PER_OCTAVE * (octaves - norm_octaves(factor))};
}

static inline bool may_mix(const struct problem *problem, const struct settings *settings) {
  return problem->eps > 0 && type_is_double(problem->type) &&
         settings->options.mixed_precision != SALVO_OFF;
}

/* For a product that may mix, whose chains have up to this many terms. `typical` is the log-norm of
 * A's typical block. */
static inline struct mixing filter_mixing(double eps, salvo_scalar alpha, int parts, int64_t chain,
                                          int64_t typical) {
  const int64_t factor = log_norm_of_scalar(alpha);
  const int64_t of_a = typical / UNITS_PER_OCTAVE, of_eps = ilogb(eps), of_b = of_eps - of_a;
  const int64_t scales[] = {of_a, of_b, of_eps, of_b - factor / UNITS_PER_OCTAVE};
  const int32_t margin = single_margin(chain, parts);
  bool is_possible = margin > 0;
  for (int i = 0; i < COUNT_OF(scales); i++)
    is_possible &= max64(scales[i], -scales[i]) <= MOST_SCALE_OCTAVES;
  return is_possible ? (struct mixing){margin, chain, {of_a, of_b}, factor} : (struct mixing){0};
}

#endif
