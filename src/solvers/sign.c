/* The matrix sign, and the projector (I - sign(H - mu I)) / 2 by bisection on mu. */
#include "solvers/attempts.h"
#include "solvers/hermitian.h"
#include "solvers/metal.h"
#include "solvers/newton_schulz.h"
#include "solvers/placement.h"
#include "solvers/proof.h"

/* A gap is sought down to this part of its guess. */
#define SHRINKAGE 0.25

enum outcome { UNDECIDED, CONVERGED, TOO_FEW_NEGATIVE, TOO_MANY_NEGATIVE, EIGENVALUE_AT_ZERO };

/* Each eigenvalue x adds (1 - x) / 2 to the estimate, which is within (1 - x^2) / 2 of its due. The
 * filter adds up to its threshold to each. */
static salvo_status count_negative(const struct solver *solver, const struct projection *projection,
                                   enum outcome *outcome) {
  double trace = 0, error_trace = 0;
  TRY(real_trace(projection->x, &trace));
  TRY(real_trace(projection->error, &error_trace));
  const double excess = (solver->dimension - trace) / 2 - projection->occupied;
  if (fabs(excess) > fabs(error_trace) / 2 + 0.25 + solver->filter * solver->dimension)
    *outcome = excess > 0 ? TOO_MANY_NEGATIVE : TOO_FEW_NEGATIVE;
  return SALVO_SUCCESS;
}

/* Turns the sign and its error into the projector and its error. */
static salvo_status conclude(struct solver *solver, const struct projection *projection,
                             enum outcome *outcome) {
  double excess = 0;
  TRY(affine(-0.5, projection->x, 0.5, projection->x));
  TRY(affine(-0.25, projection->error, 0, projection->error));
  if (projection->occupied != ANY_NUMBER) TRY(projection_excess(projection, &excess));
  *outcome = fabs(excess) < 0.5 ? CONVERGED : excess > 0 ? TOO_MANY_NEGATIVE : TOO_FEW_NEGATIVE;
  if (*outcome != CONVERGED && fabs(excess - round(excess)) > 0.1 && solver_tighten(solver, 0.03))
    return FAIL(SALVO_ERROR_NOT_CONVERGED, "the filter is too coarse to count the states");
  return SALVO_SUCCESS;
}

static salvo_status guess_smallest(struct solver *solver, const salvo_matrix *error,
                                   double *smallest) {
  struct spectrum spectrum;
  TRY(lanczos_enclose(solver, error, &spectrum));
  /* A square below the filter or rounding is lost. */
  *smallest = sqrt(fmax(1 + spectrum.lowest, fmax(solver->filter, 1e-14)));
  return SALVO_SUCCESS;
}

/* The sign of h - mu. This gives up as soon as it is certain that the wrong number of eigenvalues
 * is below mu. `expected` is a guess at the clearance, or 0. */
static salvo_status iterate(struct solver *solver, struct projection *projection, double expected,
                            enum outcome *outcome) {
  const struct spectrum *spectrum = &projection->spectrum;
  const double mu = projection->mu;
  const double radius = fmax(spectrum->upper_bound - mu, mu - spectrum->lower_bound);
  struct newton_schulz state = {{.stage = "sign"}, 0, 1};
  const struct convergence *convergence = &state.convergence;
  salvo_matrix *x = projection->x, *t = projection->error;
  *outcome = isnormal(radius) ? UNDECIDED : EIGENVALUE_AT_ZERO;
  if (*outcome != UNDECIDED) return SALVO_SUCCESS;
  const double resolution = fmax(projection->resolution, SHRINKAGE * expected / radius);
  state.smallest = fmin(expected / radius, 1);
  projection->clearance = 0;
  TRY(affine(1 / radius, projection->h, -mu / radius, x));
  for (;;) {
    TRY(solver_multiply(solver, 1, x, x, 0, t));
    TRY(affine(1, t, -1, t));
    TRY(convergence_judge(solver, &state.convergence, t, x));
    if (convergence->has_diverged) return fail_by_divergence(solver, "sign");
    if (is_settled(convergence))
      projection->clearance = fmax(projection->clearance, (1 - SETTLED) * radius / state.gain);
    if (convergence->is_done) return conclude(solver, projection, outcome);
    if (projection->occupied != ANY_NUMBER) TRY(count_negative(solver, projection, outcome));
    if (*outcome == UNDECIDED && !is_settled(convergence) && state.gain * resolution > 4)
      *outcome = EIGENVALUE_AT_ZERO;
    if (*outcome != UNDECIDED) return SALVO_SUCCESS;
    if (!is_settled(convergence) && expected == 0)
      TRY(check_for_metal(solver, projection, (struct occupations){-0.5, 0.5}));
    if (convergence->iteration == 1 && expected == 0)
      TRY(guess_smallest(solver, t, &state.smallest));
    TRY(newton_schulz_factor(&state, t));
    TRY(solver_multiply(solver, 1, x, t, 0, x));
  }
}

