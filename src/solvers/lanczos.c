/* The plain three-term recurrence. It loses orthogonality only as eigenvalues converge, which does
 * the extreme ones no harm. */
#include "solvers/lanczos.h"

#include "ops/vector.h"
#include "solvers/tridiagonal.h"

#include <float.h>
#include <math.h>

/* An eigenvalue that the start barely touches shows late, so a small residual is not believed
 * early. */
enum { FEWEST_STEPS = 30, MOST_ENCLOSING_STEPS = 100 };
#define DEFAULT_TOLERANCE 1e-3
#define ENCLOSING_TOLERANCE 1e-2

struct lanczos {
  struct solver *solver;
  struct operation operation;
  struct applier applier;
  double tolerance;
  int64_t most_steps;
  bool reports, has_converged;
  struct tridiagonal projection;
};

salvo_status lanczos_create_start(struct solver *solver) {
  const salvo_type type = solver->model->type;
  const int64_t length = (int64_t)solver->dimension;
  TRY(vector_check_length(solver->model));
  TRY(dual_create(&solver->vectors[0], &solver->context->host, NULL, LABEL_VECTORS, length,
                  type_bytes(type)));
  double *reals = solver->vectors[0].host;
  for (int64_t i = 0; i < length * type_parts(type); i++)
    reals[i] =
        (double)(fingerprint_add(fingerprint_add(fingerprint_add(0, i), 0), 0) >> 11) * 0x1p-52 - 1;
  return SALVO_SUCCESS;
}

static void combine(const struct lanczos *l, struct dual_buffer *to, enum axpy_action action,
                    double factor, const struct dual_buffer *from) {
  struct device *device = l->operation.device;
  dual_keep_only(to, device);
  axpy_array(device, l->solver->model->type, dual_memory(to, device), dual_memory(from, device),
             (int64_t)l->solver->dimension, action, salvo_real(factor));
}

/* The real part of a dot product, or a norm. Rank 0's counts, so that all ranks take the same
 * branches. */
static salvo_status measure(const struct lanczos *l, enum reduction_kind kind,
                            const struct dual_buffer *x, const struct dual_buffer *y,
                            double *value) {
  struct device *device = l->operation.device;
  const struct reduction_queue queue = reduction_queue_open(
      device, l->solver->model->type, kind, dual_memory(x, device), dual_memory(y, device));
  struct reduction_result result = {0, 0};
#pragma omp parallel num_threads(1)
  reduction_queue_add(
      &queue, (struct reduction){.count = (int32_t)l->solver->dimension, .stride = 1}, &result);
  reduction_queue_close(&queue);
  *value = kind == REDUCTION_NORM ? norm_value(result) : result.first;
  return comm_broadcast(&l->operation.context->comm, value, sizeof *value, 0);
}

static salvo_status judge(struct lanczos *l, double beta, struct spectrum *spectrum) {
  const struct eigenpair low = tridiagonal_extreme(&l->projection, 1),
                         high = tridiagonal_extreme(&l->projection, -1);
  const double size = fmax(fabs(low.value), fabs(high.value)), rounding = 64 * DBL_EPSILON * size;
  *spectrum = (struct spectrum){low.value, high.value, low.value - beta * low.last - rounding,
                                high.value + beta * high.last + rounding};
  const double residual =
      beta * fmax(low.last, high.last) / fmax(fmax(high.value - low.value, rounding), DBL_MIN);
  const bool is_exhausted = beta <= rounding || beta < DBL_MIN;
  l->has_converged = is_exhausted || (residual <= l->tolerance &&
                                      l->projection.size >= min64(FEWEST_STEPS, l->most_steps));
  if (!l->reports) return SALVO_SUCCESS;
  l->solver->result.lowest = spectrum->lower_bound;
  l->solver->result.highest = spectrum->upper_bound;
  return solver_report(l->solver, "lanczos", l->projection.size, is_exhausted ? 0 : residual,
                       l->operation.matrices[0]);
}

