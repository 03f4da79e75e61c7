/* The size of what should be zero. It is measured on vectors, so no filter hides a part of it. All
 * calls are collective. */
#ifndef SALVO_SOLVERS_RESIDUAL_H
#define SALVO_SOLVERS_RESIDUAL_H

#include "solvers/solver.h"
#include "solvers/vectors.h"

#include <math.h>

struct norms {
  double frobenius, spectral;
};

/* The 2-norm, from below. The adjoint's sign does not matter. */
salvo_status expression_norm(const struct expression *expression, const struct expression *adjoint,
                             double *norm);
salvo_status matrix_spectral_norm(struct solver *solver, const salvo_matrix *matrix, double *norm);

/* Of a Hermitian expression. The 2-norm is from below, and the rest is from random probes. */
struct deviation {
  double spectral, frobenius;
  double trace, trace_error; /* the latter is two standard deviations */
};

#define ANY_TRACE ((double)INFINITY)

/* It takes more probes, up to a limit, if the trace is not known to within `trace_error`. */
salvo_status deviation_measure(const struct solver *solver, const struct expression *expression,
                               double trace_error, struct deviation *deviation);

/* Of x from the series at y. Both are Hermitian. */
salvo_status series_deviation(struct solver *solver, const salvo_matrix *x,
                              const struct series *series, const salvo_matrix *y,
                              double trace_error, struct deviation *deviation);

/* `computed` is the same residual, up to its sign, as the iteration's filtered products gave it; or
 * it is empty. */
salvo_status residual_measure(struct solver *solver, const struct expression *residual,
                              const struct expression *adjoint, const salvo_matrix *computed,
                              struct norms *norms);

#endif
