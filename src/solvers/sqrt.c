/* The coupled iteration Y <- Y T, Z <- T Z, from Y = A and Z = I. It is stable only in this order.
 *
 * Keeping just one triangle of each product halves the work. But each step then multiplies the
 * noise by up to (r - 1)^2 / 4r, where r is the root of A's condition number. */
#include "solvers/sqrt.h"

#include "solvers/attempts.h"
#include "solvers/hermitian.h"
#include "solvers/lanczos.h"
#include "solvers/newton_schulz.h"
#include "solvers/placement.h"

#include <float.h>

/* Relative to the largest, a smaller eigenvalue drowns in rounding. */
#define SMALLEST_EIGENVALUE 1e-13

/* Up to this condition number, that factor is at most 0.57. */
#define CONDITION_FOR_TRIANGLES 16

/* These find an eigenvalue of -1 beside others from 0 to 1, however little of it the start has. */
enum { SIGN_CHECK_STEPS = 20 };

struct roots {
  struct solver *solver;
  const salvo_matrix *a;
  salvo_matrix *root, *inverse_root;
  double allowed;
  /* The iteration's, for A over the result's `highest`. The error is Z Y - I. */
  salvo_matrix *y, *z, *error;
};

double root_error_allowed(const struct solver *solver) {
  return fmax(fmin(100 * solver->filter, 0.03), solver->tolerance);
}

/* An eigenvalue of about this size has not converged. If the filter's noise or a wrong bound can
 * explain that, the next attempt does without them. */
static salvo_status fail_as_indefinite(const struct roots *r, double size, bool has_diverged) {
  enum { NOISE_FACTOR = 100000 };
  if (has_diverged) solver_widen(r->solver);
  if (size < NOISE_FACTOR * r->solver->filter) solver_tighten(r->solver, 0);
  return FAIL(SALVO_ERROR_NOT_POSITIVE_DEFINITE,
              "matrix \"%s\" is not positive definite: it has an eigenvalue that is negative, or "
              "below about %g times its largest",
              r->a->name, SMALLEST_EIGENVALUE);
}

static salvo_status iterate(const struct roots *r, double smallest) {
  struct solver *solver = r->solver;
  const double resolution = fmax(SMALLEST_EIGENVALUE, solver->filter);
  struct newton_schulz state = {{.stage = "sqrt"}, sqrt(smallest), 1};
  const struct convergence *convergence = &state.convergence;
  salvo_matrix *y = r->y, *z = r->z, *t = r->error;
  TRY(affine(1, y, -1, t));
  for (;;) {
    TRY(convergence_judge(solver, &state.convergence, t, y));
    const bool is_first = convergence->iteration == 1;
    const double reached = 1 / (state.gain * state.gain);
    if (convergence->is_done && !is_first) return SALVO_SUCCESS;
    if (convergence->has_diverged || (!is_settled(convergence) && 10 * reached < resolution))
      return fail_as_indefinite(r, reached, convergence->has_diverged);
    TRY(newton_schulz_factor(&state, t));
    TRY(solver_multiply(solver, 1, y, t, 0, y));
    TRY(is_first ? salvo_matrix_copy(t, z) : solver_multiply(solver, 1, t, z, 0, z));
    TRY(solver_multiply(solver, 1, z, y, 0, t));
    TRY(affine(1, t, -1, t));
  }
}

/* An eigenvalue beyond the bounds can converge to its negative root, which no residual shows. */
static salvo_status check_sign(const struct roots *r) {
  const salvo_matrix *expanded = NULL;
  TRY(solver_expand(r->solver, SALVO_OP_NONE, r->y, &expanded));
  const struct expression y = expression_of(expanded);
  struct spectrum spectrum;
  TRY(lanczos_estimate((struct lanczos){.first = &y, .most_steps = SIGN_CHECK_STEPS}, SEED_PROOF,
                       &spectrum));
  if (spectrum.lowest > -0.5 || !solver_widen(r->solver)) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_NOT_CONVERGED, "the bounds have missed an eigenvalue");
}

