/* Mixed precision: when a product of blocks of doubles may run in single precision.
 *
 * The filter may lose its whole share, s = eps / n, on each product of blocks a and b
 * (engine/filter.h). A product that is computed may lose the same to rounding, and each block of C
 * is still within eps. In single precision, each term of the product meets these roundings, of a
 * relative u = 2^-24 each:
 *
 *     2  its two factors are converted;
 *     1  they are multiplied, if the processor does not fuse that;
 *     L  it passes through at most L additions of its chain, a sum that is held in a float;
 *     1  two chains are added, after which the sum goes on in double precision.
 *
 * With r roundings, an element is off by at most r u / (1 - r u) times the sum of its terms'
 * magnitudes (Higham, Accuracy and Stability of Numerical Algorithms, lemma 3.1). By Cauchy and
 * Schwarz, those sums have a Frobenius norm of at most |a| |b|, or sqrt(2) times that for complex
 * blocks. A chain may run through several products, as the bound charges each term to its own. So
 * single precision is safe if
 *
 *     1.01 r u sqrt(parts) |alpha| |a| |b| <= s,   for r u <= 1 / 101.
 *
 * In log-norms, the product exceeds the filter's threshold by at most a fixed margin.
 *
 * Floats have a narrow range, so the operands are scaled by powers of two. A's typical block gets
 * the norm 1, and B is scaled so that eps becomes about 1. A product in single precision then has
 * |a| |b| between 2^-33 and 2^24. Blocks of A that lie more than 2^SINGLE_OCTAVES from the typical
 * one stay in double precision, which also confines those of B. Nothing overflows. Elements are
 * rounded to multiples of 2^-QUANTUM_OCTAVES of their block's norm, so that no factor and no term
 * is subnormal. Even in the largest block that costs less than one more rounding, and r = L + 5.
 *
 * All of this needs only upper bounds on the norms. So it holds for each block within a coarse one,
 * by the norms and thresholds of engine/cpu/coarse/panels.h. */
#ifndef SALVO_BASE_PRECISION_H
#define SALVO_BASE_PRECISION_H

#include "base/log_norm.h"

enum precision { IN_DOUBLE, IN_SINGLE, PRECISIONS };

enum {
  SINGLE_OCTAVES = 40,
  QUANTUM_OCTAVES = 44,
  LONGEST_CHAIN = 160000,  /* keeps r u below 1 / 101 */
  MOST_SCALE_OCTAVES = 900 /* each scale is a normal double, with room to spare */
};

/* How one multiplication mixes precisions. It is all zeros if it does not. */
struct mixing {
  int64_t margin;         /* in log-norms */
  int64_t chain;          /* L */
  int64_t octaves[SIDES]; /* op(A) and alpha op(B) are divided by 2 to these powers */
  int64_t alpha_log_norm;
};

/* 0 if chains of this length allow no product. */
DEVICE int32_t single_margin(int64_t chain, int parts) {
  const double roundings = 1.01 * (double)(chain + 5);
  if (chain > LONGEST_CHAIN) return 0;
  return 24 * UNITS_PER_OCTAVE - log_norm_of_squares(roundings * roundings * parts);
}

/* By how much the products of this block of A may exceed the threshold in single precision. */
DEVICE int32_t margin_of_block(struct mixing mixing, int32_t log_norm) {
  const int64_t distance = log_norm - UNITS_PER_OCTAVE * mixing.octaves[SIDE_A];
  return max64(distance, -distance) <= (int64_t)UNITS_PER_OCTAVE * SINGLE_OCTAVES
             ? (int32_t)mixing.margin
             : 0;
}

/* Adding this to a scaled element of a block, and subtracting it again, rounds the element to the
 * block's quantum. */
DEVICE double quantizer(struct mixing mixing, int side, int32_t log_norm) {
  const int64_t scaled = log_norm + (side == SIDE_B ? mixing.alpha_log_norm : 0) -
                         UNITS_PER_OCTAVE * mixing.octaves[side];
  const int64_t exponent = (scaled + (int64_t)UNITS_PER_OCTAVE * EXPONENT_BIAS) / UNITS_PER_OCTAVE;
  return 1.5 * as_double((exponent + MANTISSA_BITS - QUANTUM_OCTAVES) << MANTISSA_BITS);
}

/* ---- Blocks that travel ----
 *
 * A block that is rounded to floats for its journey is off by at most u times its norm. A product
 * that then runs in single precision converts it without a further error, so the bound above covers
 * it. One that runs in double precision has met only r = 2 roundings, and keeps this margin. */
DEVICE int32_t travel_margin(void) {
  const double roundings = 1.01 * 2;
  return 24 * UNITS_PER_OCTAVE - log_norm_of_squares(roundings * roundings);
}

/* Such a block is not scaled. In this range nothing overflows, and what underflows in 2^32 numbers
 * is within the factor 1.01. */
DEVICE bool floats_can_hold(int32_t log_norm) {
  return log_norm >= -76 * UNITS_PER_OCTAVE && log_norm <= 126 * UNITS_PER_OCTAVE;
}

/* ---- Tiles, on a device ----
 *
 * A tile's log-norm is its largest block's, for A less the threshold of that block's row. So if two
 * tiles keep the margin, all their blocks do.
 *
 * A chain ends with its product of tiles. Each tile therefore has a scale of its own, and no block
 * need be typical. No scaled element exceeds 8, and two scales multiply to less than 2^26 eps. A
 * term that underflows then loses less than 2^-95 eps. That takes the place of the quantum, as
 * subnormal numbers do not slow a GPU. */

/* A tile of op(A) or of alpha op(B) is divided by 2 to this power. For A, the threshold of a row
 * with one block is put back, as no row has a higher one. */
DEVICE int32_t tile_octaves(struct mixing mixing, int64_t side, int32_t log_norm) {
  const int32_t of_alpha = (int32_t)mixing.alpha_log_norm,
                of_eps = (int32_t)(mixing.octaves[SIDE_A] + mixing.octaves[SIDE_B]);
  return side == SIDE_A ? (log_norm - of_alpha) / UNITS_PER_OCTAVE + of_eps
                        : (log_norm + of_alpha) / UNITS_PER_OCTAVE;
}

/* A tile of zeros has none, and neither has one with a NaN or an infinity. */
DEVICE bool tile_has_scale(struct mixing mixing, int64_t side, int32_t log_norm) {
  const int32_t octaves = tile_octaves(mixing, side, log_norm);
  return octaves >= -MOST_SCALE_OCTAVES && octaves <= MOST_SCALE_OCTAVES;
}

/* For tiles of A and B whose product passes the filter. */
DEVICE bool tiles_allow_single(struct mixing mixing, int32_t a, int32_t b) {
  return a + b <= (int32_t)mixing.margin && tile_has_scale(mixing, SIDE_A, a) &&
         tile_has_scale(mixing, SIDE_B, b);
}

DEVICE double two_to_the(int32_t octaves) {
  return as_double((int64_t)(octaves + EXPONENT_BIAS) << MANTISSA_BITS);
}

#endif
