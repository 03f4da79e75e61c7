/* P = Z X Z, where Z = S^(-1/2) and X projects on the lowest states of Z H Z.
 *
 * H is first centred and scaled, which leaves P as it is. The filter is then relative, and Z's
 * error is not multiplied by a large constant in the energies. */
#include "solvers/attempts.h"
#include "solvers/hermitian.h"
#include "solvers/placement.h"
#include "solvers/proof.h"
#include "solvers/residual.h"
#include "solvers/sqrt.h"

#include <float.h>
#include <math.h>

/* What subtracting the centre leaves of H is only this certain, relative to the centre. */
#define CENTRING_ERROR 1e-14

struct density {
  struct solver *solver;
  const salvo_matrix *h, *s, *z; /* the last two are NULL in an orthonormal basis */
  double occupied;
  salvo_matrix *own_root; /* for when the caller's is missing, or too rough */
  double s_scale;         /* the mean of S's diagonal */
  double basis_error;     /* the 2-norm of Z S Z - I */
  double root_rounding;   /* what rounding may leave of that, in the caller's root */
  double root_filter;     /* with which the own root was found */
  salvo_matrix *p;
};

/* x = s_scale Z x Z. */
static salvo_status transform(const struct density *d, salvo_matrix *x) {
  struct solver *solver = d->solver;
  const int mark = solver->work_count;
  salvo_matrix *half = NULL;
  if (!d->z) return SALVO_SUCCESS;
  TRY(solver_matrix(solver, SALVO_GENERAL, &half));
  TRY(solver_multiply(solver, sqrt(d->s_scale), d->z, x, 0, half));
  TRY(solver_multiply(solver, sqrt(d->s_scale), half, d->z, 0, x));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

/* A root that is further off than salvo_sqrt() left it is another S's. One from elsewhere may just
 * be rough. */
static salvo_status check_callers_root(struct density *d) {
  struct solver *solver = d->solver;
  const double as_made = d->z->root_error > 0 ? d->z->root_error : SETTLED;
  const salvo_matrix *s = NULL, *z = NULL;
  double s_size = 0, z_size = 0;
  TRY(solver_hermitian(solver, d->z, &d->z));
  TRY(solver_typical_size(solver, d->s, &s_size));
  TRY(solver_typical_size(solver, d->z, &z_size));
  const int mark = solver->work_count;
  TRY(solver_expand(solver, SALVO_OP_NONE, d->s, &s));
  TRY(solver_expand(solver, SALVO_OP_NONE, d->z, &z));
  const struct expression error = root_error(s, z);
  TRY(expression_norm(&error, &error, &d->basis_error));
  solver_unwind(solver, mark);
  /* The last factors bound S's condition number. */
  d->root_rounding = 10 * DBL_EPSILON * (z_size * s_size * z_size) * solver->dimension;
  const double allowed = fmax(fmax(as_made, root_error_allowed(solver)), d->root_rounding);
  if (d->basis_error <= 2 * fmin(allowed, SETTLED)) return SALVO_SUCCESS;
  solver->result.basis_error = d->basis_error;
  return FAIL(SALVO_ERROR_ARGUMENT,
              "the root does not match S: \"%s\" is not the inverse root of \"%s\", as Z S Z is %g "
              "from I. Call salvo_sqrt again whenever S changes",
              d->z->name, d->s->name, d->basis_error);
}

/* As accurately as the filter allows, whatever the tolerance for the purification. */
static salvo_status find_root(struct density *d) {
  struct solver *solver = d->solver;
  const struct solver before = *solver;
  salvo_status status = SALVO_SUCCESS;
  solver->tolerance = 0;
  TIMED(&solver->context->timers, TIMER_SQRT, status = find_roots(solver, d->s, NULL, d->own_root));
  d->z = d->own_root;
  d->basis_error = solver->result.basis_error;
  d->root_filter = solver->filter;
  solver->filter = before.filter;
  solver->tolerance = before.tolerance;
  solver->tightenings = before.tightenings;
  solver->needs_rigorous_bounds = before.needs_rigorous_bounds;
  return status;
}

static bool needs_root(const struct density *d) {
  const struct solver *solver = d->solver;
  if (!d->s || !d->z) return d->s;
  return d->basis_error > 2 * fmax(root_error_allowed(solver), d->root_rounding) &&
         solver->filter < d->root_filter;
}

/* Leaves x = Z (H - centre S) Z / unit. */
static salvo_status orthonormalise(struct density *d, struct projection *projection,
                                   salvo_matrix *x) {
  const double n = d->solver->dimension;
  double h_trace = 0, s_trace = n, typical = 0;
  TRY(real_trace(d->h, &h_trace));
  if (d->s) TRY(real_trace(d->s, &s_trace));
  if (!isfinite(h_trace)) return fail_as_not_finite(d->h);
  d->s_scale = s_trace / n;
  projection->centre = h_trace / s_trace;
  TRY(affine(1, d->h, d->s ? 0 : -projection->centre, x));
  if (d->s) TRY(salvo_matrix_add(salvo_real(-projection->centre), d->s, salvo_real(1), x));
  TRY(solver_typical_size(d->solver, x, &typical));
  if (!isnormal(typical)) typical = 1;
  projection->unit = typical / d->s_scale;
  projection->h = x;
  TRY(affine(1 / typical, x, 0, x));
  return transform(d, x);
}

static salvo_status project(const struct density *d, struct projection *projection) {
  struct solver *solver = d->solver;
  const struct spectrum *spectrum = &projection->spectrum;
  salvo_status status = SALVO_SUCCESS;
  solver->result = (salvo_solver_result){.basis_error = d->basis_error};
  TRY(projection_prepare(solver, projection, d->basis_error,
                         CENTRING_ERROR * fabs(projection->centre) / projection->unit));
  if (d->occupied == 0 || d->occupied == solver->dimension) {
    projection->mu = d->occupied == 0 ? spectrum->lower_bound : spectrum->upper_bound;
    TRY(identity_like(projection->h, d->occupied > 0, projection->x));
  } else if (projection->resolution >= 1 || !isnormal(width_of(projection))) {
    status = fail_without_gap(solver, projection);
  } else if (solver->options.method == SALVO_METHOD_SIGN) {
    TIMED(&solver->context->timers, TIMER_SIGN, status = project_by_sign(solver, projection));
  } else {
    TIMED(&solver->context->timers, TIMER_PURIFY,
          status = project_by_purifying(solver, projection));
  }
  solver->result.chemical_potential = energy_of(projection, projection->mu);
  return status;
}

/* The filter biases each state's occupation a little, which adds up to whole states in a large
 * matrix. The proof counts the states in a way that this scaling cannot deceive. */
static salvo_status normalise(const struct density *d) {
  double trace = 0;
  TRY(d->s ? real_dot(d->p, d->s, &trace) : real_trace(d->p, &trace));
  const bool is_near = fabs(trace / d->s_scale - d->occupied) < SETTLED * d->occupied;
  return affine(is_near ? d->occupied / trace : 1 / d->s_scale, d->p, 0, d->p);
}

static salvo_status find_density(struct density *d) {
  struct solver *solver = d->solver;
  struct projection projection = {.occupied = d->occupied};
  salvo_matrix *h = NULL;
  if (needs_root(d)) TRY(find_root(d));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &h));
  TRY(orthonormalise(d, &projection, h));
  TRY(project(d, &projection));
  TRY(salvo_matrix_clear(h));
  d->p = projection.x;
  TRY(transform(d, d->p));
  TRY(normalise(d));
  const int mark = solver->work_count;
  TRY(prove_projector(solver, (struct claim){d->h, d->s, d->z, d->p, &projection, 1}));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

