#include "solvers/residual.h"

#include "solvers/lanczos.h"

#include <math.h>

/* On R^H R. Among a million singular values, this finds one that is 1.5 times all others. */
enum { NORM_STEPS = 5 };

/* On a Hermitian R. Among a million eigenvalues, this finds one that is twice all others. */
enum { DEVIATION_STEPS = 8 };

/* Beyond these, a finer filter is the cheaper way to a precise trace. */
enum { MOST_TRACE_PROBES = 8 };

/* The scatter of fewer than TRUSTED_PROBES may be small by chance. */
enum { FEWEST_PROBES = 4, TRUSTED_PROBES = 10, MOST_PROBES = 32 };
#define STANDARD_ERROR_ALLOWED 0.1 /* of the sum of squares */

salvo_status expression_norm(const struct expression *expression, const struct expression *adjoint,
                             double *norm) {
  const struct lanczos l = {.first = expression, .second = adjoint, .most_steps = NORM_STEPS};
  struct spectrum spectrum;
  TRY(lanczos_estimate(l, SEED_NORM, &spectrum));
  *norm = sqrt(fmax(fabs(spectrum.lowest), fabs(spectrum.highest)));
  return SALVO_SUCCESS;
}

salvo_status matrix_spectral_norm(struct solver *solver, const salvo_matrix *matrix, double *norm) {
  const int mark = solver->work_count;
  const salvo_matrix *plain = NULL, *adjoint = NULL;
  TRY(solver_expand_both(solver, matrix, &plain, &adjoint));
  const struct expression first = expression_of(plain), second = expression_of(adjoint);
  TRY(expression_norm(&first, &second, norm));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

/* A probe's variance is at most twice the square of the Frobenius norm. */
static salvo_status probe_trace(struct vectors *v, const struct expression *expression, double n,
                                double wanted, struct deviation *d) {
  const double of_one = d->trace_error = 2 * M_SQRT2 * d->frobenius;
  for (int probes = 2; probes <= MOST_TRACE_PROBES && d->trace_error > wanted; probes++) {
    double along = 0;
    TRY(vectors_draw(v, expression_model(expression), SEED_PROBES + probes));
    TRY(vectors_apply(v, expression, 0, 1));
    TRY(vectors_reduce(v, REDUCTION_DOT, 0, 1, &along));
    d->trace += (n * along - d->trace) / probes;
    d->trace_error = of_one / sqrt(probes);
  }
  return SALVO_SUCCESS;
}

static salvo_status find_deviation(struct lanczos *l, double n, struct deviation *deviation) {
  TRY(lanczos_open(l, SEED_NORM));
  TRY(lanczos_advance(l, l->most_steps));
  const struct spectrum spectrum = lanczos_solve(l);
  const double along = l->projection.diagonal[0], across = l->projection.beside[0];
  *deviation = (struct deviation){.spectral = fmax(-spectrum.lowest, spectrum.highest),
                                  .frobenius = sqrt(n) * hypot(along, across),
                                  .trace = n * along};
  return SALVO_SUCCESS;
}

salvo_status deviation_measure(const struct solver *solver, const struct expression *expression,
                               double trace_error, struct deviation *deviation) {
  struct vectors vectors = {0};
  struct lanczos l = {.first = expression, .most_steps = DEVIATION_STEPS};
  TRY(lanczos_close(&l, find_deviation(&l, solver->dimension, deviation)));
  return vectors_close(
      &vectors, probe_trace(&vectors, expression, solver->dimension, trace_error, deviation));
}

salvo_status series_deviation(struct solver *solver, const salvo_matrix *x,
                              const struct series *series, const salvo_matrix *y,
                              double trace_error, struct deviation *deviation) {
  const int mark = solver->work_count;
  TRY(solver_expand(solver, SALVO_OP_NONE, x, &x));
  TRY(solver_expand(solver, SALVO_OP_NONE, y, &y));
  const struct expression difference = {.terms = {{1, {x}}}, .series = series, .argument = y};
  TRY(deviation_measure(solver, &difference, trace_error, deviation));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}

static salvo_status squares_of_image(struct vectors *v, const struct expression *expression,
                                     double *squares) {
  TRY(vectors_apply(v, expression, 0, 1));
  return vectors_reduce(v, REDUCTION_DOT, 1, 1, squares);
}

/* Running means of two samples, and sums of products of their deviations. */
struct samples {
  int count;
  double x, y, xx, xy, yy;
};

static void add_sample(struct samples *s, double x, double y) {
  const double dx = x - s->x, dy = y - s->y;
  s->count++;
  s->x += dx / s->count;
  s->y += dy / s->count;
  s->xx += dx * (x - s->x);
  s->xy += dx * (y - s->y);
  s->yy += dy * (y - s->y);
}

/* For a random unit vector v, the mean of n |R v|^2 is R's sum of squares. The computed residual,
 * whose sum is `known`, serves as a control variate. The estimate is then exact where the filter
 * has dropped nothing. */
static salvo_status estimate_squares(const struct solver *solver, struct vectors *v,
                                     const struct expression *residual,
                                     const salvo_matrix *computed, double known,
                                     struct norms *norms) {
  const struct expression control = expression_of(computed);
  double squares = 0;
  for (struct samples s = {0}; s.count < MOST_PROBES;) {
    double x = 0, y = 0;
    TRY(vectors_draw(v, computed, SEED_PROBES + s.count));
    TRY(squares_of_image(v, &control, &x));
    TRY(squares_of_image(v, residual, &y));
    add_sample(&s, solver->dimension * x, solver->dimension * y);
    if (s.count < FEWEST_PROBES) continue;
    /* Samples that differ only by rounding give no slope. */
    const double slope = s.xx > 1e-12 * s.x * s.x ? s.xy / s.xx : 0;
    squares = fmax(s.y - slope * (s.x - known), 0);
    /* A probe's variance is at most twice the product of the two norms' squares. */
    const double variance = s.count < TRUSTED_PROBES
                                ? 2 * norms->spectral * norms->spectral * squares
                                : fmax(s.yy - slope * s.xy, 0) / (s.count - 2);
    if (sqrt(variance / s.count) <= STANDARD_ERROR_ALLOWED * squares) break;
  }
  norms->frobenius = fmax(sqrt(squares), norms->spectral);
  return SALVO_SUCCESS;
}

salvo_status residual_measure(struct solver *solver, const struct expression *residual,
                              const struct expression *adjoint, const salvo_matrix *computed,
                              struct norms *norms) {
  const int mark = solver->work_count;
  struct vectors vectors = {0};
  double known = 0;
  TRY(expression_norm(residual, adjoint, &norms->spectral));
  TRY(real_dot(computed, computed, &known));
  TRY(solver_expand(solver, SALVO_OP_NONE, computed, &computed));
  TRY(vectors_close(&vectors,
                    estimate_squares(solver, &vectors, residual, computed, known, norms)));
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}