salvo_status project_by_sign(struct solver *solver, struct projection *projection) {
  const double resolution = projection->resolution * width_of(projection);
  double below = projection->spectrum.lower_bound, above = projection->spectrum.upper_bound;
  /* A try that falls on a level decides nothing. The next goes to one side of it, and then the
   * other. */
  static const double fractions[] = {0.5, 0.382, 0.618};
  for (int undecided = 0; above - below > resolution && undecided < COUNT_OF(fractions);) {
    enum outcome outcome = UNDECIDED;
    projection->mu = below + fractions[undecided] * (above - below);
    TRY(iterate(solver, projection, 0, &outcome));
    if (outcome == CONVERGED) return SALVO_SUCCESS;
    if (outcome == TOO_FEW_NEGATIVE) below = projection->mu;
    if (outcome == TOO_MANY_NEGATIVE) above = projection->mu;
    undecided = outcome == EIGENVALUE_AT_ZERO ? undecided + 1 : 0;
  }
  projection->mu = (below + above) / 2;
  return fail_without_gap(solver, projection);
}

salvo_status project_at_mu(struct solver *solver, struct projection *projection, bool *is_found) {
  enum outcome outcome = UNDECIDED;
  TRY(iterate(solver, projection, projection->clearance, &outcome));
  *is_found = outcome == CONVERGED;
  return SALVO_SUCCESS;
}

struct signing {
  struct solver *solver;
  const salvo_matrix *a;
  salvo_matrix *sign;
};

static salvo_status attempt(void *state) {
  struct signing *s = state;
  struct solver *solver = s->solver;
  struct projection projection = {
      .h = s->a, .unit = 1, .occupied = ANY_NUMBER, .watch.is_off = true};
  bool is_found = false;
  TRY(projection_prepare(solver, &projection, 0, 0));
  TRY(project_at_mu(solver, &projection, &is_found));
  if (!is_found) {
    seek_narrower_gap(solver, &projection);
    return FAIL(SALVO_ERROR_NO_GAP,
                "matrix \"%s\" has no sign: an eigenvalue is below about %g times its largest",
                s->a->name, projection.resolution);
  }
  const int mark = solver->work_count;
  TRY(prove_projector(
      solver, (struct claim){.h = s->a, .p = projection.x, .projection = &projection, .scale = 2}));
  solver_unwind(solver, mark);
  s->sign = projection.x;
  return affine(-2, s->sign, 1, s->sign);
}

static salvo_status solve(struct solver *solver, const salvo_matrix *a, salvo_matrix *sign) {
  struct signing s = {.solver = solver};
  if (solver->dimension == 0) return SALVO_SUCCESS;
  TRY(solver_place_inputs(solver, a, (const salvo_matrix **[]){&a}, 1));
  TRY(solver_hermitian(solver, a, &s.a));
  TRY(solver_persist(solver, attempt, &s));
  TRY(solver_draft(solver, s.sign, sign, &s.sign));
  matrix_swap(sign, s.sign);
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
