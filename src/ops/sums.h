#ifndef SALVO_OPS_SUMS_H
#define SALVO_OPS_SUMS_H

#include "matrix/matrix.h"

/* Over all ranks and both triangles. */
struct fill {
  int64_t blocks;
  double occupancy;
};

/* Collective. */
salvo_status matrix_fill(const salvo_matrix *matrix, struct fill *fill);

#endif
