/* The matrix sign, and the projector (I - sign(H - mu I)) / 2 by bisection on mu. */
#include "solvers/newton_schulz.h"
#include "solvers/projector.h"

enum outcome { CONVERGED, TOO_FEW_NEGATIVE, TOO_MANY_NEGATIVE, EIGENVALUE_AT_ZERO };

struct goal {
  double wanted;     /* eigenvalues below 0; negative for any number */
  double resolution; /* a smaller eigenvalue counts as 0 */
};

/* Each eigenvalue x adds (1 - x) / 2 to the estimate, which is within (1 - x^2) / 2 of its due. */
static salvo_status count_negative(const struct solver *solver, const salvo_matrix *x,
                                   const salvo_matrix *error, double wanted,
                                   enum outcome *outcome) {
  double trace = 0, error_trace = 0;
  TRY(real_trace(x, &trace));
  TRY(real_trace(error, &error_trace));
  const double excess = (solver->dimension - trace) / 2 - wanted;
  if (fabs(excess) > fabs(error_trace) / 2 + 0.25)
    *outcome = excess > 0 ? TOO_MANY_NEGATIVE : TOO_FEW_NEGATIVE;
  return SALVO_SUCCESS;
}

/* X has its eigenvalues in [-1, 1]. This gives up as soon as it is certain that the wrong number of
 * them is below 0. */
static salvo_status iterate(struct solver *solver, salvo_matrix *x, struct goal goal,
                            enum outcome *outcome) {
  const int mark = solver->work_count;
  struct newton_schulz state = {convergence_start("sign"), 0, 1};
  const struct convergence *convergence = &state.convergence;
  salvo_matrix *t = NULL;
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &t));
  for (*outcome = CONVERGED;;) {
    TRY(solver_multiply(solver, 1, x, x, 0, t));
    TRY(affine(1, t, -1, t));
    TRY(solver_judge(solver, &state.convergence, t, x));
    if (convergence->has_diverged)
      return FAIL(SALVO_ERROR_NOT_CONVERGED, "sign diverges with the filter %g",
                  solver->options.eps);
    if (goal.wanted >= 0) TRY(count_negative(solver, x, t, goal.wanted, outcome));
    if (*outcome == CONVERGED && !convergence->is_done && convergence->residual >= SETTLED &&
        state.gain * goal.resolution > 4)
      *outcome = EIGENVALUE_AT_ZERO;
    if (*outcome != CONVERGED || convergence->is_done) break;
    if (convergence->iteration == 1) {
      struct spectrum spectrum;
      TRY(lanczos_enclose(solver, t, &spectrum));
      /* A square below the filter or rounding is lost. */
      state.smallest = sqrt(fmax(1 + spectrum.lowest, fmax(solver->options.eps, 1e-14)));
    }
    TRY(newton_schulz_factor(&state, t));
    TRY(solver_multiply(solver, 1, x, t, 0, x));
  }
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

static salvo_status sign_about(struct solver *solver, const salvo_matrix *h,
                               const struct spectrum *spectrum, double mu, struct goal goal,
                               salvo_matrix *x, enum outcome *outcome) {
  const double radius = fmax(spectrum->upper_bound - mu, mu - spectrum->lower_bound);
  *outcome = EIGENVALUE_AT_ZERO;
  if (!isnormal(radius)) return SALVO_SUCCESS;
  TRY(affine(1 / radius, h, -mu / radius, x));
  return iterate(solver, x, goal, outcome);
}

salvo_status project_by_sign(struct solver *solver, const struct projection *projection) {
  const struct spectrum *spectrum = &projection->spectrum;
  const double resolution =
      projection->resolution * (spectrum->upper_bound - spectrum->lower_bound);
  double below = spectrum->lower_bound, above = spectrum->upper_bound, fraction = 0.5;
  salvo_matrix *x = NULL;
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &x));
  /* A try that falls on a level decides nothing. The next goes to one side of it, and then the
   * other. */
  for (int undecided = 0; above - below > resolution && undecided < 3;) {
    const double mu = below + fraction * (above - below);
    solver->result.chemical_potential = energy_of(projection, mu);
    enum outcome outcome = CONVERGED;
    TRY(sign_about(solver, projection->x, spectrum, mu,
                   (struct goal){projection->occupied, projection->resolution}, x, &outcome));
    if (outcome == CONVERGED) return affine(-0.5, x, 0.5, projection->x);
    if (outcome == TOO_FEW_NEGATIVE) below = mu;
    if (outcome == TOO_MANY_NEGATIVE) above = mu;
    undecided = outcome == EIGENVALUE_AT_ZERO ? undecided + 1 : 0;
    fraction = undecided == 0 ? 0.5 : undecided == 1 ? 0.382 : 0.618;
  }
  return fail_without_gap(projection, (below + above) / 2);
}

static salvo_status solve(struct solver *solver, const salvo_matrix *a, salvo_matrix *sign) {
  struct spectrum spectrum;
  salvo_matrix *x = NULL;
  enum outcome outcome = CONVERGED;
  TRY(solver_hermitian(solver, a, &a));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &x));
  TRY(lanczos_enclose(solver, a, &spectrum));
  solver->result.lowest = spectrum.lower_bound;
  solver->result.highest = spectrum.upper_bound;
  if (solver->dimension > 0)
    TRY(sign_about(solver, a, &spectrum, 0, (struct goal){-1, filter_resolution(solver)}, x,
                   &outcome));
  if (outcome != CONVERGED)
    return FAIL(SALVO_ERROR_NO_GAP,
                "matrix \"%s\" has no sign: an eigenvalue is below about %g times its largest",
                a->name, filter_resolution(solver));
  TRY(solver_draft(solver, x, sign, &x));
  matrix_swap(sign, x);
  return SALVO_SUCCESS;
}

salvo_status salvo_sign(const salvo_matrix *a, salvo_matrix *sign,
                        const salvo_solver_options *options, salvo_solver_result *result) {
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(sign);
  const struct call call = {
      __func__, {matrix_argument("which matrix A is", a), matrix_argument("the result", sign)}};
  struct solver solver;
  const salvo_status status = solver_open(&solver, TIMER_SIGN, call,
                                          (const salvo_matrix *[]){a, sign}, 1, 1, options, result);
  return solver_close(&solver, status == SALVO_SUCCESS ? solve(&solver, a, sign) : status, result);
}
