#ifndef SALVO_SOLVERS_LANCZOS_H
#define SALVO_SOLVERS_LANCZOS_H

#include "solvers/solver.h"

struct spectrum {
  double lowest, highest;          /* estimates, which lie inside it */
  double lower_bound, upper_bound; /* very probably outside it */
};

/* Local. The same vector on every rank. */
salvo_status lanczos_create_start(struct solver *solver);

/* Collective. Quick, with generous bounds, for scaling a Hermitian matrix. */
salvo_status lanczos_enclose(struct solver *solver, const salvo_matrix *matrix,
                             struct spectrum *spectrum);

/* Collective. The size of the largest eigenvalue of a matrix that is Hermitian, or nearly. */
salvo_status lanczos_radius(struct solver *solver, const salvo_matrix *matrix, double *radius);

#endif
