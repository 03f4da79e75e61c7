/* Norms and sums of one block's elements. The devices' kernels for reductions round in the same
 * way.
 *
 * The result of a norm holds the largest |real| and the sum of the squares, scaled by the power of
 * two that brings the largest near 1. So it never overflows, underflows or raises a floating-point
 * exception that a host would trap. */
#ifndef SALVO_BASE_REDUCTION_H
#define SALVO_BASE_REDUCTION_H

#include "base/element.h"

enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };
#define INFINITE_BITS ((uint64_t)(2 * EXPONENT_BIAS + 1) << MANTISSA_BITS)

/* Orders like |value|, with NaNs above infinity, and compares without raising exceptions. */
static inline uint64_t magnitude_bits(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits & INT64_MAX;
}

static inline double from_bits(uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* `y` is for REDUCTION_DOT only. */
struct reduction_result block_reduce(salvo_type type, enum reduction_kind kind, const void *x,
                                     const void *y, int64_t count, int64_t stride);

static inline struct reduction_result block_norm(salvo_type type, const void *values,
                                                 int64_t count) {
  return block_reduce(type, REDUCTION_NORM, values, NULL, count, 1);
}

/* Adds a further part's result to a total, which starts as zeros. */
void reduction_combine(enum reduction_kind kind, struct reduction_result *total,
                       struct reduction_result part);

/* Fails unless the threshold is finite, and 0 or more. */
salvo_status threshold_check(double eps);

/* The Frobenius norm. */
double norm_value(struct reduction_result norm);

/* A finite norm is 2 to this power, times the root of the result's squares. */
int norm_octaves(struct reduction_result norm);

/* Whether it is below a positive threshold. A NaN is below nothing. */
bool norm_is_below(struct reduction_result norm, double threshold);

/* The same, but faster. */
bool block_is_below(salvo_type type, const void *values, int64_t count, double threshold);

#endif
