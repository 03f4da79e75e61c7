/* Hotelling's iteration X <- X + X (I - A X), which squares the error I - A X. */
#include "solvers/attempts.h"
#include "solvers/convergence.h"
#include "solvers/hermitian.h"
#include "solvers/lanczos.h"
#include "solvers/placement.h"
#include "solvers/precise_residual.h"

#include <math.h>

/* Relative to the largest, a smaller singular value drowns in rounding. */
#define SMALLEST_SINGULAR_VALUE 1e-14

struct inversion {
  struct solver *solver;
  const salvo_matrix *a, *guess; /* the guess may be NULL */
  double scale; /* X approaches the inverse of A / scale, so that the filter is relative */
  salvo_matrix *x, *error;
  /* X / scale, with the symmetry that the caller wants. */
  salvo_matrix *inverse;
};

static salvo_status find_error(const struct inversion *i) {
  TRY(solver_multiply(i->solver, -1 / i->scale, i->a, i->x, 0, i->error));
  return affine(1, i->error, 1, i->error);
}

/* X = A^H makes A X positive definite for any regular A, but squares the condition number. */
static salvo_status start_from_adjoint(struct inversion *i, double typical) {
  struct solver *solver = i->solver;
  const int mark = solver->work_count;
  salvo_matrix *square = NULL;
  struct spectrum spectrum;
  TRY(salvo_matrix_transpose(SALVO_OP_CONJUGATE_TRANSPOSE, i->a, i->x));
  TRY(affine(1 / typical, i->x, 0, i->x));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &square));
  TRY(solver_multiply(solver, 1 / typical, i->a, i->x, 0, square));
  TRY(lanczos_enclose(solver, square, &spectrum));
  TRY(affine(-1 / spectrum.upper_bound, square, 1, i->error));
  solver_unwind(solver, mark);
  solver->result.lowest = 0;
  i->scale = solver->result.highest = typical * sqrt(spectrum.upper_bound);
  return affine(typical / i->scale, i->x, 0, i->x);
}

/* For a matrix that seems positive definite. */
static salvo_status start_from_identity(struct inversion *i, bool *has_started) {
  struct solver *solver = i->solver;
  struct spectrum spectrum = {0};
  if (is_hermitian(i->a)) TRY(lanczos_enclose(solver, i->a, &spectrum));
  *has_started = spectrum.lowest > 0;
  if (!*has_started) return SALVO_SUCCESS;
  solver->result.lowest = spectrum.lower_bound;
  i->scale = solver->result.highest = spectrum.upper_bound;
  const double factor = 2 / (1 + fmax(spectrum.lowest / i->scale, 0.1));
  TRY(identity_like(i->a, factor, i->x));
  return affine(-factor / i->scale, i->a, 1, i->error);
}

/* Takes the multiple of the guess that brings A X nearest to I, or a smaller one if that would
 * diverge. */
static salvo_status start_from_guess(struct inversion *i, double typical, bool *has_started) {
  struct solver *solver = i->solver;
  double size = 0, squares = 0, largest = 0;
  salvo_scalar trace = {0, 0};
  TRY(salvo_matrix_norm(i->guess, SALVO_NORM_FROBENIUS, &size));
  *has_started = isnormal(size / sqrt(solver->dimension));
  if (!*has_started) return SALVO_SUCCESS;
  /* The inverse of a matrix of size 1 is at least of size 1, and at most the condition number. A
   * guess outside that range would meet the filter at the wrong size. */
  const double octaves = log2(size / sqrt(solver->dimension)) + log2(typical);
  const bool is_plausible = octaves > -1 && octaves < -log2(SMALLEST_SINGULAR_VALUE);
  i->scale = typical;
  TRY(affine(is_plausible ? typical : sqrt(solver->dimension) / size, i->guess, 0, i->x));
  TRY(solver_multiply(solver, 1 / typical, i->a, i->x, 0, i->error));
  TRY(salvo_matrix_trace(i->error, &trace));
  TRY(real_dot(i->error, i->error, &squares));
  *has_started = hypot(trace.re, trace.im) > SMALLEST_SINGULAR_VALUE * sqrt(squares);
  if (!*has_started) return SALVO_SUCCESS;
  salvo_scalar factor = {trace.re / squares, -trace.im / squares};
  if (solver->dimension - hypot(trace.re, trace.im) * hypot(factor.re, factor.im) > 0.5)
    TRY(matrix_spectral_norm(solver, i->error, &largest));
  const double excess = fmax(largest * hypot(factor.re, factor.im) / 1.25, 1);
  factor = (salvo_scalar){factor.re / excess, factor.im / excess};
  TRY(salvo_matrix_scale(i->x, factor));
  TRY(salvo_matrix_scale(i->error, factor));
  return affine(-1, i->error, 1, i->error);
}

/* From the X and the error at hand. `resolution` is that of the eigenvalues of A X. */
static salvo_status iterate(const struct inversion *i, double resolution,
                            struct convergence *convergence) {
  *convergence = (struct convergence){.stage = "inverse"};
  for (;;) {
    TRY(convergence_judge(i->solver, convergence, i->error, i->x));
    if (convergence->is_done || convergence->has_diverged ||
        (!is_settled(convergence) && ldexp(resolution, (int)convergence->iteration) > 10))
      return SALVO_SUCCESS;
    expect_squaring(convergence, 1, convergence->now);
    TRY(solver_multiply(i->solver, 1, i->x, i->error, 1, i->x));
    TRY(find_error(i));
  }
}

