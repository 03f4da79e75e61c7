#include "solvers/density/basis.h"

#include "solvers/density/refine.h"
#include "solvers/hermitian.h"
#include "solvers/residual.h"
#include "solvers/sqrt.h"

#include <float.h>
#include <math.h>

salvo_status basis_expand(struct solver *solver, const struct basis *b, struct basis *expanded) {
  *expanded = *b;
  TRY(solver_expand(solver, SALVO_OP_NONE, b->s, &expanded->s));
  TRY(solver_expand(solver, SALVO_OP_NONE, b->z, &expanded->z));
  if (b->z_adjoint == b->z) expanded->z_adjoint = expanded->z;
  return SALVO_SUCCESS;
}

salvo_status basis_measure(struct solver *solver, struct basis *b) {
  const int mark = solver->work_count;
  struct basis e;
  double s_size = 0, z_size = 0;
  TRY(solver_typical_size(solver, b->s, &s_size));
  TRY(solver_typical_size(solver, b->z, &z_size));
  TRY(basis_expand(solver, b, &e));
  const struct expression error = root_error(e.z_adjoint, e.s, e.z);
  TRY(expression_norm(&error, &error, &b->error));
  solver_unwind(solver, mark);
  /* The last factors bound S's condition number. */
  b->rounding = 10 * DBL_EPSILON * (z_size * s_size * z_size) * solver->dimension;
  return SALVO_SUCCESS;
}

/* A root that is further off than salvo_sqrt() left it is another S's. One from elsewhere may just
 * be rough. */
static salvo_status check_callers_root(struct solver *solver, struct basis *b) {
  const double as_made = b->z->root_error > 0 ? b->z->root_error : SETTLED;
  TRY(solver_hermitian(solver, b->z, &b->z));
  b->z_adjoint = b->z;
  TRY(basis_measure(solver, b));
  const double allowed = fmax(fmax(as_made, root_error_allowed(solver)), b->rounding);
  if (b->error <= 2 * fmin(allowed, SETTLED)) return SALVO_SUCCESS;
  solver->result.basis_error = b->error;
  return FAIL(SALVO_ERROR_ARGUMENT,
              "the root does not match S: \"%s\" is not the inverse root of \"%s\", as Z S Z is %g "
              "from I. Call salvo_sqrt again whenever S changes",
              b->z->name, b->s->name, b->error);
}

salvo_status basis_open(struct solver *solver, struct basis *b) {
  salvo_status status = SALVO_SUCCESS;
  b->s_scale = 1;
  b->root_filter = (double)INFINITY;
  if (!b->s) return SALVO_SUCCESS;
  TRY(solver_hermitian(solver, b->s, &b->s));
  TRY(real_trace(b->s, &b->s_scale));
  b->s_scale /= solver->dimension;
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &b->own_root));
  if (b->z) return check_callers_root(solver, b);
  const int mark = solver->work_count;
  if (b->guess) TIMED(&solver->context->timers, TIMER_SQRT, status = refine_guess(solver, b));
  if (status != SALVO_ERROR_FILL_IN) return status;
  /* A fresh root may stay within the limit. */
  solver_unwind(solver, mark);
  b->z = b->z_adjoint = b->refined = b->refined_adjoint = NULL;
  return SALVO_SUCCESS;
}

/* As accurately as the filter allows, whatever the tolerance for the density matrix. */
static salvo_status find_root(struct solver *solver, struct basis *b) {
  const struct solver before = *solver;
  salvo_status status = SALVO_SUCCESS;
  solver->tolerance = 0;
  TIMED(&solver->context->timers, TIMER_SQRT, status = find_roots(solver, b->s, NULL, b->own_root));
  b->z = b->z_adjoint = status == SALVO_SUCCESS ? b->own_root : NULL;
  b->error = solver->result.basis_error;
  b->root_filter = solver->filter;
  solver->filter = before.filter;
  solver->tolerance = before.tolerance;
  solver->tightenings = before.tightenings;
  solver->needs_rigorous_bounds = before.needs_rigorous_bounds;
  return status;
}

salvo_status basis_prepare(struct solver *solver, struct basis *b) {
  const bool is_rough = b->error > 2 * fmax(root_error_allowed(solver), b->rounding) &&
                        solver->filter < b->root_filter;
  return b->s && (!b->z || is_rough) ? find_root(solver, b) : SALVO_SUCCESS;
}

salvo_status basis_z_norm(const struct basis *b, double *norm) {
  const struct expression z = expression_of(b->z), adjoint = expression_of(b->z_adjoint);
  return expression_norm(&z, &adjoint, norm);
}

salvo_status basis_enter(struct solver *solver, const struct basis *b, double filter,
                         salvo_matrix *x) {
  const int mark = solver->work_count;
  salvo_matrix *half = NULL;
  if (!b->s) return SALVO_SUCCESS;
  TRY(solver_matrix(solver, SALVO_GENERAL, &half));
  TRY(solver_multiply_at(solver, filter, sqrt(b->s_scale), b->z_adjoint, x, 0, half));
  TRY(solver_multiply_at(solver, filter, sqrt(b->s_scale), half, b->z, 0, x));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

salvo_status basis_leave(struct solver *solver, const struct basis *b, salvo_matrix *x,
                         salvo_matrix *a) {
  const int mark = solver->work_count;
  const double scale = sqrt(b->s_scale);
  salvo_matrix *left = NULL, *right = NULL;
  if (!b->s) return a ? solver_multiply(solver, 1, x, a, 0, a) : SALVO_SUCCESS;
  TRY(solver_matrix(solver, SALVO_GENERAL, &left));
  TRY(solver_multiply(solver, scale, b->z, x, 0, left));
  TRY(solver_multiply(solver, scale, left, b->z_adjoint, 0, x));
  if (a) {
    TRY(solver_matrix(solver, SALVO_GENERAL, &right));
    TRY(solver_multiply(solver, scale, a, b->z_adjoint, 0, right));
    TRY(solver_multiply(solver, 1, left, right, 0, a));
  }
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}
