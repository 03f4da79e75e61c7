/* A survey with a coarse filter guesses mu, unless an earlier call has. One expansion around the
 * guess then finds mu and the occupations.
 *
 * No cheap identity tells the Fermi function from another. So the proof follows the way from the
 * caller's H and S to P, measures on vectors what each link has changed, and adds up the effects.
 */
#include "solvers/density/thermal.h"

#include "solvers/attempts.h"
#include "solvers/density/fermi.h"
#include "solvers/density/ladder.h"
#include "solvers/density/survey.h"
#include "solvers/hermitian.h"
#include "solvers/residual.h"

#include <float.h>
#include <math.h>

/* Beyond the estimated ends of the spectrum, over its width, so that few steps prove them. */
#define BOUNDS_MARGIN 0.025

/* Below this share of occupied states, the filter shrinks with it. */
#define ORDINARY_FILLING 0.1

enum { MOST_MISSES = 64, CALLS_PER_SURVEY = 8 };

/* ---- The proof ---- */

/* In kT, from Z^H (H - centre S) Z to the projection's h. The vectors cannot see how that
 * difference was rounded, which Z magnifies. */
static salvo_status measure_entry(const struct density *d, const struct projection *projection,
                                  double *drift) {
  struct solver *solver = d->solver;
  const int mark = solver->work_count;
  struct basis b;
  struct deviation deviation = {0};
  double z_norm = 0;
  TRY(density_begin_proof(d, &b));
  TRY(check_asymmetry_effect(solver, d->h, b.z_adjoint, b.z, 4 * d->temperature));
  if (b.s) {
    salvo_matrix *shifted = NULL;
    const salvo_matrix *a = NULL;
    TRY(solver_matrix(solver, SALVO_GENERAL, &shifted));
    TRY(shift_energy(d->h, d->basis.s, projection->centre, shifted));
    TRY(solver_expand(solver, SALVO_OP_NONE, projection->h, &a));
    const struct expression difference = {
        .terms = {{1 / projection->unit, {b.z_adjoint, shifted, b.z}}, {-1, {a}}}};
    TRY(deviation_measure(solver, &difference, ANY_TRACE, &deviation));
    TRY(basis_z_norm(&b, &z_norm));
  }
  const double rounding = DBL_EPSILON * (z_norm * b.s_scale * z_norm) * fabs(projection->centre);
  solver_unwind(solver, mark);
  *drift = ((2 * deviation.spectral + centring_error(projection)) * projection->unit + rounding) /
           d->temperature;
  return SALVO_SUCCESS;
}

/* From Z X Z^H to P, in the orthonormal basis. */
static salvo_status measure_exit(const struct density *d, const struct basis *b,
                                 const salvo_matrix *x, double *error) {
  struct solver *solver = d->solver;
  const salvo_matrix *p = NULL;
  struct deviation deviation;
  TRY(solver_expand(solver, SALVO_OP_NONE, d->p, &p));
  TRY(solver_expand(solver, SALVO_OP_NONE, x, &x));
  const struct expression difference = {
      .left = {b->z_adjoint, b->s}, {{1, {p}}, {-1, {b->z, x, b->z_adjoint}}}, {b->s, b->z}};
  TRY(deviation_measure(solver, &difference, ANY_TRACE, &deviation));
  *error = 2 * deviation.spectral;
  return SALVO_SUCCESS;
}

/* Z's error scales each energy's distance from the centre, so it moves the states near mu little.
 * As a matrix, its effect grows with the logarithm of the width. */
static salvo_status conclude(struct density *d, struct projection *projection, salvo_matrix *a,
                             const struct expansion *e) {
  struct solver *solver = d->solver;
  salvo_solver_result *result = &solver->result;
  const int mark = solver->work_count;
  salvo_matrix *x = NULL;
  struct basis b;
  double entry = 0, leaving = 0;
  TRY(measure_entry(d, projection, &entry));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &x));
  TRY(salvo_matrix_copy(projection->x, x));
  TRY(density_leave_basis(d, projection, a));
  TRY(basis_expand(solver, &d->basis, &b));
  TRY(measure_exit(d, &b, x, &leaving));
  result->error_bound = 2 * b.error * (1 + log1p(e->highest - e->lowest) / M_PI) +
                        entry * e->sensitivity + e->error + leaving;
  result->residual = e->residual;
  result->entropy = e->entropy;
  result->chemical_potential = d->guess.mu = projection->centre + e->shift * d->temperature;
  /* A wide gap may have opened. Only a survey can tell, so a later call makes one now and then. */
  const bool may_be_wide = e->entropy <= solver->dimension * fermi_tolerance(solver);
  d->guess.clearance =
      may_be_wide && solver->warm_start.calls % CALLS_PER_SURVEY == 1 ? 2 * wide_clearance(d) : 0;
  if (!solver_accepts(solver, result->error_bound, solver_error_allowed(solver)))
    return FAIL(SALVO_ERROR_NOT_CONVERGED,
                "rounding leaves an error of up to %g in the result: the temperature is too low%s",
                result->error_bound, b.s ? ", or S is too nearly singular" : "");
  TRY(density_prove_w(d, &b, projection));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

