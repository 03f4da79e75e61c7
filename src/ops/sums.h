#ifndef SALVO_OPS_SUMS_H
#define SALVO_OPS_SUMS_H

#include "matrix/matrix.h"

/* Over all ranks and both triangles. */
struct block_count {
  int64_t blocks;
  double occupancy;
};

/* Collective. */
salvo_status matrix_count_blocks(const salvo_matrix *matrix, struct block_count *count);

#endif
