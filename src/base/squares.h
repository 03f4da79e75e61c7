/* A short cut for the norms that filters take of every block.
 *
 * Scaling by a power of two is exact. So for values in the usual range, the plain sum of the
 * squares in a reduction's order is the reduction's own, apart from the scale. */
#ifndef SALVO_BASE_SQUARES_H
#define SALVO_BASE_SQUARES_H

#include "base/reduction.h"

#include <float.h>
#include <math.h>

/* Squares that underflow are far below the rounding of a sum this large. */
#define SMALLEST_PLAIN_SQUARES 0x1p-800

/* Sums of products of magnitudes with up to these exponents stay far from overflow. */
enum { MODERATE_DOUBLE_EXPONENT = 256, MODERATE_FLOAT_EXPONENT = 32 };

/* In these two, a larger exponent carries into the sign. Integers raise no floating-point
 * exception. */
static ALWAYS_INLINE bool doubles_are_moderate(const void *values, int64_t count) {
  typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
  const uint64_t excess = (uint64_t)(DBL_MAX_EXP - MODERATE_DOUBLE_EXPONENT) << MANTISSA_BITS;
  pair carries = {count % 2 ? magnitude_bits(((const double *)values)[count - 1]) + excess : 0, 0};
  for (int64_t i = 0; i < count / 2; i++)
    carries |= (((const pair *)values)[i] & INT64_MAX) + excess;
  return (carries[0] | carries[1]) <= INT64_MAX;
}

static inline bool floats_are_moderate(const void *values, int64_t count) {
  uint32_t carries = 0;
  for (int64_t i = 0; i < count; i++) {
    uint32_t bits = 0;
    memcpy(&bits, (const float *)values + i, sizeof bits);
    carries |= (bits & INT32_MAX) +
               ((uint32_t)(FLT_MAX_EXP - MODERATE_FLOAT_EXPONENT) << (FLT_MANT_DIG - 1));
  }
  return carries <= INT32_MAX;
}

static ALWAYS_INLINE double square_at(const void *values, int64_t i, bool is_double) {
  const double x = is_double ? ((const double *)values)[i] : (double)((const float *)values)[i];
  return x * x;
}

/* Returns a negative number if a double is not moderate. It looks at each just before it squares
 * it, as a second pass would leave the memory idle. */
static ALWAYS_INLINE double sum_squares(const void *values, int64_t count, bool is_double) {
  enum { AHEAD = 2048 };
  const double *doubles = values;
  double total = 0;
  if (count <= REDUCTION_CHAINS) {
    if (is_double && !doubles_are_moderate(values, count)) return -1;
    for (int64_t i = 0; i < count; i++) total += square_at(values, i, is_double);
    return total;
  }
  typedef double pair __attribute__((vector_size(2 * sizeof(double))));
  pair sums[REDUCTION_CHAINS / 2] = {{0}};
  int64_t i = 0;
  for (; i + REDUCTION_CHAINS <= count; i += REDUCTION_CHAINS) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the array
    if (is_double) __builtin_prefetch((const void *)((uintptr_t)(doubles + i) + AHEAD));
    if (is_double && !doubles_are_moderate(doubles + i, REDUCTION_CHAINS)) return -1;
    for (int64_t chain = 0; chain < REDUCTION_CHAINS; chain += 2)
      sums[chain / 2] += (pair){square_at(values, i + chain, is_double),
                                square_at(values, i + chain + 1, is_double)};
  }
  if (is_double && !doubles_are_moderate(doubles + i, count - i)) return -1;
  for (int chain = 0; chain < REDUCTION_CHAINS; chain++)
    total += sums[chain / 2][chain % 2] +
             (i + chain < count ? square_at(values, i + chain, is_double) : 0);
  return total;
}

/* The square of a block's norm, or 0 when only block_norm() can tell. */
static inline double block_plain_squares(salvo_type type, const void *values, int64_t count) {
  double squares = 0;
  for (int64_t first = 0; first < count; first += REDUCTION_SEGMENT) {
    const void *segment = (const char *)values + first * type_bytes(type);
    const int64_t reals = min64(count - first, REDUCTION_SEGMENT) * type_parts(type);
    const double part = type_is_double(type) ? sum_squares(segment, reals, true)
                                             : sum_squares(segment, reals, false);
    if (isless(part, 0)) return 0;
    squares += part;
  }
  return isfinite(squares) && squares >= SMALLEST_PLAIN_SQUARES ? squares : 0;
}

#endif
