/* The ladder turns the energies into Y, and the occupations are a Chebyshev series in Y. The traces
 * of Y's polynomials give the trace of any such series. So mu and the entropy are found with
 * numbers alone, and only the last series is evaluated as a matrix. */
#include "solvers/density/fermi.h"

#include "solvers/attempts.h"
#include "solvers/density/ladder.h"
#include "solvers/density/polynomial.h"
#include "solvers/residual.h"

#include <float.h>
#include <math.h>

/* Rounding leaves about this much in a series' tail. */
#define FINEST_TOLERANCE 1e-13

/* For the count's sake, the series may be this much more precise. The window allows no more. */
#define FINEST_FOR_COUNT 0.01

struct quadrature {
  struct nodes nodes;
  double energies[NODES], weights[NODES];
};

typedef double function(double energy);

static double occupation(double energy) {
  return (1 - tanh(energy / 2)) / 2;
}

static double susceptibility(double energy) {
  return occupation(energy) * occupation(-energy);
}

static double entropy(double energy) {
  const double small = exp(-fabs(energy));
  return log1p(small) + fabs(energy) * small / (1 + small);
}

double fermi_tolerance(const struct solver *solver) {
  return fmin(fmax(fmax(solver->filter, solver->tolerance), FINEST_TOLERANCE), 1e-3);
}

/* At an energy x far from mu, the entropy is about x exp(-x), and ln x stays below 4. */
double fermi_saturation(const struct solver *solver) {
  return 4 - log(fermi_tolerance(solver));
}

static double trace_of(const struct quadrature *q, function *f, double shift) {
  double trace = 0;
  for (int i = 0; i < NODES; i++) trace += q->weights[i] * f(q->energies[i] - shift);
  return trace;
}

static void fit(const struct quadrature *q, function *f, double shift, double tolerance,
                struct series *series) {
  double values[NODES];
  for (int i = 0; i < NODES; i++) values[i] = f(q->energies[i] - shift);
  series_fit(&q->nodes, values, tolerance, series);
}

/* Returns the degree that the entropy needs too. */
static int fit_occupations(const struct quadrature *q, double shift, double tolerance,
                           struct series *series) {
  fit(q, entropy, shift, tolerance, series);
  const int degree = series->degree;
  fit(q, occupation, shift, tolerance, series);
  return degree > series->degree ? degree : series->degree;
}

/* An error in the count moves mu, and the states near mu share it. */
static double sharing_states(const struct quadrature *q, double shift) {
  return fmax(4 * trace_of(q, susceptibility, shift), 1);
}

/* The count's error from cutting the series off may be this large, and so may the error in
 * measuring the count. Each then takes a fifth of the error that is allowed. */
static double miscount_allowed(const struct solver *solver, const struct quadrature *q,
                               double shift) {
  return solver_error_allowed(solver) / 5 * sharing_states(q, shift);
}

/* In a gap, the count hardly depends on mu, and may be right to within `noise` without crossing. */
static void find_shift(const struct quadrature *q, double noise, struct expansion *e) {
  enum { HALVINGS = 50 };
  double below = -LARGEST_SHIFT, above = LARGEST_SHIFT;
  const double excess = trace_of(q, occupation, 0) - e->occupied;
  const double far_excess = trace_of(q, occupation, excess > 0 ? below : above) - e->occupied;
  e->shift = 0;
  if ((excess > 0) == (far_excess > 0)) {
    e->miss = fabs(excess) <= noise ? 0 : excess > 0 ? -1 : 1;
    return;
  }
  for (int i = 0; i < HALVINGS; i++) {
    *(trace_of(q, occupation, e->shift) > e->occupied ? &above : &below) = e->shift;
    e->shift = (below + above) / 2;
  }
}

/* The degree depends a little on mu and on the states near it, and those on the moments. A series
 * that is still short of its aim at twice the first degree has only a slow tail left. */
