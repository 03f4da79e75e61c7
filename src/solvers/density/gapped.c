#include "solvers/density/gapped.h"

#include "solvers/attempts.h"
#include "solvers/proof.h"

#include <math.h>

enum { EDGE_STEPS = 60 };

/* Not even rounding shows the occupation of a state that is this many kT from mu. */
#define SATURATION 80

static salvo_status project_all_or_none(const struct density *d, struct projection *projection,
                                        bool is_full) {
  const double distance = SATURATION * d->temperature / projection->unit;
  projection->occupied = is_full ? d->solver->dimension : 0;
  projection->mu = is_full ? projection->spectrum.upper_bound + distance
                           : projection->spectrum.lower_bound - distance;
  projection->clearance = distance;
  return identity_like(projection->h, is_full, projection->x);
}

static salvo_status try_mu(struct solver *solver, struct projection *projection, bool *is_found) {
  salvo_status status = SALVO_SUCCESS;
  if (projection->resolution < 1)
    TIMED(&solver->context->timers, TIMER_SIGN,
          status = project_at_mu(solver, projection, is_found));
  return status;
}

salvo_status project_below_mu(const struct density *d, struct projection *projection,
                              bool *is_found) {
  /* The bounds are only estimates, and no proof looks at a trivial projector. */
  const double far =
      SATURATION * d->temperature + (width_of(projection) + projection->blur) * projection->unit;
  *is_found = d->mu > d->guess.highest + far || d->mu < d->guess.lowest - far;
  if (*is_found) return project_all_or_none(d, projection, d->mu > d->guess.highest);
  projection->mu = eigenvalue_of(projection, d->mu);
  return try_mu(d->solver, projection, is_found);
}

/* Purification has no use for a guess. It finds mu on its way, and is sparser than the sign. */
static salvo_status project(const struct density *d, struct projection *projection) {
  struct solver *solver = d->solver;
  const struct guess *guess = &d->guess;
  salvo_status status = SALVO_SUCCESS;
  bool is_found = false;
  projection->clearance = expected_clearance(d) / projection->unit;
  if (d->occupied == 0 || d->occupied == solver->dimension)
    return project_all_or_none(d, projection, d->occupied > 0);
  if (is_mu_given(d)) {
    TRY(project_below_mu(d, projection, &is_found));
    return is_found ? SALVO_SUCCESS : fail_without_gap(solver, projection);
  }
  if (projection->resolution >= 1 || !isnormal(width_of(projection)))
    return fail_without_gap(solver, projection);
  if (solver->options.method != SALVO_METHOD_SIGN) {
    TIMED(&solver->context->timers, TIMER_PURIFY,
          status = project_by_purifying(solver, projection));
    return status;
  }
  if (guess->is_known && guess->mu > guess->lowest && guess->mu < guess->highest) {
    projection->mu = eigenvalue_of(projection, guess->mu);
    TRY(try_mu(solver, projection, &is_found));
  }
  if (!is_found)
    TIMED(&solver->context->timers, TIMER_SIGN, status = project_by_sign(solver, projection));
  return status;
}

/* For the next call. Adding X times the width lifts the occupied states above all others, so the
 * edges of the gap become the ends of the spectrum. */
static salvo_status remember_gap(struct density *d, const struct projection *projection) {
  struct solver *solver = d->solver;
  const int mark = solver->work_count;
  const double lift = 2 * width_of(projection);
  const salvo_matrix *a = NULL, *x = NULL;
  struct spectrum s;
  d->guess.is_known = true;
  d->guess.mu = energy_of(projection, projection->mu);
  d->guess.clearance = projection->clearance * projection->unit;
  const bool uses_sign = is_mu_given(d) || solver->options.method == SALVO_METHOD_SIGN;
  if (!solver->options.warm_start || !uses_sign) return SALVO_SUCCESS;
  TRY(solver_expand(solver, SALVO_OP_NONE, projection->h, &a));
  TRY(solver_expand(solver, SALVO_OP_NONE, projection->x, &x));
  const struct expression lifted = {.terms = {{1, {a}}, {lift, {x}}}};
  TRY(lanczos_estimate((struct lanczos){.first = &lifted, .most_steps = EDGE_STEPS}, SEED_BOUNDS,
                       &s));
  solver_unwind(solver, mark);
  const double homo = s.highest - lift, lumo = s.lowest;
  if (homo < projection->mu && projection->mu < lumo && s.residual < (lumo - homo) / 4) {
    d->guess.mu = energy_of(projection, (homo + lumo) / 2);
    d->guess.clearance = (lumo - homo) / 2 * projection->unit;
  }
  return SALVO_SUCCESS;
}

/* The true mu may lie off the gap's middle, where many states on one side balance one on the other.
 */
static salvo_status allow_for_temperature(const struct density *d,
                                          const struct projection *projection) {
  struct solver *solver = d->solver;
  const double tail = exp(-projection->clearance * projection->unit / d->temperature);
  solver->result.error_bound += (is_mu_given(d) ? 1 : sqrt(solver->dimension)) * tail;
  if (solver_accepts(solver, solver->result.error_bound, solver_error_allowed(solver)))
    return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_NOT_CONVERGED,
              "rounding and the temperature leave an error of up to %g in the projector",
              solver->result.error_bound);
}

salvo_status conclude_in_gap(struct density *d, const struct projection *projection,
                             salvo_matrix *a) {
  struct solver *solver = d->solver;
  struct basis b;
  TRY(remember_gap(d, projection));
  TRY(density_leave_basis(d, projection, a));
  const int mark = solver->work_count;
  TRY(density_begin_proof(d, &b));
  TRY(prove_projector(solver, (struct claim){d->h, b.s, b.z, b.z_adjoint, d->p, projection, 1}));
  if (d->temperature > 0) TRY(allow_for_temperature(d, projection));
  TRY(density_prove_w(d, &b, projection));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

salvo_status find_ground_state(struct density *d) {
  struct projection projection;
  salvo_matrix *a = NULL;
  TRY(density_begin_projection(d, &a, &projection));
  const salvo_status status = project(d, &projection);
  d->solver->result.chemical_potential = energy_of(&projection, projection.mu);
  TRY(status);
  return conclude_in_gap(d, &projection, a);
}
