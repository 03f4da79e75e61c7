/* P = Z X Z, where Z = S^(-1/2) and X projects on the lowest states of Z H Z.
 *
 * H is first centred and scaled, which leaves P as it is. The filter is then relative, and Z's
 * error is not multiplied by a large constant in the energies. */
#include "solvers/projector.h"
#include "solvers/sqrt.h"

/* What subtracting the centre leaves of H is only this certain, relative to the centre. */
#define CENTRING_ERROR 1e-14

struct density {
  struct solver *solver;
  const salvo_matrix *h, *s, *z; /* the last two are NULL in an orthonormal basis */
  double s_scale;                /* the mean of S's diagonal */
  double basis_error;            /* the largest eigenvalue of Z S Z - I, in size */
  struct projection projection;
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

/* Two steps of the power method on Z S Z - I, which cost little beside the two products. */
static salvo_status probe(struct density *d, void *x, void *y) {
  const salvo_type type = d->h->type;
  const int64_t n = (int64_t)d->solver->dimension;
  const salvo_scalar one = salvo_real(1), zero = salvo_real(0);
  copy_bytes(x, d->solver->vectors[0].host, n * type_bytes(type));
  double before = norm_value(block_norm(type, x, n));
  for (int step = 0; step < 2; step++) {
    TRY(salvo_matrix_multiply_vector(SALVO_OP_NONE, one, d->z, x, zero, y));
    TRY(salvo_matrix_multiply_vector(SALVO_OP_NONE, one, d->s, y, zero, y));
    TRY(salvo_matrix_multiply_vector(SALVO_OP_NONE, one, d->z, y, salvo_real(-1), x));
    const double after = norm_value(block_norm(type, x, n));
    d->basis_error = before == 0 ? 0 : after / before;
    before = after;
  }
  TRY(comm_broadcast(&d->solver->context->comm, &d->basis_error, sizeof d->basis_error, 0));
  if (isless(d->basis_error, SETTLED)) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_ARGUMENT,
              "matrix \"%s\" is not the inverse root of \"%s\": the error is %g", d->z->name,
              d->s->name, d->basis_error);
}

static salvo_status check_callers_root(struct density *d) {
  struct solver *solver = d->solver;
  struct scope scope = scope_open(&solver->context->host, LABEL_VECTORS);
  void *x = scope_alloc(&scope, (int64_t)solver->dimension, type_bytes(d->h->type));
  void *y = scope_alloc(&scope, (int64_t)solver->dimension, type_bytes(d->h->type));
  salvo_status status = comm_agree(&solver->context->comm, scope.status);
  if (status == SALVO_SUCCESS) status = solver_hermitian(solver, d->z, &d->z);
  if (status == SALVO_SUCCESS) status = probe(d, x, y);
  scope_close(&scope);
  return status;
}

/* As accurately as the filter allows, whatever the tolerance for the purification. */
static salvo_status find_root(struct density *d) {
  struct solver *solver = d->solver;
  const double tolerance = solver->options.tolerance;
  salvo_matrix *root = NULL;
  salvo_status status = SALVO_SUCCESS;
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &root));
  solver->options.tolerance = 0;
  TIMED(&solver->context->timers, TIMER_SQRT, status = find_roots(solver, d->s, NULL, root));
  solver->options.tolerance = tolerance;
  d->z = root;
  d->basis_error = solver->result.basis_error;
  return status;
}

/* Leaves x = Z (H - centre S) Z / unit. */
static salvo_status orthonormalise(struct density *d, salvo_matrix *x) {
  struct projection *projection = &d->projection;
  const double n = d->solver->dimension;
  double h_trace = 0, s_trace = n, norm = 0;
  TRY(real_trace(d->h, &h_trace));
  if (d->s) TRY(real_trace(d->s, &s_trace));
  d->s_scale = s_trace / n;
  projection->centre = h_trace / s_trace;
  TRY(affine(1, d->h, d->s ? 0 : -projection->centre, x));
  if (d->s) TRY(salvo_matrix_add(salvo_real(-projection->centre), d->s, salvo_real(1), x));
  TRY(salvo_matrix_norm(x, SALVO_NORM_FROBENIUS, &norm));
  if (!isfinite(norm))
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" holds a NaN or an infinity", d->h->name);
  const double typical = isnormal(norm / sqrt(n)) ? norm / sqrt(n) : 1;
  projection->unit = typical / d->s_scale;
  TRY(affine(1 / typical, x, 0, x));
  return transform(d, x);
}

