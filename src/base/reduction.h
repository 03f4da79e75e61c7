/* Norms and sums of one block's elements. The devices' kernels round in the same way. */
#ifndef SALVO_BASE_REDUCTION_H
#define SALVO_BASE_REDUCTION_H

#include "base/element.h"
#include "base/norms.h"

/* `y` is for REDUCTION_DOT only. */
struct reduction_result block_reduce(salvo_type type, enum reduction_kind kind, const void *x,
                                     const void *y, int64_t count, int64_t stride);

static inline struct reduction_result block_norm(salvo_type type, const void *values,
                                                 int64_t count) {
  return block_reduce(type, REDUCTION_NORM, values, NULL, count, 1);
}

/* Combines the results of many blocks, and overwrites them on the way. */
struct reduction_result reduction_total(enum reduction_kind kind, struct reduction_result *results,
                                        int64_t count);

/* Fails unless the threshold is finite, and 0 or more. */
salvo_status threshold_check(double eps);

/* Like norm_is_below() for the block's norm, but faster. */
bool block_is_below(salvo_type type, const void *values, int64_t count, double threshold);

#endif
