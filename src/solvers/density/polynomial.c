/* With G = T_k(Y), the giant steps are T_i(G) = T_ik(Y). Everything rests on the identity
 * 2 T_j T_ik = T_(ik+j) + T_(ik-j). */
#include "solvers/density/polynomial.h"

#include <float.h>
#include <math.h>

/* A giant step's filter is chosen so that it changes a trace this many times less than a baby
 * step's. It has a limit, beyond which the noise in the recurrence could grow. */
#define SAFETY 30
#define COARSEST_GIANT_FILTER 1e-4

salvo_status report_fermi_step(struct solver *solver, double residual,
                               const salvo_matrix *iterate) {
  const int64_t steps = solver->result.iterations;
  TRY(solver_check_iterations(solver, "fermi", steps, residual));
  return solver_report(solver, "fermi", steps + 1, residual, iterate);
}

/* The giant steps are taken twice: for the moments, and for the series. */
static int best_stride(int degree) {
  int best = 1, fewest = 2 * degree;
  for (int k = 1; k <= MOST_BABY_STEPS; k++) {
    const int products = k + 2 * ((degree + k - 1) / k);
    if (products < fewest) best = k, fewest = products;
  }
  return best;
}

/* to = 2 a b - less, where NULL stands for I. `less` may be `to`. */
static salvo_status advance(struct solver *solver, double filter, const salvo_matrix *a,
                            const salvo_matrix *b, const salvo_matrix *less, salvo_matrix *to) {
  if (less && less != to) TRY(salvo_matrix_copy(less, to));
  TRY(solver_multiply_at(solver, filter, 2, a, b, less ? -1 : 0, to));
  if (!less) TRY(affine(1, to, -1, to));
  return report_fermi_step(solver, 1, to);
}

salvo_status polynomials_open(struct solver *solver, salvo_matrix *y, int degree,
                              struct polynomials *p) {
  const int k = best_stride(degree);
  *p = (struct polynomials){.solver = solver,
                            .stride = k,
                            .babies = {NULL, y},
                            .degree = k,
                            .moments = {solver->dimension}};
  for (int j = 2; j <= k; j++) {
    TRY(solver_matrix(solver, SALVO_HERMITIAN, &p->babies[j]));
    TRY(advance(solver, solver->filter, p->babies[j / 2], p->babies[j - j / 2], p->babies[j % 2],
                p->babies[j]));
  }
  for (int j = 1; j <= k; j++) TRY(real_trace(p->babies[j], &p->moments[j]));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &p->newer));
  return solver_matrix(solver, SALVO_HERMITIAN, &p->older);
}

static void exchange(struct polynomials *p) {
  salvo_matrix *newer = p->older;
  p->older = p->newer;
  p->newer = newer;
}

salvo_status polynomials_extend(struct polynomials *p, struct series like, int degree) {
  const int k = p->stride;
  const salvo_matrix *g = p->babies[k];
  const double least = p->solver->filter / COARSEST_GIANT_FILTER + DBL_EPSILON;
  for (; p->degree < degree; p->degree += k) {
    /* A giant step counts only as much as the terms that remain. */
    like.degree = p->degree;
    const double filter = p->solver->filter / fmin(fmax(SAFETY * series_tail(&like), least), 1);
    TRY(p->degree == k ? salvo_matrix_copy(g, p->older)
                       : advance(p->solver, filter, g, p->newer,
                                 p->degree > 2 * k ? p->older : NULL, p->older));
    exchange(p);
    for (int j = 1; j <= k; j++) {
      double dot = 0;
      TRY(real_dot(p->babies[j], p->newer, &dot));
      p->moments[p->degree + j] = 2 * dot - p->moments[p->degree - j];
    }
  }
  return SALVO_SUCCESS;
}

/* Rewrites the series as its first term plus the sum of Q_i T_i(G). Q_i's coefficient of T_j then
 * stands at ik + j, for j from 1 to k. */
static void regroup(struct series *series, int k) {
  double *c = series->coefficients;
  for (int n = series->degree; n > k; n--) {
    const int giant = (n - 1) / k * k;
    c[2 * giant - n] -= c[n];
    c[n] *= 2;
  }
}

/* Clenshaw's recurrence in G: B_i = Q_i + 2 G B_(i+1) - B_(i+2). Each B is the series' own tail, so
 * the filter keeps it as sparse as the result. */
salvo_status polynomials_evaluate(struct polynomials *p, struct series series, salvo_matrix *x) {
  const int k = p->stride, last = (series.degree - 1) / k;
  const double *c = series.coefficients;
  regroup(&series, k);
  TRY(salvo_matrix_clear(p->newer));
  TRY(salvo_matrix_clear(p->older));
  for (int i = last; i >= 0; i--) {
    double lacking = 0;
    for (int j = 1; j <= k && i * k + j <= series.degree; j++)
      TRY(salvo_matrix_add(salvo_real(c[i * k + j]), p->babies[j], salvo_real(j > 1), x));
    TRY(salvo_matrix_add(salvo_real(1), x, salvo_real(-1), p->older));
    if (i < last)
      TRY(solver_multiply(p->solver, i > 0 ? 2 : 1, p->babies[k], p->newer, 1, p->older));
    exchange(p);
    for (int n = 1; n <= i * k; n++) lacking += fabs(c[n]);
    TRY(report_fermi_step(p->solver, lacking, p->newer));
  }
  TRY(salvo_matrix_swap(x, p->newer));
  return affine(1, x, c[0], x);
}
