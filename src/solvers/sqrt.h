#ifndef SALVO_SOLVERS_SQRT_H
#define SALVO_SOLVERS_SQRT_H

#include "solvers/solver.h"
#include "solvers/vectors.h"

/* The most that find_roots() leaves of Z A Z - I, in the 2-norm, unless rounding leaves more. */
double root_error_allowed(const struct solver *solver);

/* Collective. A is Hermitian, and the results are Hermitian work matrices; `root` may be NULL. It
 * leaves the filter as tight as A needs it. */
salvo_status find_roots(struct solver *solver, const salvo_matrix *a, salvo_matrix *root,
                        salvo_matrix *inverse_root);

/* Z^H A Z - I */
static inline struct expression root_error(const salvo_matrix *z_adjoint, const salvo_matrix *a,
                                           const salvo_matrix *z) {
  return (struct expression){.terms = {{1, {z_adjoint, a, z}}, {-1, {NULL}}}};
}

#endif
