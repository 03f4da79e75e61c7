/* Inputs that must be Hermitian. One that is nearly so stands for its Hermitian part. Both calls
 * are collective. */
#ifndef SALVO_SOLVERS_HERMITIAN_H
#define SALVO_SOLVERS_HERMITIAN_H

#include "solvers/solver.h"

/* Refuses an input that is plainly not Hermitian. Gives the input itself if it is stored as
 * Hermitian, and else its Hermitian part. */
salvo_status solver_hermitian(struct solver *solver, const salvo_matrix *input,
                              const salvo_matrix **matrix);

/* Refuses the input that gave `matrix` if its anti-Hermitian part K matters to the result. The
 * result's relative change is |left K right| / size. The factors are as in an expression. Either
 * they are each other's adjoints, or `left` is NULL and `right` is Hermitian. */
salvo_status check_asymmetry_effect(const struct solver *solver, const salvo_matrix *matrix,
                                    const salvo_matrix *left, const salvo_matrix *right,
                                    double size);

#endif