/* The iteration's own residual does not see the noise that Y and Z share. */
static salvo_status verify(const struct roots *r) {
  struct solver *solver = r->solver;
  salvo_solver_result *result = &solver->result;
  const salvo_matrix *a = NULL, *z = NULL, *y = NULL;
  struct norms norms;
  double of_root = 0;
  TRY(solver_expand(solver, SALVO_OP_NONE, r->a, &a));
  TRY(solver_expand(solver, SALVO_OP_NONE, r->inverse_root, &z));
  TRY(solver_expand(solver, SALVO_OP_NONE, r->root, &y));
  const struct expression error = root_error(z, a, z);
  const struct expression square = {
      .terms = {{1 / result->highest, {y, y}}, {-1 / result->highest, {a}}}};
  TRY(residual_measure(solver, &error, &error, r->error, &norms));
  if (y) TRY(expression_norm(&square, &square, &of_root));
  const double worst = fmax(norms.spectral, of_root);
  result->residual = norms.frobenius;
  result->basis_error = norms.spectral;
  result->error_bound = 2 * worst;
  if (solver_accepts(solver, 2 * worst, 2 * r->allowed))
    return check_asymmetry_effect(solver, r->a, z, z, 1);
  return FAIL(SALVO_ERROR_NOT_CONVERGED,
              "rounding leaves the error %g in the roots of \"%s\", which is too nearly singular",
              worst, r->a->name);
}

static salvo_status attempt(void *state) {
  struct roots *r = state;
  struct solver *solver = r->solver;
  struct spectrum spectrum;
  TRY(lanczos_enclose(solver, r->a, &spectrum));
  const double scale = solver->result.highest = spectrum.upper_bound;
  solver->result.lowest = spectrum.lower_bound;
  if (spectrum.lowest <= SMALLEST_EIGENVALUE * spectrum.highest + DBL_MIN)
    return FAIL(
        SALVO_ERROR_NOT_POSITIVE_DEFINITE,
        "matrix \"%s\" is not positive definite: its eigenvalues reach from %g or less to %g",
        r->a->name, spectrum.lowest, spectrum.highest);
  const salvo_symmetry symmetry =
      scale / CONDITION_FOR_TRIANGLES <= spectrum.lower_bound ? SALVO_HERMITIAN : SALVO_GENERAL;
  TRY(solver_matrix(solver, symmetry, &r->error));
  const int mark = solver->work_count;
  TRY(solver_matrix(solver, symmetry, &r->y));
  TRY(solver_matrix(solver, symmetry, &r->z));
  TRY(affine(1 / scale, r->a, 0, r->y));
  TRY(iterate(r, spectrum.lowest / scale));
  TRY(check_sign(r));
  /* Even in one triangle, Z may still have the asymmetry of a trusted A's diagonal blocks. */
  TRY(salvo_matrix_symmetrize(SALVO_HERMITIAN, r->z, r->inverse_root));
  TRY(affine(1 / sqrt(scale), r->inverse_root, 0, r->inverse_root));
  if (r->root) TRY(salvo_matrix_symmetrize(SALVO_HERMITIAN, r->y, r->root));
  if (r->root) TRY(affine(sqrt(scale), r->root, 0, r->root));
  solver_unwind(solver, mark);
  return verify(r);
}

salvo_status find_roots(struct solver *solver, const salvo_matrix *a, salvo_matrix *root,
                        salvo_matrix *inverse_root) {
  const int mark = solver->work_count;
  struct roots roots = {solver, a, root, inverse_root, .allowed = root_error_allowed(solver)};
  TRY(solver_persist(solver, attempt, &roots));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

static salvo_status solve(struct solver *solver, const salvo_matrix *a,
                          salvo_matrix *const results[2]) {
  salvo_matrix *roots[2] = {NULL, NULL};
  if (results[0] && results[0] == results[1])
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" cannot take both roots", results[0]->name);
  if (solver->dimension == 0) return SALVO_SUCCESS;
  TRY(solver_place_inputs(solver, a, (const salvo_matrix **[]){&a}, 1));
  TRY(solver_hermitian(solver, a, &a));
  if (results[0]) TRY(solver_matrix(solver, SALVO_HERMITIAN, &roots[0]));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &roots[1]));
  TRY(find_roots(solver, a, roots[0], roots[1]));
  for (int i = 0; i < 2; i++)
    if (results[i]) TRY(solver_draft(solver, roots[i], results[i], &roots[i]));
  roots[1]->root_error = fmax(solver->result.basis_error, DBL_MIN);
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
