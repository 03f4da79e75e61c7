#include "base/reduction.h"

#include "base/squares.h"

#define REAL float
#define NAME(x) x##_floats
#include "base/reduction_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "base/reduction_template.h"

struct reduction_result reduction_total(enum reduction_kind kind, struct reduction_result *results,
                                        int64_t count) {
  for (; count > REDUCTION_FAN_IN; count = ceil_div(count, REDUCTION_FAN_IN))
    for (int64_t node = 0; node * REDUCTION_FAN_IN < count; node++)
      results[node] = reduction_node(kind, results, count, node);
  return reduction_node(kind, results, count, 0);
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