static salvo_status project(struct density *d) {
  struct solver *solver = d->solver;
  const int mark = solver->work_count;
  struct projection *projection = &d->projection;
  const struct spectrum *spectrum = &projection->spectrum;
  salvo_solver_result *result = &solver->result;
  TRY(lanczos_enclose(solver, projection->x, &projection->spectrum));
  *result = (salvo_solver_result){.lowest = energy_of(projection, spectrum->lower_bound),
                                  .highest = energy_of(projection, spectrum->upper_bound),
                                  .basis_error = d->basis_error};
  if (projection->occupied == 0 || projection->occupied == solver->dimension) {
    result->chemical_potential = projection->occupied == 0 ? result->lowest : result->highest;
    TRY(affine(0, projection->x, projection->occupied > 0, projection->x));
    return salvo_matrix_filter(projection->x, 0);
  }
  const double width = spectrum->upper_bound - spectrum->lower_bound;
  const double blur = d->basis_error * fmax(-spectrum->lower_bound, spectrum->upper_bound) +
                      CENTRING_ERROR * fabs(projection->centre) / projection->unit;
  projection->resolution = fmax(filter_resolution(solver), width > blur ? blur / width : 1);
  if (projection->resolution >= 1) return fail_without_gap(projection, 0);
  salvo_status status = SALVO_SUCCESS;
  if (solver->options.method == SALVO_METHOD_SIGN)
    TIMED(&solver->context->timers, TIMER_SIGN, status = project_by_sign(solver, projection));
  else
    TIMED(&solver->context->timers, TIMER_PURIFY,
          status = project_by_purifying(solver, projection));
  solver_unwind(solver, mark);
  return status;
}

/* Whatever else has gone wrong, as with an S that is nearly singular, shows in the number of
 * states. */
static salvo_status check_trace(const struct density *d, const salvo_matrix *p) {
  const struct solver *solver = d->solver;
  const double occupied = d->projection.occupied;
  double trace = 0;
  TRY(d->s ? real_dot(p, d->s, &trace) : real_trace(p, &trace));
  const double allowed = 0.01 + 10 * solver->options.eps * occupied +
                         2 * sqrt(solver->dimension) * solver->result.residual;
  if (islessequal(fabs(trace - occupied), allowed)) return SALVO_SUCCESS;
  return FAIL(
      SALVO_ERROR_NOT_CONVERGED,
      "Tr(P S) is %g instead of %.0f: S is too nearly singular for rounding and the filter %g",
      trace, occupied, solver->options.eps);
}

static salvo_status find_density(struct density *d, salvo_matrix *x) {
  TRY(solver_hermitian(d->solver, d->h, &d->h));
  if (d->s) TRY(solver_hermitian(d->solver, d->s, &d->s));
  if (d->s) TRY(d->z ? check_callers_root(d) : find_root(d));
  TRY(orthonormalise(d, x));
  TRY(project(d));
  TRY(transform(d, x));
  TRY(affine(1 / d->s_scale, x, 0, x));
  return check_trace(d, x);
}

static salvo_status solve(struct density *d, int64_t occupied, salvo_matrix *p) {
  struct solver *solver = d->solver;
  if (d->z && !d->s)
    return FAIL(SALVO_ERROR_ARGUMENT, "the inverse root \"%s\" is given without its S", d->z->name);
  if (occupied < 0 || (double)occupied > solver->dimension)
    return FAIL(SALVO_ERROR_OCCUPATION, "%" PRId64 " states cannot be occupied: \"%s\" has %.0f",
                occupied, d->h->name, solver->dimension);
  salvo_matrix *x = NULL;
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &x));
  d->projection = (struct projection){.x = x, .occupied = (double)occupied};
  if (solver->dimension > 0) TRY(find_density(d, x));
  TRY(solver_draft(solver, x, p, &x));
  matrix_swap(p, x);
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
