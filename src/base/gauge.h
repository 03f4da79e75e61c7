/* Norms and sums of one block's elements. The devices' kernels for gauges round in the same way.
 *
 * A norm is a reading of the largest |real| and of the sum of the squares, scaled by the power of
 * two that brings the largest near 1. So it never overflows, underflows or raises a floating-point
 * exception that a host would trap. */
#ifndef SALVO_BASE_GAUGE_H
#define SALVO_BASE_GAUGE_H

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

/* `y` is for GAUGE_DOT only. */
struct reading block_gauge(salvo_type type, enum gauge_kind kind, const void *x, const void *y,
                           int64_t count, int64_t stride);

static inline struct reading block_norm(salvo_type type, const void *values, int64_t count) {
  return block_gauge(type, GAUGE_NORM, values, NULL, count, 1);
}

/* Adds a further part's reading to a total, which starts as zeros. */
void reading_merge(enum gauge_kind kind, struct reading *total, struct reading part);

/* Fails unless the threshold is finite, and 0 or more. */
salvo_status threshold_check(double eps);

/* The Frobenius norm. */
double norm_value(struct reading norm);

/* A finite norm is 2 to this power, times the root of the reading's squares. */
int norm_octaves(struct reading norm);

/* Whether it is below a positive threshold. A NaN is below nothing. */
bool norm_is_below(struct reading norm, double threshold);

/* The same, but faster. */
bool block_is_below(salvo_type type, const void *values, int64_t count, double threshold);

#endif
