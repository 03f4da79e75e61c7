/* What can be done with the result of a reduction, on the host and on devices.
 *
 * The result of a norm holds the largest |real| and the sum of the squares, scaled by the power of
 * two that brings the largest near 1. So it never overflows, underflows or raises a floating-point
 * exception that a host would trap. */
#ifndef SALVO_BASE_NORMS_H
#define SALVO_BASE_NORMS_H

#include "base/block_work.h"

enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };
#define INFINITE_BITS ((uint64_t)(2 * EXPONENT_BIAS + 1) << MANTISSA_BITS)

/* Orders like |value|, with NaNs above infinity, and compares without raising exceptions. */
DEVICE uint64_t magnitude_bits(double value) {
  return (uint64_t)(as_long(value) & INT64_MAX);
}

DEVICE double from_bits(uint64_t bits) {
  return as_double((int64_t)bits);
}

/* The power of two that brings a finite magnitude near 1, and its exponent. */
DEVICE int normaliser_exponent(uint64_t magnitude) {
  return (int)max64(EXPONENT_BIAS - (int64_t)(magnitude >> MANTISSA_BITS), 1 - EXPONENT_BIAS);
}

DEVICE double normaliser(uint64_t magnitude) {
  return from_bits((uint64_t)(normaliser_exponent(magnitude) + EXPONENT_BIAS) << MANTISSA_BITS);
}

/* A finite norm's squares, scaled for a magnitude that is no smaller than its own. */
DEVICE double squares_for(struct reduction_result norm, uint64_t magnitude) {
  const double ratio = normaliser(magnitude) / normaliser(magnitude_bits(norm.first));
  return norm.second * ratio * ratio;
}

DEVICE struct reduction_result result_of(double first, double second) {
  const struct reduction_result result = {first, second};
  return result;
}

/* Adds a further part's result to a total, which starts as zeros. */
DEVICE void reduction_combine(int64_t kind, struct reduction_result *total,
                              struct reduction_result part) {
  if (kind != REDUCTION_NORM) {
    *total = result_of(total->first + part.first, total->second + part.second);
    return;
  }
  const uint64_t ours = magnitude_bits(total->first), theirs = magnitude_bits(part.first);
  const uint64_t largest = ours > theirs ? ours : theirs;
  const double squares = largest >= INFINITE_BITS ? 0
                         : ours == 0              ? part.second
                                     : squares_for(*total, largest) + squares_for(part, largest);
  *total = result_of(from_bits(largest), squares);
}

/* One node of the tree over `count` results. */
DEVICE struct reduction_result reduction_node(int64_t kind,
                                              GLOBAL const struct reduction_result *results,
                                              int64_t count, int64_t node) {
  struct reduction_result total = {0, 0};
  for (int64_t i = node * REDUCTION_FAN_IN; i < min64((node + 1) * REDUCTION_FAN_IN, count); i++)
    reduction_combine(kind, &total, results[i]);
  return total;
}

/* The norm or the dot product of a block together with its mirror image, which adds the same or its
 * conjugate. */
DEVICE struct reduction_result with_image(int64_t kind, struct reduction_result result,
                                          int64_t mirror_form) {
  if (kind == REDUCTION_NORM) return result_of(result.first, 2 * result.second);
  return result_of(2 * result.first, mirror_form & FORM_CONJUGATE ? 0 : 2 * result.second);
}

/* The Frobenius norm. */
DEVICE double norm_value(struct reduction_result norm) {
  const uint64_t largest = magnitude_bits(norm.first);
  return largest >= INFINITE_BITS ? norm.first : sqrt(norm.second) / normaliser(largest);
}

/* A norm, or the real part of a sum. */
DEVICE double reduction_value(int64_t kind, struct reduction_result result) {
  return kind == REDUCTION_NORM ? norm_value(result) : result.first;
}

/* One over it, or 0 where that would overflow. */
DEVICE double guarded_inverse(double value) {
  return magnitude_bits(value) >> MANTISSA_BITS ? 1 / value : 0;
}

/* A finite norm is 2 to this power, times the root of the result's squares. */
DEVICE int norm_octaves(struct reduction_result norm) {
  return -normaliser_exponent(magnitude_bits(norm.first));
}

/* Whether it is below a positive threshold. A NaN is below nothing. */
DEVICE bool norm_is_below(struct reduction_result norm, double threshold) {
  const uint64_t limit = magnitude_bits(threshold);
  if (magnitude_bits(norm.first) >= limit) return false;
  const double scaled = normaliser(limit) * threshold;
  return squares_for(norm, limit) < scaled * scaled;
}

#endif