static salvo_status iterate(struct lanczos *l, struct spectrum *spectrum) {
  struct dual_buffer *start = l->solver->vectors, *now = start + 1, *before = start + 2,
                     *next = start + 3;
  struct tridiagonal *t = &l->projection;
  double alpha = 0, beta = 0;
  TRY(applier_begin(&l->applier, &l->operation, SALVO_SUCCESS, start, LANCZOS_VECTORS));
  TRY(measure(l, REDUCTION_NORM, start, start, &beta));
  for (const struct dual_buffer *unscaled = start; !l->has_converged && t->size < l->most_steps;
       unscaled = next) {
    struct dual_buffer *oldest = before;
    before = now;
    now = oldest;
    combine(l, now, AXPY_SET, beta > 0 ? 1 / beta : 0, unscaled);
    TRY(applier_run(&l->applier, now, next));
    if (t->size > 0) combine(l, next, AXPY_ADD, -beta, before);
    TRY(measure(l, REDUCTION_DOT, now, next, &alpha));
    combine(l, next, AXPY_ADD, -alpha, now);
    TRY(measure(l, REDUCTION_NORM, next, next, &beta));
    TRY(operation_finish(&l->operation, NULL));
    if (!isfinite(alpha) || !isfinite(beta))
      return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" holds a NaN or an infinity",
                  l->operation.matrices[0]->name);
    t->diagonal[t->size] = alpha;
    t->beside[t->size++] = beta;
    TRY(judge(l, beta, spectrum));
  }
  return SALVO_SUCCESS;
}

static salvo_status run(struct lanczos *l, const salvo_matrix *matrix, struct spectrum *spectrum) {
  salvo_matrix *expanded = NULL;
  *spectrum = (struct spectrum){0};
  if (matrix->symmetry != SALVO_GENERAL) TRY(create_expanded(SALVO_OP_NONE, matrix, &expanded));
  l->operation = operation_open(TIMER_VECTOR, expanded ? expanded : matrix, NULL, NULL);
  const salvo_status status = iterate(l, spectrum);
  salvo_matrix_destroy(expanded);
  return operation_close(&l->operation, status);
}

salvo_status lanczos_enclose(struct solver *solver, const salvo_matrix *matrix,
                             struct spectrum *spectrum) {
  struct lanczos l = {
      .solver = solver, .tolerance = ENCLOSING_TOLERANCE, .most_steps = MOST_ENCLOSING_STEPS};
  salvo_status status = SALVO_SUCCESS;
  TIMED(&solver->context->timers, TIMER_LANCZOS, status = run(&l, matrix, spectrum));
  const double margin = ENCLOSING_TOLERANCE * (spectrum->highest - spectrum->lowest);
  spectrum->lower_bound -= margin;
  spectrum->upper_bound += margin;
  return status;
}

salvo_status lanczos_radius(struct solver *solver, const salvo_matrix *matrix, double *radius) {
  struct spectrum spectrum;
  TRY(lanczos_enclose(solver, matrix, &spectrum));
  *radius = fmax(-spectrum.lower_bound, spectrum.upper_bound);
  return SALVO_SUCCESS;
}

static salvo_status find_bounds(struct solver *solver, const salvo_matrix *a) {
  const salvo_solver_options *options = &solver->options;
  struct lanczos l = {.solver = solver,
                      .tolerance = options->tolerance > 0 ? options->tolerance : DEFAULT_TOLERANCE,
                      .most_steps = min64(options->max_iterations, LARGEST_TRIDIAGONAL),
                      .reports = true};
  struct spectrum spectrum;
  TRY(solver_hermitian(solver, a, &a));
  TRY(run(&l, a, &spectrum));
  if (l.has_converged) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_NOT_CONVERGED,
              "lanczos has not converged in %d iterations; its residual is %g", l.projection.size,
              solver->result.residual);
}

salvo_status salvo_spectral_bounds(const salvo_matrix *a, const salvo_solver_options *options,
                                   salvo_solver_result *result) {
  REQUIRE_POINTER(a);
  const struct call call = {__func__, {matrix_argument("which matrix A is", a)}};
  struct solver solver;
  const salvo_status status = solver_open(&solver, TIMER_LANCZOS, call, &a, 1, 0, options, result);
  return solver_close(&solver, status == SALVO_SUCCESS ? find_bounds(&solver, a) : status, result);
}
