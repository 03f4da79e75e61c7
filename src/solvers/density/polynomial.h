/* Chebyshev series of a Hermitian matrix Y, whose spectrum is within [-1, 1], by Paterson and
 * Stockmeyer's method. It keeps T_1(Y) to T_k(Y), the baby steps, and each further product advances
 * the degree by k. All calls are collective. */
#ifndef SALVO_SOLVERS_DENSITY_POLYNOMIAL_H
#define SALVO_SOLVERS_DENSITY_POLYNOMIAL_H

#include "solvers/series.h"
#include "solvers/solver.h"

/* More would save few products, and each is a matrix. */
enum { MOST_BABY_STEPS = 12, MOST_DEGREE = COEFFICIENTS - 2 * MOST_BABY_STEPS };

struct polynomials {
  struct solver *solver;
  int stride;                                /* k */
  salvo_matrix *babies[MOST_BABY_STEPS + 1]; /* from 1, which is Y */
  salvo_matrix *newer, *older;               /* the last two giant steps */
  int degree;                                /* of the last moment; a multiple of k */
  double moments[COEFFICIENTS];              /* the traces of T_0(Y), T_1(Y), ... */
};

/* Takes the baby steps that suit a series of about this degree. They are work matrices. */
salvo_status polynomials_open(struct solver *solver, salvo_matrix *y, int degree,
                              struct polynomials *polynomials);

/* Finds the moments up to this degree, or a little further, as precisely as a series like this one
 * needs them. */
salvo_status polynomials_extend(struct polynomials *polynomials, struct series like, int degree);

/* x = the series at Y. No more moments can be found after this. */
salvo_status polynomials_evaluate(struct polynomials *polynomials, struct series series,
                                  salvo_matrix *x);

/* Counts and reports a step of the stage "fermi". Its residual is what the series still lacks. */
salvo_status report_fermi_step(struct solver *solver, double residual, const salvo_matrix *iterate);

#endif