/* Tries one start after another. */
static salvo_status converge(struct inversion *i) {
  struct solver *solver = i->solver;
  const double resolution = fmax(SMALLEST_SINGULAR_VALUE, solver->filter);
  struct convergence convergence = {0};
  double typical = 0;
  bool has_started = false;
  TRY(solver_typical_size(solver, i->a, &typical));
  if (typical == 0) return FAIL(SALVO_ERROR_SINGULAR, "matrix \"%s\" is all zeros", i->a->name);
  if (i->guess) TRY(start_from_guess(i, typical, &has_started));
  if (has_started) TRY(iterate(i, resolution, &convergence));
  if (convergence.is_done) return SALVO_SUCCESS;
  TRY(start_from_identity(i, &has_started));
  if (has_started) TRY(iterate(i, resolution, &convergence));
  if (!has_started || convergence.has_diverged) {
    TRY(start_from_adjoint(i, typical));
    TRY(iterate(i, resolution * resolution, &convergence));
  }
  if (convergence.is_done) return SALVO_SUCCESS;
  if (convergence.has_diverged) solver_widen(solver);
  solver_tighten(solver, 0);
  return FAIL(SALVO_ERROR_SINGULAR,
              "matrix \"%s\" is singular: it has a singular value below about %g times its largest",
              i->a->name, SMALLEST_SINGULAR_VALUE);
}

/* Makes the inverse that would be returned, and measures its residual. */
static salvo_status measure(const struct inversion *i, double *residual) {
  struct solver *solver = i->solver;
  const int mark = solver->work_count;
  const salvo_matrix *a = NULL, *a_adjoint = NULL, *x = NULL, *x_adjoint = NULL;
  struct norms norms;
  TRY(is_hermitian(i->inverse) ? salvo_matrix_symmetrize(SALVO_HERMITIAN, i->x, i->inverse)
                               : salvo_matrix_copy(i->x, i->inverse));
  TRY(affine(1 / i->scale, i->inverse, 0, i->inverse));
  TRY(solver_expand_both(solver, i->a, &a, &a_adjoint));
  TRY(solver_expand_both(solver, i->inverse, &x, &x_adjoint));
  const struct expression error = {.terms = {{1, {a, x}}, {-1, {NULL}}}},
                          adjoint = {.terms = {{1, {x_adjoint, a_adjoint}}, {-1, {NULL}}}};
  TRY(residual_measure(solver, &error, &adjoint, i->error, &norms));
  if (2 * norms.spectral < SETTLED) TRY(check_asymmetry_effect(solver, i->a, NULL, x, 1));
  solver_unwind(solver, mark);
  solver->result.residual = norms.frobenius;
  solver->result.error_bound = *residual = 2 * norms.spectral;
  return SALVO_SUCCESS;
}

/* A small A X - I leaves X A - I up to the condition number larger, and the Hermitian part of X has
 * both. Steps with a precise residual make X itself precise, and so Hermitian. */
static salvo_status refine(struct inversion *i) {
  enum { STEPS = 3 };
  /* A power of two scales A without rounding it. */
  const double scale = exp2(round(log2(i->scale)));
  TRY(affine(scale / i->scale, i->x, 0, i->x));
  TRY(affine(1 / scale, i->a, 0, i->inverse));
  i->scale = scale;
  for (int step = 0; step < STEPS; step++) {
    TRY(precise_residual(i->solver, i->inverse, i->x, i->error));
    TRY(solver_multiply(i->solver, 1, i->x, i->error, 1, i->x));
  }
  return SALVO_SUCCESS;
}

static salvo_status attempt(void *state) {
  struct inversion *i = state;
  struct solver *solver = i->solver;
  const double allowed =
      fmin(fmax(1000 * solver->options.eps, 2 * solver->options.tolerance), SETTLED);
  double error = 0;
  TRY(converge(i));
  const double unsymmetrised = solver->result.residual;
  TRY(measure(i, &error));
  if (error > allowed && error > fmax(10 * unsymmetrised, 1e-10) && is_hermitian(i->inverse) &&
      solver_is_tight(solver)) {
    TRY(refine(i));
    TRY(measure(i, &error));
  }
  if (solver_accepts(solver, error, allowed)) return SALVO_SUCCESS;
  /* The iteration corrects its own errors, so the next attempt goes on from here. */
  TRY(affine(1 / i->scale, i->x, 0, i->x));
  i->guess = i->x;
  return FAIL(SALVO_ERROR_SINGULAR,
              "matrix \"%s\" is too nearly singular: rounding leaves its inverse the residual %g",
              i->a->name, solver->result.residual);
}

static salvo_status solve(struct solver *solver, const salvo_matrix *a, salvo_matrix *inverse) {
  struct inversion i = {solver, a, .guess = solver->options.use_guess ? inverse : NULL};
  const bool is_general = inverse->symmetry == SALVO_GENERAL;
  if (solver->dimension == 0) return SALVO_SUCCESS;
  TRY(solver_place_inputs(solver, a, (const salvo_matrix **[]){&i.a, &i.guess}, 2));
  if (!is_general) TRY(solver_hermitian(solver, i.a, &i.a));
  TRY(solver_matrix(solver, SALVO_GENERAL, &i.x));
  TRY(solver_matrix(solver, SALVO_GENERAL, &i.error));
  TRY(solver_matrix(solver, is_general ? SALVO_GENERAL : SALVO_HERMITIAN, &i.inverse));
  TRY(solver_persist(solver, attempt, &i));
  TRY(solver_draft(solver, i.inverse, inverse, &i.inverse));
  matrix_swap(inverse, i.inverse);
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
