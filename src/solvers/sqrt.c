/* The coupled iteration Y <- Y T, Z <- T Z, from Y = A and Z = I. It is stable only in this order
 * and with both triangles kept, so its matrices are general. */
#include "solvers/sqrt.h"

#include "solvers/lanczos.h"
#include "solvers/newton_schulz.h"

#include <float.h>

/* Relative to the largest, a smaller eigenvalue drowns in rounding. */
#define SMALLEST_EIGENVALUE 1e-13

static salvo_status iterate(struct solver *solver, const salvo_matrix *a, double smallest,
                            salvo_matrix *y, salvo_matrix *z) {
  const double resolution = fmax(SMALLEST_EIGENVALUE, solver->options.eps);
  struct newton_schulz state = {convergence_start("sqrt"), sqrt(smallest), 1};
  const struct convergence *convergence = &state.convergence;
  salvo_matrix *t = NULL;
  TRY(solver_matrix(solver, SALVO_GENERAL, &t));
  TRY(affine(1, y, -1, t));
  for (;;) {
    TRY(solver_judge(solver, &state.convergence, t, y));
    const bool is_first = convergence->iteration == 1;
    if (convergence->is_done && !is_first) return SALVO_SUCCESS;
    if (convergence->has_diverged ||
        (convergence->residual >= SETTLED && state.gain * state.gain * resolution > 10))
      return FAIL(
          SALVO_ERROR_NOT_POSITIVE_DEFINITE,
          "matrix \"%s\" is not positive definite: it has an eigenvalue below about %g times its "
          "largest%s",
          a->name, resolution,
          solver->options.eps > SMALLEST_EIGENVALUE ? ", which the filter cannot tell from 0" : "");
    TRY(newton_schulz_factor(&state, t));
    TRY(solver_multiply(solver, 1, y, t, 0, y));
    TRY(is_first ? salvo_matrix_copy(t, z) : solver_multiply(solver, 1, t, z, 0, z));
    TRY(solver_multiply(solver, 1, z, y, 0, t));
    TRY(affine(1, t, -1, t));
  }
}

/* The iteration's own residual does not see the noise that Y and Z share. */
static salvo_status verify(struct solver *solver, const salvo_matrix *a,
                           const salvo_matrix *inverse_root) {
  salvo_matrix *half = NULL, *error = NULL;

  TRY(solver_matrix(solver, SALVO_GENERAL, &half));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &error));
  TRY(solver_multiply(solver, 1 / solver->result.highest, inverse_root, a, 0, half));
  TRY(solver_multiply(solver, 1, half, inverse_root, 0, error));
  TRY(affine(1, error, -1, error));
  TRY(salvo_matrix_norm(error, SALVO_NORM_FROBENIUS, &solver->result.residual));
  TRY(lanczos_radius(solver, error, &solver->result.basis_error));
  if (solver->result.basis_error < SETTLED) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_NOT_CONVERGED,
              "the inverse root of \"%s\" has the error %g: the matrix is too nearly singular "
              "for the filter %g",
              a->name, solver->result.basis_error, solver->options.eps);
}

salvo_status find_roots(struct solver *solver, const salvo_matrix *a, salvo_matrix *root,
                        salvo_matrix *inverse_root) {
  const int mark = solver->work_count;
  struct spectrum spectrum;
  salvo_matrix *y = NULL, *z = NULL;
  if (solver->dimension == 0) return SALVO_SUCCESS;
  TRY(solver_hermitian(solver, a, &a));
  TRY(lanczos_enclose(solver, a, &spectrum));
  const double scale = solver->result.highest = spectrum.upper_bound;
  solver->result.lowest = spectrum.lower_bound;
  if (spectrum.lowest <= SMALLEST_EIGENVALUE * fabs(scale) + DBL_MIN)
    return FAIL(
        SALVO_ERROR_NOT_POSITIVE_DEFINITE,
        "matrix \"%s\" is not positive definite: its eigenvalues reach from %g or less to %g",
        a->name, spectrum.lowest, spectrum.highest);
  const int iteration_mark = solver->work_count;
  TRY(solver_matrix(solver, SALVO_GENERAL, &y));
  TRY(solver_matrix(solver, SALVO_GENERAL, &z));
  TRY(affine(1 / scale, a, 0, y));
  TRY(iterate(solver, a, spectrum.lowest / scale, y, z));
  TRY(salvo_matrix_symmetrize(SALVO_HERMITIAN, z, inverse_root));
  if (root) TRY(salvo_matrix_symmetrize(SALVO_HERMITIAN, y, root));
  solver_unwind(solver, iteration_mark);
  TRY(verify(solver, a, inverse_root));
  solver_unwind(solver, mark);
  if (root) TRY(affine(sqrt(scale), root, 0, root));
  return affine(1 / sqrt(scale), inverse_root, 0, inverse_root);
}

static salvo_status solve(struct solver *solver, const salvo_matrix *a,
                          salvo_matrix *const results[2]) {
  salvo_matrix *roots[2] = {NULL, NULL};
  if (results[0] && results[0] == results[1])
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" cannot take both roots", results[0]->name);
  if (results[0]) TRY(solver_matrix(solver, SALVO_HERMITIAN, &roots[0]));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &roots[1]));
  TRY(find_roots(solver, a, roots[0], roots[1]));
  for (int i = 0; i < 2; i++)
    if (results[i]) TRY(solver_draft(solver, roots[i], results[i], &roots[i]));
  for (int i = 0; i < 2; i++)
    if (results[i]) matrix_swap(results[i], roots[i]);
  return SALVO_SUCCESS;
}

salvo_status salvo_sqrt(const salvo_matrix *a, salvo_matrix *root, salvo_matrix *inverse_root,
                        const salvo_solver_options *options, salvo_solver_result *result) {
  REQUIRE_POINTER(a);
  const struct call call = {__func__,
                            {matrix_argument("which matrix A is", a),
                             matrix_argument("the root", root),
                             matrix_argument("the inverse root", inverse_root)}};
  struct solver solver;
  salvo_status status =
      solver_open(&solver, TIMER_SQRT, call, (const salvo_matrix *[]){a, root, inverse_root}, 1, 2,
                  options, result);
  if (status == SALVO_SUCCESS) status = solve(&solver, a, (salvo_matrix *[]){root, inverse_root});
  return solver_close(&solver, status, result);
}
