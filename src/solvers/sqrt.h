#ifndef SALVO_SOLVERS_SQRT_H
#define SALVO_SOLVERS_SQRT_H

#include "solvers/solver.h"

/* Collective. The results are Hermitian work matrices; `root` may be NULL. */
salvo_status find_roots(struct solver *solver, const salvo_matrix *a, salvo_matrix *root,
                        salvo_matrix *inverse_root);

#endif
