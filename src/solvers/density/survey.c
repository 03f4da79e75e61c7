#include "solvers/density/survey.h"

#include "solvers/density/fermi.h"
#include "solvers/density/gapped.h"

/* The occupations fall from 0.9 to 0.1 within 2 ln 9 kT. A step of TRS4 narrows that by a third. */
#define SMEARING 2.7

/* The coarse filter must resolve kT beside the spectrum's width, and the electrons or the holes
 * beside the number of states. It is this fraction of the smaller ratio, which counts up to a
 * limit. */
#define COARSE_FILTER 1e-2
#define LARGEST_RATIO 1e-2

/* An iteration proves only a part of the true clearance. This is the sign's part, and that of TRS4
 * when it has only just settled. */
#define PROVEN_BY_SIGN 0.7
#define PROVEN_EARLY 0.4

enum { GAP_STEPS = 100 };

double wide_clearance(const struct density *d) {
  return (1 + fermi_saturation(d->solver)) * d->temperature;
}

bool expects_wide_gap(const struct density *d) {
  return (is_mu_given(d) ? PROVEN_BY_SIGN : 1) * expected_clearance(d) >= wide_clearance(d);
}

/* Lanczos on the square of H - mu. Its lowest Ritz value converges only if there is a gap. */
static salvo_status probe_gap(struct density *d, const struct projection *projection) {
  const salvo_matrix *a = NULL;
  struct spectrum squares;
  d->guess.mu = d->mu;
  d->guess.clearance = fmax(d->guess.lowest - d->mu, d->mu - d->guess.highest);
  if (d->guess.clearance > 0) return SALVO_SUCCESS;
  TRY(solver_expand(d->solver, SALVO_OP_NONE, projection->h, &a));
  const struct expression shifted = {
      .terms = {{1, {a}}, {-eigenvalue_of(projection, d->mu), {NULL}}}};
  const struct lanczos l = {.first = &shifted, .second = &shifted, .most_steps = GAP_STEPS};
  TRY(lanczos_estimate(l, SEED_SURVEY, &squares));
  const bool has_converged = squares.lowest > 0 && squares.lower_bound > squares.lowest / 2;
  d->guess.clearance = has_converged ? sqrt(squares.lowest) * projection->unit : 0;
  return SALVO_SUCCESS;
}

static salvo_status look_at_mu(struct density *d, struct projection *projection, bool *is_found) {
  const int mark = d->solver->work_count;
  if (!expects_wide_gap(d)) TRY(probe_gap(d, projection));
  solver_unwind(d->solver, mark);
  projection->clearance = expected_clearance(d) / projection->unit;
  if (expects_wide_gap(d)) TRY(project_below_mu(d, projection, is_found));
  return SALVO_SUCCESS;
}

static double logit(double part, double whole) {
  return log(part) - log(whole - part);
}

/* Where the states are few or the temperature is high, TRS4 ends before it has the count. Mu then
 * moves as in a classical gas. */
static salvo_status look_for_mu(const struct density *d, struct projection *projection,
                                bool may_coarsen, bool *is_found) {
  struct solver *solver = d->solver;
  const double n = solver->dimension, kt = d->temperature / projection->unit;
  double count = n / 2;
  if (width_of(projection) > kt) {
    const double carriers = fmin(d->occupied, n - d->occupied);
    const double coarse =
        COARSE_FILTER * fmin(fmin(kt / width_of(projection), carriers / n), LARGEST_RATIO);
    const struct location how = {SMEARING * kt, PROVEN_EARLY * wide_clearance(d) / projection->unit,
                                 fmax(solver->filter, may_coarsen ? coarse : 0)};
    salvo_status status = SALVO_SUCCESS;
    TIMED(&solver->context->timers, TIMER_PURIFY,
          status = locate_by_purifying(solver, projection, how, is_found));
    if (status != SALVO_SUCCESS || *is_found) return status;
    TRY(real_trace(projection->x, &count));
  }
  if (count > 0 && count < n) projection->mu += kt * (logit(d->occupied, n) - logit(count, n));
  return SALVO_SUCCESS;
}

salvo_status survey(struct density *d, bool may_coarsen, bool *has_found_p) {
  struct solver *solver = d->solver;
  const int mark = solver->work_count;
  const bool has_mu = is_mu_given(d);
  struct projection projection;
  salvo_matrix *a = NULL;
  *has_found_p = false;
  TRY(density_begin_projection(d, &a, &projection));
  TRY(has_mu ? look_at_mu(d, &projection, has_found_p)
             : look_for_mu(d, &projection, may_coarsen, has_found_p));
  solver->result.chemical_potential = has_mu ? d->mu : energy_of(&projection, projection.mu);
  *has_found_p = *has_found_p && projection.clearance * projection.unit >= wide_clearance(d);
  if (*has_found_p) return conclude_in_gap(d, &projection, a);
  d->guess.is_known = true;
  d->guess.mu = solver->result.chemical_potential;
  d->guess.clearance = 0;
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}
