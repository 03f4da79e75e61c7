/* salvo_density_matrix() and salvo_fermi_dirac(). */
#include "solvers/attempts.h"
#include "solvers/density/gapped.h"
#include "solvers/density/thermal.h"
#include "solvers/density/warm_start.h"
#include "solvers/hermitian.h"
#include "solvers/placement.h"

#include <math.h>

struct request {
  const salvo_matrix *h, *s, *z;
  double temperature;
  salvo_given given;
  double value;
  salvo_matrix *p, *w;
};

static salvo_status check_count(const struct solver *solver, const struct request *r) {
  if (isnan(r->value) || r->value < 0 || r->value > solver->dimension)
    return FAIL(SALVO_ERROR_OCCUPATION, "%.15g states cannot be occupied: \"%s\" has %.0f",
                r->value, r->h->name, solver->dimension);
  if (r->temperature == 0 && r->value != round(r->value))
    return FAIL(SALVO_ERROR_OCCUPATION,
                "%.15g states cannot be occupied: a fraction needs a temperature above 0",
                r->value);
  return SALVO_SUCCESS;
}

static salvo_status check_request(const struct solver *solver, const struct request *r) {
  if (r->z && !r->s)
    return FAIL(SALVO_ERROR_ARGUMENT, "the inverse root \"%s\" is given without its S", r->z->name);
  if (r->p == r->w)
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" cannot take both P and W", r->p->name);
  if (!isfinite(r->temperature) || r->temperature < 0)
    return FAIL(SALVO_ERROR_ARGUMENT, "the temperature is %g; it must be 0 or more, and finite",
                r->temperature);
  if (r->given == SALVO_GIVEN_OCCUPIED) return check_count(solver, r);
  if (r->given != SALVO_GIVEN_MU)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_given", (int)r->given);
  return isfinite(r->value) ? SALVO_SUCCESS
                            : FAIL(SALVO_ERROR_ARGUMENT, "mu is %g; it must be finite", r->value);
}

static salvo_status find_density(struct density *d) {
  const bool is_trivial = d->occupied == 0 || d->occupied == d->solver->dimension;
  TRY(basis_prepare(d->solver, &d->basis));
  return d->temperature == 0 || is_trivial ? find_ground_state(d) : find_thermal_state(d);
}

static salvo_status attempt(void *state) {
  struct density *d = state;
  struct solver *solver = d->solver;
  struct basis *basis = &d->basis;
  const salvo_status status = find_density(d);
  if (status == SALVO_SUCCESS) return status;
  /* No refusal may rest on what an earlier call has left. */
  const bool has_filled_in = status == SALVO_ERROR_FILL_IN;
  if (d->guess_is_inherited) solver->may_retry = true;
  if (d->guess_is_inherited && has_filled_in) solver->filter = solver->options.eps;
  if (d->guess_is_inherited || d->temperature == 0) d->guess = (struct guess){0};
  d->guess_is_inherited = false;
  /* With no finer filter left, a better root than the caller's may still help. A fresh one may
   * also be sparser than a refined one. */
  const bool needs_root = has_filled_in ? basis->z == basis->refined
                                        : solver->wants_precision && basis->z != basis->own_root;
  if (basis->z && needs_root) {
    basis->z = NULL;
    solver->may_retry = true;
  }
  return status;
}

/* The results and the warm start change together, after all that can fail. */
static salvo_status deliver(struct density *d, const struct request *r) {
  struct solver *solver = d->solver;
  salvo_matrix *factor = NULL;
  if (r->given == SALVO_GIVEN_MU) solver->result.chemical_potential = r->value;
  TRY(count_states(d->p, d->basis.s, &solver->result.occupied));
  TRY(real_dot(d->p, d->h, &solver->result.band_energy));
  TRY(warm_start_draft(d, &factor));
  TRY(solver_draft(solver, d->p, r->p, &d->p));
  if (r->w) TRY(solver_draft(solver, d->w, r->w, &d->w));
  matrix_swap(r->p, d->p);
  if (r->w) matrix_swap(r->w, d->w);
  warm_start_commit(solver, factor);
  return SALVO_SUCCESS;
}

static salvo_status solve(struct solver *solver, const struct request *r) {
  struct density d = {.solver = solver,
                      .h = r->h,
                      .basis = {.s = r->s, .z = r->z},
                      .temperature = r->temperature,
                      .occupied = r->given == SALVO_GIVEN_MU ? ANY_NUMBER : r->value,
                      .mu = r->value,
                      .wants_w = r->w != NULL};
  struct basis *basis = &d.basis;
  TRY(check_request(solver, r));
  TRY(comm_agree(&solver->context->comm, warm_start_take(&d, r->p, r->w)));
  if (solver->dimension == 0) return SALVO_SUCCESS;
  const salvo_matrix **const inputs[] = {&d.h, &basis->s, &basis->z, &basis->guess};
  TRY(solver_place_inputs(solver, r->s ? r->s : r->h, inputs, COUNT_OF(inputs)));
  TRY(solver_hermitian(solver, d.h, &d.h));
  TRY(basis_open(solver, basis));
  TRY(solver_persist(solver, attempt, &d));
  return deliver(&d, r);
}

static salvo_status run(const char *function, struct request r, const salvo_solver_options *options,
                        salvo_solver_result *result) {
  const struct call call = {
      function,
      {matrix_argument("which matrix H is", r.h), matrix_argument("which matrix S is", r.s),
       matrix_argument("the inverse root", r.z), matrix_argument("the result", r.p),
       matrix_argument("which matrix W is", r.w), real_argument("the temperature", r.temperature),
       integer_argument("what is given", r.given),
       real_argument(r.given == SALVO_GIVEN_MU ? "mu" : "the number of occupied states", r.value)}};
  struct solver solver;
  const salvo_status status =
      solver_open(&solver, TIMER_DENSITY, call, (const salvo_matrix *[]){r.h, r.s, r.z, r.p, r.w},
                  3, 2, options, result);
  return solver_close(&solver, status == SALVO_SUCCESS ? solve(&solver, &r) : status, result);
}

salvo_status salvo_density_matrix(const salvo_matrix *h, const salvo_matrix *s,
                                  const salvo_matrix *s_inverse_root, int64_t occupied,
                                  salvo_matrix *p, const salvo_solver_options *options,
                                  salvo_solver_result *result) {
  REQUIRE_POINTER(h);
  REQUIRE_POINTER(p);
  return run(__func__, (struct request){h, s, s_inverse_root, .value = (double)occupied, .p = p},
             options, result);
}

salvo_status salvo_fermi_dirac(const salvo_matrix *h, const salvo_matrix *s,
                               const salvo_matrix *s_inverse_root, double temperature,
                               salvo_given given, double value, salvo_matrix *p, salvo_matrix *w,
                               const salvo_solver_options *options, salvo_solver_result *result) {
  REQUIRE_POINTER(h);
  REQUIRE_POINTER(p);
  return run(__func__, (struct request){h, s, s_inverse_root, temperature, given, value, p, w},
             options, result);
}
