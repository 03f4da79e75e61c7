/* The size of what should be zero. It is measured on vectors, so no filter hides a part of it. All
 * calls are collective. */
#ifndef SALVO_SOLVERS_RESIDUAL_H
#define SALVO_SOLVERS_RESIDUAL_H

#include "solvers/solver.h"
#include "solvers/vectors.h"

struct norms {
  double frobenius, spectral;
};

/* The 2-norm, from below. The adjoint's sign does not matter. */
salvo_status expression_norm(const struct expression *expression, const struct expression *adjoint,
                             double *norm);
salvo_status matrix_spectral_norm(struct solver *solver, const salvo_matrix *matrix, double *norm);

/* `computed` is the same residual, up to its sign, as the iteration's filtered products gave it; or
 * it is empty. */
salvo_status residual_measure(struct solver *solver, const struct expression *residual,
                              const struct expression *adjoint, const salvo_matrix *computed,
                              struct norms *norms);

#endif
