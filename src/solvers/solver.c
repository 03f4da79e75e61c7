#include "solvers/solver.h"

#include "base/sized.h"
#include "ops/sums.h"
#include "solvers/lanczos.h"

#include <float.h>
#include <math.h>

enum { DEFAULT_MAX_ITERATIONS = 200 };

/* An input may be this far from Hermitian, relative to its norm, beyond the filter's noise. */
#define ASYMMETRY_ALLOWED 1e-6

static salvo_status take_options(struct solver *solver, const salvo_solver_options *theirs,
                                 const salvo_solver_result *result) {
  salvo_solver_options *options = &solver->options;
  TRY(sized_import(options, sizeof *options, theirs,
                   SIZE_THROUGH(salvo_solver_options, use_guess)));
  TRY(threshold_check(options->eps));
  if (!isfinite(options->tolerance) || options->tolerance < 0 || options->tolerance >= SETTLED)
    return FAIL(SALVO_ERROR_ARGUMENT, "the tolerance is %g; it must be 0 or more, and below %g",
                options->tolerance, SETTLED);
  if (options->max_iterations < 0)
    return FAIL(SALVO_ERROR_ARGUMENT, "the most iterations are %" PRId64 ", which is negative",
                options->max_iterations);
  if ((unsigned)options->method > SALVO_METHOD_SIGN)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_method", (int)options->method);
  if (options->max_iterations == 0) options->max_iterations = DEFAULT_MAX_ITERATIONS;
  return result ? sized_check(result, SIZE_THROUGH(salvo_solver_result, basis_error))
                : SALVO_SUCCESS;
}

static salvo_status check_matrices(const salvo_matrix *const *matrices, int inputs, int results) {
  if (!type_is_double(matrices[0]->type))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "matrix \"%s\" is %s, but the solvers work in double precision", matrices[0]->name,
                type_name(matrices[0]->type));
  TRY(check_square(matrices[0]));
  for (int i = 0; i < inputs + results; i++) {
    if (!matrices[i]) continue;
    TRY(check_target(matrices[0], matrices[i]));
    TRY(check_conformity(SALVO_OP_NONE, matrices[0], matrices[i]));
    if (i >= inputs)
      TRY(symmetry_check_result(matrices[i], mirror_form(SALVO_HERMITIAN, matrices[i]->type)));
  }
  return SALVO_SUCCESS;
}

/* What does not fit is brought when it is needed, so a failure here is none. */
static void bring_to_device(struct solver *solver, const salvo_matrix *const *inputs, int count) {
  struct device *device = &solver->context->device;
  for (int i = 0; i < count; i++)
    if (inputs[i]) salvo_matrix_place((salvo_matrix *)inputs[i], SALVO_MEMORY_DEVICE);
  if (device_is_usable(device)) dual_bring(&solver->vectors[0], device);
}

static void list_options(const salvo_solver_options *options, struct call *call) {
  struct argument *next = call->arguments;
  while (next->name) next++;
  *next++ = real_argument("the filter threshold", options->eps);
  *next++ = real_argument("the tolerance", options->tolerance);
  *next++ = integer_argument("the most iterations", options->max_iterations);
  *next++ = integer_argument("the method", options->method);
  *next = flag_argument("whether to use the guess", options->use_guess);
}

salvo_status solver_open(struct solver *solver, enum timer timer, struct call call,
                         const salvo_matrix *const *matrices, int inputs, int results,
                         const salvo_solver_options *options, const salvo_solver_result *result) {
  const salvo_matrix *model = matrices[0];
  *solver = (struct solver){.context = model->context,
                            .model = model,
                            .last_report = timer_now(),
                            .dimension = (double)axis_elements(&model->distribution->axis[ROWS])};
  timer_start(&model->context->timers, timer);
  salvo_status status = take_options(solver, options, result);
  if (status == SALVO_SUCCESS) status = check_matrices(matrices, inputs, results);
  if (status == SALVO_SUCCESS) status = lanczos_create_start(solver);
  list_options(&solver->options, &call);
  TRY(begin_composite(&call, model, NULL, status));
  bring_to_device(solver, matrices, inputs);
  return SALVO_SUCCESS;
}

salvo_status solver_close(struct solver *solver, salvo_status status, salvo_solver_result *result) {
  const size_t first_size = SIZE_THROUGH(salvo_solver_result, basis_error);
  solver_unwind(solver, 0);
  for (int i = 0; i < LANCZOS_VECTORS; i++) dual_release(&solver->vectors[i]);
  timer_stop(&solver->context->timers);
  if (result) sized_export(result, first_size, &solver->result, sizeof solver->result);
  return status;
}

static salvo_status add_work(struct solver *solver, const salvo_matrix *model,
                             salvo_symmetry symmetry, salvo_matrix **matrix) {
  TRY(create_scratch(model, symmetry, matrix));
  solver->work[solver->work_count++] = *matrix;
  return SALVO_SUCCESS;
}

salvo_status solver_matrix(struct solver *solver, salvo_symmetry symmetry, salvo_matrix **matrix) {
  return add_work(solver, solver->model, symmetry, matrix);
}

void solver_unwind(struct solver *solver, int mark) {
  while (solver->work_count > mark) salvo_matrix_destroy(solver->work[--solver->work_count]);
}