static salvo_status attempt(void *state) {
  struct density *d = state;
  const salvo_status status = find_density(d);
  /* With no finer filter left, a better root than the caller's may still help. */
  if (status != SALVO_SUCCESS && d->solver->wants_precision && d->s && d->z != d->own_root) {
    d->z = NULL;
    d->solver->may_retry = true;
  }
  return status;
}

static salvo_status solve(struct density *d, int64_t occupied, salvo_matrix *p) {
  struct solver *solver = d->solver;
  if (d->z && !d->s)
    return FAIL(SALVO_ERROR_ARGUMENT, "the inverse root \"%s\" is given without its S", d->z->name);
  if (occupied < 0 || (double)occupied > solver->dimension)
    return FAIL(SALVO_ERROR_OCCUPATION, "%" PRId64 " states cannot be occupied: \"%s\" has %.0f",
                occupied, d->h->name, solver->dimension);
  if (solver->dimension == 0) return SALVO_SUCCESS;
  d->occupied = (double)occupied;
  d->root_filter = (double)INFINITY;
  TRY(solver_place_inputs(solver, d->s ? d->s : d->h,
                          (const salvo_matrix **[]){&d->h, &d->s, &d->z}, 3));
  TRY(solver_hermitian(solver, d->h, &d->h));
  if (d->s) TRY(solver_hermitian(solver, d->s, &d->s));
  if (d->s) TRY(solver_matrix(solver, SALVO_HERMITIAN, &d->own_root));
  if (d->z) TRY(check_callers_root(d));
  TRY(solver_persist(solver, attempt, d));
  TRY(solver_draft(solver, d->p, p, &d->p));
  matrix_swap(p, d->p);
  return SALVO_SUCCESS;
}

salvo_status salvo_density_matrix(const salvo_matrix *h, const salvo_matrix *s,
                                  const salvo_matrix *s_inverse_root, int64_t occupied,
                                  salvo_matrix *p, const salvo_solver_options *options,
                                  salvo_solver_result *result) {
  REQUIRE_POINTER(h);
  REQUIRE_POINTER(p);
  const struct call call = {
      __func__,
      {matrix_argument("which matrix H is", h), matrix_argument("which matrix S is", s),
       matrix_argument("the inverse root", s_inverse_root), matrix_argument("the result", p),
       integer_argument("the number of occupied states", occupied)}};
  struct solver solver;
  struct density density = {.solver = &solver, .h = h, .s = s, .z = s_inverse_root};
  const salvo_status status =
      solver_open(&solver, TIMER_DENSITY, call, (const salvo_matrix *[]){h, s, s_inverse_root, p},
                  3, 1, options, result);
  return solver_close(&solver, status == SALVO_SUCCESS ? solve(&density, occupied, p) : status,
                      result);
}
