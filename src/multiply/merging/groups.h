/* Chooses which neighbouring rows, columns and inner blocks are merged. */
#ifndef SALVO_MULTIPLY_MERGING_GROUPS_H
#define SALVO_MULTIPLY_MERGING_GROUPS_H

#include "multiply/workload.h"

/* One dimension, cut into groups of consecutive blocks. None spans two slices. */
struct groups {
  int64_t count;
  int32_t *first; /* each group's first block, and then the end */
  struct membership {
    int32_t group;
    int32_t place; /* the block's first element within the group */
  } * of_block;
};

/* `cost` is the workload's. Sets `promise` to the share of it that merging is likely to leave. */
salvo_status groups_choose(struct groups groups[DIMENSIONS], const struct workload *load,
                           double cost, struct scope *scope, double *promise);

#endif