static salvo_status find_series(struct solver *solver, struct quadrature *q, salvo_matrix *y,
                                struct polynomials *p, struct expansion *e, struct series *series) {
  const double n = solver->dimension, tolerance = fermi_tolerance(solver);
  int degree = fit_occupations(q, 0, tolerance, series);
  const int most = (int)min64(2 * (int64_t)degree, MOST_DEGREE);
  TRY(polynomials_open(solver, y, degree, p));
  do {
    TRY(polynomials_extend(p, *series, (int)min64(degree, most)));
    nodes_weigh(&q->nodes, p->moments, p->degree, q->weights);
    if (e->occupied == ANY_NUMBER) break;
    find_shift(q, n * tolerance, e);
    const double for_count =
        fmax(miscount_allowed(solver, q, e->shift) / n, FINEST_FOR_COUNT * tolerance);
    degree =
        fit_occupations(q, e->shift, fmax(fmin(tolerance, for_count), FINEST_TOLERANCE), series);
  } while (!e->miss && min64(degree, most) > p->degree);
  series->degree = p->degree;
  return SALVO_SUCCESS;
}

/* The Fermi function's slope at a state is f (1 - f). That is at most 1/4, and at most its sum over
 * the states. A small slope s keeps all states -ln s from mu, and across such a gap an error in the
 * energies counts over the gap's width. With the count given, mu may follow the energies, which
 * adds the slope once more. */
static double sensitivity(double sum_of_slopes, bool has_mu) {
  const double slope = fmin(sum_of_slopes, 0.25), gap = -2 * log(slope);
  return fmin(slope + 1 / gap, 0.25) + (has_mu ? 0 : slope);
}

/* Sets the expansion's errors. Lanczos finds norms from below, so each counts twice. */
static salvo_status measure(struct solver *solver, const struct quadrature *q,
                            const struct series *series, const salvo_matrix *y, double folding,
                            double drift, struct expansion *e) {
  const bool has_mu = e->occupied == ANY_NUMBER;
  const double truncation = series_tail(series) + folding;
  struct deviation deviation;
  double trace = 0;
  TRY(series_deviation(solver, e->x, series, y,
                       has_mu || solver_is_tight(solver) ? ANY_TRACE
                                                         : miscount_allowed(solver, q, e->shift),
                       &deviation));
  TRY(real_trace(e->x, &trace));
  const double count = trace_of(q, occupation, e->shift);
  const double miscount = fabs(trace - deviation.trace - count) + deviation.trace_error +
                          solver->dimension * truncation;
  e->residual = deviation.frobenius;
  e->sensitivity =
      sensitivity(fabs(trace_of(q, susceptibility, e->shift)) + miscount + DBL_MIN, has_mu);
  e->error = 2 * deviation.spectral + truncation + 2 * drift * e->sensitivity;
  if (!has_mu) e->error += (miscount + fabs(count - e->occupied)) / sharing_states(q, e->shift);
  return SALVO_SUCCESS;
}

static salvo_status expand(struct solver *solver, struct expansion *e) {
  const double window = LARGEST_SHIFT + fermi_saturation(solver);
  const struct ladder ladder = ladder_plan(e->lowest, e->highest, window);
  struct quadrature q;
  struct polynomials polynomials;
  struct series series;
  salvo_matrix *y = NULL;
  double drift = 0;
  nodes_init(&q.nodes);
  for (int i = 0; i < NODES; i++) q.energies[i] = ladder_origin(&ladder, node_at(&q.nodes, i));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &y));
  const int mark = solver->work_count;
  TRY(affine(e->scale, e->a, 0, y));
  TRY(ladder_climb(solver, &ladder, y, &drift));
  TRY(find_series(solver, &q, y, &polynomials, e, &series));
  if (e->miss) return SALVO_SUCCESS;
  TRY(polynomials_evaluate(&polynomials, series, e->x));
  solver_unwind(solver, mark);
  e->entropy = fmax(trace_of(&q, entropy, e->shift), 0);
  /* A folded state has the occupation of another energy outside the window. */
  return measure(solver, &q, &series, y, ladder.steps > 0 ? exp(fabs(e->shift) - window) : 0, drift,
                 e);
}

salvo_status fermi_expand(struct solver *solver, struct expansion *e) {
  const int mark = solver->work_count;
  salvo_status status = SALVO_SUCCESS;
  solver->result.iterations = 0;
  TIMED(&solver->context->timers, TIMER_FERMI, status = expand(solver, e));
  solver_unwind(solver, mark);
  return status;
}
