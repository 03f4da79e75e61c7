/* A rank's share of a multiplication, in the blocks that the kernels see: the caller's, or merged
 * ones (see merging/merging.h). */
#ifndef SALVO_MULTIPLY_WORKLOAD_H
#define SALVO_MULTIPLY_WORKLOAD_H

#include "multiply/panels.h"

/* C's local rows and columns, and the summed index, slice after slice. */
enum { INNER = AXES, DIMENSIONS };

struct dimension {
  int64_t count;
  const int32_t *size;
  const uint8_t *size_class;
  double typical; /* as in struct axis */
};

/* A thread's products, by the size classes of m, k and n. */
struct tally {
  int64_t products[SIZE_CLASSES][SIZE_CLASSES][SIZE_CLASSES];
};

struct workload {
  const struct request *request;
  struct dimension dimension[DIMENSIONS];
  int64_t slices;
  const int64_t *slice_first; /* each slice's start in the inner dimension, and then the end */
  const struct operand *operands;
  const int32_t *floors;        /* per row; see filter.h */
  const struct storage *result; /* for its index */
  bool is_merged;
};

/* The rows or the columns of a side's panels. */
static inline int panel_dimension(int side, int which) {
  return which == outer_axis(side) ? which : INNER;
}

/* Where a slice's panels start in a dimension. */
static inline int64_t dimension_origin(const struct workload *load, int dimension, int64_t slice) {
  return dimension == INNER ? load->slice_first[slice] : 0;
}

/* Sets the dimensions and slices to the caller's blocks. */
salvo_status workload_init(struct workload *load, const struct request *request,
                           const struct slices *slices, struct scope *scope);

/* Whether it is multiplied in sweeps, instead of stacks. */
bool workload_sweeps(const struct workload *load);

/* About how long its products take, in cycles, from a sample of A's blocks. */
double workload_cost(const struct workload *load);

#endif
