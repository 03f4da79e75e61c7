/* Chooses which neighbouring rows, columns and inner blocks form one coarse block. */
#ifndef SALVO_ENGINE_CPU_COARSE_GROUPS_H
#define SALVO_ENGINE_CPU_COARSE_GROUPS_H

#include "engine/cpu/job.h"

/* One dimension, cut into groups of consecutive blocks. None spans two slices. */
struct groups {
  int64_t count;
  int32_t *first; /* each group's first block, and then the end */
  struct membership {
    int32_t group;
    int32_t first_element; /* the block's, within its group */
  } * of_block;
};

/* Where a slice's panels start in a dimension. */
static inline int64_t dimension_origin(const struct workload *load, int dimension, int64_t slice) {
  return dimension == INNER ? load->slice_first[slice] : 0;
}

/* `cost` is the job's. Sets `promise` to the share of that cost which coarsening is likely to
 * leave. */
salvo_status groups_choose(struct groups groups[DIMENSIONS], const struct job *job, double cost,
                           struct scope *scope, double *promise);

#endif
