/* Hotelling's iteration X <- X + X (I - A X), which squares the error I - A X. */
#include "solvers/lanczos.h"

#include <math.h>

/* Relative to the largest, a smaller singular value drowns in rounding. */
#define SMALLEST_SINGULAR_VALUE 1e-14

struct inversion {
  const salvo_matrix *a;
  double scale;      /* X approaches the inverse of A / scale, so that the filter is relative */
  double resolution; /* of the eigenvalues of A X at the start */
  salvo_matrix *x;
};

/* X = A^H makes A X positive definite for any regular A, but squares the condition number. */
static salvo_status start_from_adjoint(struct solver *solver, struct inversion *inversion) {
  const int mark = solver->work_count;
  salvo_matrix *square = NULL;
  struct spectrum spectrum;
  double typical = 0;
  TRY(salvo_matrix_norm(inversion->a, SALVO_NORM_FROBENIUS, &typical));
  typical /= sqrt(solver->dimension);
  if (!isfinite(typical))
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" holds a NaN or an infinity",
                inversion->a->name);
  if (typical == 0)
    return FAIL(SALVO_ERROR_SINGULAR, "matrix \"%s\" is all zeros", inversion->a->name);
  TRY(salvo_matrix_transpose(SALVO_OP_CONJUGATE_TRANSPOSE, inversion->a, inversion->x));
  TRY(affine(1 / typical, inversion->x, 0, inversion->x));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &square));
  TRY(solver_multiply(solver, 1 / typical, inversion->a, inversion->x, 0, square));
  TRY(lanczos_enclose(solver, square, &spectrum));
  solver_unwind(solver, mark);
  inversion->scale = solver->result.highest = typical * sqrt(spectrum.upper_bound);
  inversion->resolution *= inversion->resolution;
  return affine(typical / inversion->scale, inversion->x, 0, inversion->x);
}

/* For a matrix that seems positive definite. Fails as singular otherwise. */
static salvo_status start_from_identity(struct solver *solver, struct inversion *inversion) {
  const salvo_matrix *a = inversion->a;
  struct spectrum spectrum = {0};
  if (matrix_mirror_form(a) == mirror_form(SALVO_HERMITIAN, a->type))
    TRY(lanczos_enclose(solver, a, &spectrum));
  if (spectrum.lowest <= 0) return SALVO_ERROR_SINGULAR;
  solver->result.lowest = spectrum.lower_bound;
  inversion->scale = solver->result.highest = spectrum.upper_bound;
  /* Made from A, so that it lies where A does. */
  TRY(affine(0, a, 2 / (1 + fmax(spectrum.lowest / inversion->scale, 0.1)), inversion->x));
  return salvo_matrix_filter(inversion->x, 0);
}

static salvo_status start_from_guess(struct solver *solver, struct inversion *inversion,
                                     const salvo_matrix *guess) {
  TRY(salvo_matrix_norm(inversion->a, SALVO_NORM_FROBENIUS, &inversion->scale));
  inversion->scale = inversion->scale > 0 ? inversion->scale / sqrt(solver->dimension) : 1;
  return affine(inversion->scale, guess, 0, inversion->x);
}

static salvo_status iterate(struct solver *solver, const struct inversion *inversion) {
  struct convergence convergence = convergence_start("inverse");
  salvo_matrix *x = inversion->x, *error = NULL;
  TRY(solver_matrix(solver, SALVO_GENERAL, &error));
  for (;;) {
    TRY(solver_multiply(solver, -1 / inversion->scale, inversion->a, x, 0, error));
    TRY(affine(1, error, 1, error));
    TRY(solver_judge(solver, &convergence, error, x));
    if (convergence.is_done) return affine(1 / inversion->scale, x, 0, x);
    const bool is_stuck = convergence.residual >= SETTLED &&
                          ldexp(inversion->resolution, (int)convergence.iteration) > 10;
    if ((convergence.has_diverged || is_stuck) && solver->options.use_guess)
      return FAIL(SALVO_ERROR_NOT_CONVERGED,
                  "the guess is too far from the inverse of \"%s\", or there is none",
                  inversion->a->name);
    if (convergence.has_diverged || is_stuck)
      return FAIL(SALVO_ERROR_SINGULAR,
                  "matrix \"%s\" is singular, as far as rounding and the filter %g can tell",
                  inversion->a->name, solver->options.eps);
    convergence.bound = convergence.residual * convergence.residual;
    TRY(solver_multiply(solver, 1, x, error, 1, x));
  }
}

static salvo_status invert(struct solver *solver, struct inversion *inversion,
                           const salvo_matrix *guess) {
  salvo_status status =
      guess ? start_from_guess(solver, inversion, guess) : start_from_identity(solver, inversion);
  if (status == SALVO_SUCCESS) status = iterate(solver, inversion);
  if (status != SALVO_ERROR_SINGULAR) return status;
  solver->result.lowest = 0;
  TRY(start_from_adjoint(solver, inversion));
  return iterate(solver, inversion);
}

static salvo_status solve(struct solver *solver, const salvo_matrix *a, salvo_matrix *inverse) {
  struct inversion inversion = {.a = a,
                                .resolution = fmax(SMALLEST_SINGULAR_VALUE, solver->options.eps)};
  if (inverse->symmetry != SALVO_GENERAL) TRY(solver_hermitian(solver, a, &inversion.a));
  TRY(solver_matrix(solver, SALVO_GENERAL, &inversion.x));
  if (solver->dimension > 0)
    TRY(invert(solver, &inversion, solver->options.use_guess ? inverse : NULL));
  TRY(solver_draft(solver, inversion.x, inverse, &inversion.x));
  matrix_swap(inverse, inversion.x);
  return SALVO_SUCCESS;
}

salvo_status salvo_inverse(const salvo_matrix *a, salvo_matrix *inverse,
                           const salvo_solver_options *options, salvo_solver_result *result) {
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(inverse);
  const struct call call = {
      __func__, {matrix_argument("which matrix A is", a), matrix_argument("the result", inverse)}};
  struct solver solver;
  const salvo_status status = solver_open(
      &solver, TIMER_INVERSE, call, (const salvo_matrix *[]){a, inverse}, 1, 1, options, result);
  return solver_close(&solver, status == SALVO_SUCCESS ? solve(&solver, a, inverse) : status,
                      result);
}
