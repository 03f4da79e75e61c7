#ifndef SALVO_OPS_SUMS_H
#define SALVO_OPS_SUMS_H

#include "matrix/matrix.h"

/* Over all ranks and both triangles. */
struct census {
  int64_t blocks;
  double occupancy;
};

/* Collective. */
salvo_status matrix_census(const salvo_matrix *matrix, struct census *census);

#endif
