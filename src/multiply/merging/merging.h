/* Where neighbouring blocks mostly come together, as a molecule's atoms do, a rank copies its
 * panels into larger blocks, with zeros for those that are missing, and multiplies these. Each rank
 * decides for itself, from the indices alone.
 *
 * C's pattern and the flop count come from the caller's blocks. A merged product is computed
 * whenever the filter passes any product within it. A step is not merged if it has a NaN or an
 * infinity, which the zeros would spread, or values so large that a product which nobody asked for
 * could overflow. */
#ifndef SALVO_MULTIPLY_MERGING_MERGING_H
#define SALVO_MULTIPLY_MERGING_MERGING_H

#include "multiply/merging/groups.h"

struct merging {
  bool is_used;
  const struct workload *original;
  struct groups groups[DIMENSIONS];
  struct workload load; /* which points at the next two */
  struct operand operands[SIDES];
  struct storage result;
  void *values[SIDES]; /* the current step's panels */

  /* For each thread, an entry per column of a merged panel. */
  int threads;
  int64_t *slots, slots_per_thread;
};

/* Decides whether to merge, and if so builds the indices and takes the memory. */
salvo_status merging_plan(struct merging *merging, const struct workload *original, int threads,
                          struct scope *scope);

/* The rows or columns of one panel, with the groups that they form. */
struct merged_axis {
  const int32_t *size, *group_size;  /* by the panel's and the merged panel's own numbers */
  const struct membership *of_block; /* likewise */
  const int32_t *first;
  int32_t first_block, first_group; /* the entries of `first` and `of_block` count from these */
  int64_t groups;
};

struct merged_axis merged_axis_of(const struct merging *merging, int side, int which,
                                  int64_t slice);

/* The rows of the original panel that a row of the merged one covers. */
static inline salvo_range merged_rows(const struct merged_axis *rows, int64_t group) {
  return (salvo_range){rows->first[group] - rows->first_block,
                       rows->first[group + 1] - rows->first_block};
}

#endif
