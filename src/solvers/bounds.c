/* The ends of a spectrum. A Ritz value's residual says that some eigenvalue is near it, but not
 * that none lies beyond. So each bound is moved out to where Lanczos's polynomials exclude one. */
#include "solvers/hermitian.h"
#include "solvers/lanczos.h"

#include <float.h>
#include <math.h>

enum { MOST_STEPS = 1000 };

/* In the first steps, a residual is small if the start lies mostly in a cluster of eigenvalues. */
enum { FEWEST_ESTIMATING_STEPS = 8 };

#define DEFAULT_TOLERANCE 1e-3

/* An eigenvector can hide only if it is this orthogonal to the start, which rounding hardly allows.
 */
#define SMALLEST_OVERLAP 1e-14

/* The nearest point from `inside` on, along `stride`, beyond which no eigenvalue lies. */
static double bound_beyond(const struct lanczos *l, double inside, double stride) {
  enum { HALVINGS = 40 };
  if (l->is_exhausted || tridiagonal_excludes(&l->projection, inside, SMALLEST_OVERLAP))
    return inside;
  while (!tridiagonal_excludes(&l->projection, inside + stride, SMALLEST_OVERLAP)) stride *= 2;
  double outside = inside + stride;
  for (int i = 0; i < HALVINGS; i++) {
    const double middle = (inside + outside) / 2;
    *(tridiagonal_excludes(&l->projection, middle, SMALLEST_OVERLAP) ? &outside : &inside) = middle;
  }
  return outside;
}

/* Fills in the result, and returns how far its bounds may be from the spectrum, over the width. */
static double look(struct lanczos *l, salvo_solver_result *result) {
  const struct spectrum s = lanczos_solve(l);
  const double residual = s.residual;
  const double width = fmax(fmax(s.highest - s.lowest, residual), DBL_MIN);
  result->residual = l->is_exhausted ? 0 : residual / width;
  result->lowest = bound_beyond(l, s.lower_bound, -width);
  result->highest = bound_beyond(l, s.upper_bound, width);
  return (fmax(s.lower_bound - result->lowest, result->highest - s.upper_bound) + residual) / width;
}

static salvo_status fail_to_converge(const struct solver *solver, const struct lanczos *l) {
  return FAIL(SALVO_ERROR_NOT_CONVERGED,
              "lanczos has not converged in %d iterations; its residual is %g", l->projection.size,
              solver->result.residual);
}

static salvo_status enclose(struct solver *solver, struct lanczos *l, double tolerance) {
  const salvo_matrix *a = expression_model(l->first);
  salvo_solver_result *result = &solver->result;
  bool has_converged = false, is_tight = false;
  TRY(lanczos_open(l, SEED_BOUNDS));
  for (int steps = 1, next_look = 1; !is_tight && !lanczos_has_ended(l); steps++) {
    TRY(lanczos_advance(l, steps));
    if (steps == next_look || lanczos_has_ended(l)) {
      is_tight = look(l, result) <= tolerance;
      has_converged |= result->residual <= tolerance;
      next_look = lanczos_next_look(l);
    }
    TRY(solver_report(solver, "lanczos", steps, result->residual, a));
  }
  return has_converged ? SALVO_SUCCESS : fail_to_converge(solver, l);
}

static salvo_status estimate(struct solver *solver, struct lanczos *l, double tolerance) {
  TRY(lanczos_open(l, SEED_BOUNDS));
  for (int steps = FEWEST_ESTIMATING_STEPS;; steps = lanczos_next_look(l)) {
    TRY(lanczos_advance(l, steps));
    const struct spectrum s = lanczos_solve(l);
    const double residual = l->is_exhausted ? 0 : s.residual;
    solver->result.lowest = s.lowest;
    solver->result.highest = s.highest;
    TRY(solver_report(solver, "lanczos", l->projection.size, residual, expression_model(l->first)));
    if (residual <= tolerance) return SALVO_SUCCESS;
    if (lanczos_has_ended(l)) return fail_to_converge(solver, l);
  }
}

typedef salvo_status iteration(struct solver *solver, struct lanczos *l, double tolerance);

static salvo_status solve(struct solver *solver, const salvo_matrix *a, iteration *iterate) {
  const int64_t most_steps = solver->options.max_iterations;
  if (solver->dimension == 0) return SALVO_SUCCESS;
  TRY(solver_hermitian(solver, a, &a));
  TRY(solver_expand(solver, SALVO_OP_NONE, a, &a));
  const struct expression expression = expression_of(a);
  struct lanczos l = {.first = &expression,
                      .most_steps = most_steps ? (int)min64(most_steps, MOST_STEPS) : MOST_STEPS};
  return lanczos_close(
      &l, iterate(solver, &l, solver->tolerance > 0 ? solver->tolerance : DEFAULT_TOLERANCE));
}

static salvo_status find_ends(const char *function, iteration *iterate, const salvo_matrix *a,
                              const salvo_solver_options *options, salvo_solver_result *result) {
  const struct call call = {function, {matrix_argument("which matrix A is", a)}};
  struct solver solver;
  const salvo_status status = solver_open(&solver, TIMER_LANCZOS, call, &a, 1, 0, options, result);
  return solver_close(&solver, status == SALVO_SUCCESS ? solve(&solver, a, iterate) : status,
                      result);
}

salvo_status salvo_spectral_bounds(const salvo_matrix *a, const salvo_solver_options *options,
                                   salvo_solver_result *result) {
  REQUIRE_POINTER(a);
  return find_ends(__func__, enclose, a, options, result);
}

salvo_status salvo_spectral_estimate(const salvo_matrix *a, const salvo_solver_options *options,
                                     salvo_solver_result *result) {
  REQUIRE_POINTER(a);
  return find_ends(__func__, estimate, a, options, result);
}