salvo_status solver_hermitian(struct solver *solver, const salvo_matrix *input,
                              const salvo_matrix **matrix) {
  *matrix = input;
  if (matrix_mirror_form(input) == mirror_form(SALVO_HERMITIAN, input->type)) return SALVO_SUCCESS;
  salvo_matrix *part = NULL, *rest = NULL;
  double size = 0, asymmetry = 0;
  struct block_count count;
  TRY(add_work(solver, input, SALVO_HERMITIAN, &part));
  TRY(add_work(solver, input, SALVO_ANTIHERMITIAN, &rest));
  TRY(salvo_matrix_symmetrize(SALVO_ANTIHERMITIAN, input, rest));
  TRY(salvo_matrix_norm(rest, SALVO_NORM_FROBENIUS, &asymmetry));
  solver_unwind(solver, solver->work_count - 1);
  TRY(salvo_matrix_symmetrize(SALVO_HERMITIAN, input, part));
  TRY(salvo_matrix_norm(part, SALVO_NORM_FROBENIUS, &size));
  TRY(matrix_count_blocks(part, &count));
  if (asymmetry > ASYMMETRY_ALLOWED * size + 2 * solver->options.eps * sqrt((double)count.blocks))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "matrix \"%s\" is not %s: the norm of that part is %g, and of the rest %g",
                input->name, type_is_complex(input->type) ? "Hermitian" : "symmetric", size,
                asymmetry);
  *matrix = part;
  return SALVO_SUCCESS;
}

salvo_status solver_draft(struct solver *solver, salvo_matrix *work, const salvo_matrix *result,
                          salvo_matrix **draft) {
  *draft = work;
  if (work->distribution == result->distribution &&
      matrix_mirror_form(work) == matrix_mirror_form(result)) {
    work->symmetry = result->symmetry;
    return SALVO_SUCCESS;
  }
  TRY(add_work(solver, result, result->symmetry, draft));
  const bool is_folded = work->symmetry == SALVO_GENERAL && result->symmetry != SALVO_GENERAL;
  return is_folded ? salvo_matrix_symmetrize(SALVO_HERMITIAN, work, *draft)
                   : salvo_matrix_copy(work, *draft);
}

salvo_status solver_multiply(const struct solver *solver, double alpha, const salvo_matrix *a,
                             const salvo_matrix *b, double beta, salvo_matrix *c) {
  const salvo_multiply_options options = {.size = sizeof options, .eps = solver->options.eps};
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(alpha), a, b, salvo_real(beta), c,
                        &options, NULL);
}

salvo_status affine(double factor, const salvo_matrix *from, double shift, salvo_matrix *to) {
  if (from != to) TRY(salvo_matrix_add(salvo_real(factor), from, salvo_real(0), to));
  if (from == to && factor != 1) TRY(salvo_matrix_scale(to, salvo_real(factor)));
  return shift != 0 ? salvo_matrix_add_to_diagonal(to, salvo_real(shift)) : SALVO_SUCCESS;
}

salvo_status solver_report(struct solver *solver, const char *stage, int64_t iteration,
                           double residual, const salvo_matrix *iterate) {
  struct block_count count;
  TRY(matrix_count_blocks(iterate, &count));
  solver->noise = solver->options.eps * sqrt((double)count.blocks);
  solver->result.iterations = iteration;
  solver->result.residual = residual;
  const salvo_progress progress = {sizeof progress, stage,
                                   iteration,       residual,
                                   count.occupancy, timer_now() - solver->last_report};
  if (solver->options.on_progress) solver->options.on_progress(&progress, solver->options.user);
  solver->last_report = timer_now();
  return SALVO_SUCCESS;
}

struct convergence convergence_start(const char *stage) {
  return (struct convergence){
      .stage = stage, .residual = (double)INFINITY, .bound = (double)INFINITY};
}

/* A residual of twice its exact bound is at least half noise, which further steps do not remove. In
 * a very large matrix the noise alone can exceed SETTLED, and the bounds then say nothing; such an
 * iteration ends when it stalls near the noise with no large eigenvalue left in the error. */
salvo_status solver_judge(struct solver *solver, struct convergence *c, const salvo_matrix *error,
                          const salvo_matrix *iterate) {
  enum { NOISE_FACTOR = 10, DIVERGENCE_FACTOR = 10 };
  const salvo_solver_options *options = &solver->options;
  if (c->iteration == options->max_iterations)
    return FAIL(SALVO_ERROR_NOT_CONVERGED,
                "%s has not converged in %" PRId64 " iterations; its residual is %g", c->stage,
                c->iteration, c->residual);
  c->previous = c->residual;
  TRY(salvo_matrix_norm(error, SALVO_NORM_FROBENIUS, &c->residual));
  TRY(solver_report(solver, c->stage, ++c->iteration, c->residual, iterate));
  c->has_diverged = !islessequal(c->residual, DIVERGENCE_FACTOR * sqrt(solver->dimension));
  c->is_done = false;
  if (c->has_diverged) return SALVO_SUCCESS;
  double radius = SETTLED;
  if (c->residual < SETTLED)
    c->is_done = c->residual <= fmax(options->tolerance, fmax(options->eps, DBL_EPSILON)) ||
                 c->residual > 2 * c->bound;
  else if (c->residual <= NOISE_FACTOR * solver->noise && c->residual > c->previous / 2)
    TRY(lanczos_radius(solver, error, &radius));
  c->is_done |= radius < SETTLED;
  c->bound = (double)INFINITY;
  return SALVO_SUCCESS;
}