/* ---- The expansion ---- */

/* The polynomials would give nonsense beyond them. */
static salvo_status find_bounds(struct density *d, struct projection *projection,
                                struct expansion *e) {
  struct solver *solver = d->solver;
  const struct spectrum *s = &projection->spectrum;
  bool is_proven = solver->needs_rigorous_bounds;
  TRY(lanczos_revise(solver, projection->h, &projection->spectrum));
  d->guess.lowest = solver->result.lowest = energy_of(projection, s->lower_bound);
  d->guess.highest = solver->result.highest = energy_of(projection, s->upper_bound);
  const double margin = fmax(BOUNDS_MARGIN * width_of(projection), 1 / e->scale);
  const double lowest = s->lower_bound - margin, highest = s->upper_bound + margin;
  e->lowest = e->scale * lowest, e->highest = e->scale * highest;
  if (fmax(-e->lowest, e->highest) > LARGEST_ENERGY)
    return FAIL(SALVO_ERROR_NO_GAP,
                "there is no gap at the energy %g, and rounding hides the temperature %g, which is "
                "below %g of the spectrum's width",
                projection->centre, d->temperature, 1 / LARGEST_ENERGY);
  if (!is_proven) TRY(lanczos_prove_bounds(solver, projection->h, lowest, highest, &is_proven));
  if (is_proven) return SALVO_SUCCESS;
  if (!d->guess_is_inherited) solver_widen(solver);
  return FAIL(SALVO_ERROR_NOT_CONVERGED, "the bounds have missed an eigenvalue");
}

/* Finds P, unless mu is too far from the centre; `miss` then says on which side. */
static salvo_status expand_at(struct density *d, double centre, int *miss) {
  struct solver *solver = d->solver;
  const int mark = solver->work_count;
  struct projection projection;
  salvo_matrix *a = NULL;
  TRY(density_orthonormalise(d, centre, d->temperature, &a, &projection));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &projection.x));
  struct expansion e = {.a = a,
                        .scale = projection.unit / d->temperature,
                        .occupied = d->occupied,
                        .x = projection.x};
  TRY(find_bounds(d, &projection, &e));
  TRY(fermi_expand(solver, &e));
  *miss = e.miss;
  if (!e.miss) return conclude(d, &projection, a, &e);
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

/* A miss bounds mu. The second leads to a survey with the full filter, and otherwise mu goes on in
 * ever longer strides, and then by bisection. */
static salvo_status search(struct density *d) {
  const double covered = LARGEST_SHIFT * d->temperature;
  double below = -(double)INFINITY, above = (double)INFINITY, stride = 0.8 * covered;
  for (int misses = 1; misses <= MOST_MISSES && below < above; misses++) {
    int miss = 0;
    bool is_found = false;
    TRY(expand_at(d, d->guess.mu, &miss));
    if (!miss) return SALVO_SUCCESS;
    const double bound = *(miss > 0 ? &below : &above) = d->guess.mu + miss * covered;
    if (d->guess_is_inherited) break;
    if (misses == 2) TRY(survey(d, false, &is_found));
    if (is_found) return SALVO_SUCCESS;
    if (d->guess.mu > below && d->guess.mu < above) continue;
    d->guess.mu = bound + miss * fmin(stride, (above - below) / 2);
    stride *= 2;
  }
  if (!d->guess_is_inherited) solver_tighten(d->solver, 0.03);
  return FAIL(SALVO_ERROR_NOT_CONVERGED, "rounding hides the mu at which %.15g states are occupied",
              d->occupied);
}

/* Each state's error adds to the traces, full or empty. Few electrons would drown in that. */
static void allow_for_few_electrons(const struct density *d) {
  struct solver *solver = d->solver;
  const double share = d->occupied / (ORDINARY_FILLING * solver->dimension);
  solver->filter = fmin(solver->filter, fmax(share * solver->options.eps, FINEST_FILTER));
  solver->tolerance = fmin(solver->tolerance, share * solver->options.tolerance);
}

salvo_status find_thermal_state(struct density *d) {
  const struct guess *guess = &d->guess;
  const bool has_mu = is_mu_given(d);
  if (!has_mu) allow_for_few_electrons(d);
  const double mu = has_mu ? d->mu : guess->mu;
  const double far = fermi_saturation(d->solver) * d->temperature;
  bool is_found = false;
  /* The expansion's cost grows with mu's distance from the spectrum. */
  const bool is_far =
      guess->lowest < guess->highest && (mu < guess->lowest - far || mu > guess->highest + far);
  if (!guess->is_known || is_far || expects_wide_gap(d)) TRY(survey(d, true, &is_found));
  if (is_found) return SALVO_SUCCESS;
  return has_mu ? expand_at(d, d->mu, &(int){0}) : search(d);
}
