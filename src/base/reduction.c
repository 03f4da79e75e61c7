#include "base/reduction.h"

#include "base/squares.h"

/* The power of two that brings a finite magnitude near 1, and its exponent. */
static inline int normaliser_exponent(uint64_t magnitude) {
  return (int)max64(EXPONENT_BIAS - (int64_t)(magnitude >> MANTISSA_BITS), 1 - EXPONENT_BIAS);
}

static inline double normaliser(uint64_t magnitude) {
  return from_bits((uint64_t)(normaliser_exponent(magnitude) + EXPONENT_BIAS) << MANTISSA_BITS);
}

#define REAL float
#define NAME(x) x##_floats
#include "base/reduction_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "base/reduction_template.h"

/* A finite norm's squares, scaled for a magnitude that is no smaller than its own. */
static double squares_for(struct reduction_result norm, uint64_t magnitude) {
  const double ratio = normaliser(magnitude) / normaliser(magnitude_bits(norm.first));
  return norm.second * ratio * ratio;
}

void reduction_combine(enum reduction_kind kind, struct reduction_result *total,
                       struct reduction_result part) {
  if (kind != REDUCTION_NORM) {
    *total = (struct reduction_result){total->first + part.first, total->second + part.second};
    return;
  }
  const uint64_t ours = magnitude_bits(total->first), theirs = magnitude_bits(part.first);
  const uint64_t largest = ours > theirs ? ours : theirs;
  const double squares = largest >= INFINITE_BITS ? 0
                         : ours == 0              ? part.second
                                     : squares_for(*total, largest) + squares_for(part, largest);
  *total = (struct reduction_result){from_bits(largest), squares};
}

static struct reduction_result reduction_segment(salvo_type type, enum reduction_kind kind,
                                                 const void *x, const void *y, int64_t count,
                                                 int64_t stride) {
  const int parts = type_parts(type);
  if (kind == REDUCTION_NORM)
    return type_is_double(type) ? norm_doubles(x, count * parts) : norm_floats(x, count * parts);
  return type_is_double(type) ? sum_doubles(x, y, count, stride, parts)
                              : sum_floats(x, y, count, stride, parts);
}

struct reduction_result block_reduce(salvo_type type, enum reduction_kind kind, const void *x,
                                     const void *y, int64_t count, int64_t stride) {
  struct reduction_result total = {0, 0};
  for (int64_t first = 0; first < count; first += REDUCTION_SEGMENT) {
    const int64_t skipped = first * stride * type_bytes(type);
    reduction_combine(kind, &total,
                      reduction_segment(type, kind, (const char *)x + skipped,
                                        kind == REDUCTION_DOT ? (const char *)y + skipped : NULL,
                                        min64(count - first, REDUCTION_SEGMENT), stride));
  }
  return total;
}

salvo_status threshold_check(double eps) {
  if (!isfinite(eps) || eps < 0)
    return FAIL(SALVO_ERROR_ARGUMENT, "the filter threshold is %g; it must be finite and 0 or more",
                eps);
  return SALVO_SUCCESS;
}

double norm_value(struct reduction_result norm) {
  const uint64_t largest = magnitude_bits(norm.first);
  return largest >= INFINITE_BITS ? norm.first : sqrt(norm.second) / normaliser(largest);
}

int norm_octaves(struct reduction_result norm) {
  return -normaliser_exponent(magnitude_bits(norm.first));
}

bool norm_is_below(struct reduction_result norm, double threshold) {
  const uint64_t limit = magnitude_bits(threshold);
  if (magnitude_bits(norm.first) >= limit) return false;
  const double scaled = normaliser(limit) * threshold;
  return squares_for(norm, limit) < scaled * scaled;
}

bool block_is_below(salvo_type type, const void *values, int64_t count, double threshold) {
  enum { GLANCE = 2 };
  const uint64_t limit = magnitude_bits(threshold);
  const int64_t reals = min64(count * type_parts(type), GLANCE);
  if ((type_is_double(type) ? largest_doubles(values, reals) : largest_floats(values, reals)) >=
      limit)
    return false;
  const bool is_moderate = threshold > 0x1p-400 && threshold < 0x1p400;
  const double squares = is_moderate ? block_plain_squares(type, values, count) : 0;
  if (squares > 0) return squares < threshold * threshold;
  return norm_is_below(block_norm(type, values, count), threshold);
}
