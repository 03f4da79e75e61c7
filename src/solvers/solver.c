#include "solvers/solver.h"

#include "base/sized.h"
#include "ops/reblock.h"
#include "ops/vector.h"
#include "solvers/placement.h"

#include <assert.h>
#include <math.h>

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
  if (isnan(options->max_occupancy) || options->max_occupancy < 0 || options->max_occupancy > 1)
    return FAIL(SALVO_ERROR_ARGUMENT, "max_occupancy is %g; it must be a fraction from 0 to 1",
                options->max_occupancy);
  TRY(sized_import(&solver->warm_start, sizeof solver->warm_start, options->warm_start,
                   SIZE_THROUGH(salvo_warm_start, fresh_occupancy)));
  solver->filter = options->eps;
  solver->tolerance = options->tolerance;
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
static void bring_to_device(const salvo_matrix *const *inputs, int count) {
  for (int i = 0; i < count; i++)
    if (inputs[i]) salvo_matrix_place((salvo_matrix *)inputs[i], SALVO_MEMORY_DEVICE);
}

static uint64_t guesses_fingerprint(const struct solver *solver) {
  const salvo_warm_start *w = &solver->warm_start;
  const double numbers[] = {w->chemical_potential, w->gap, w->lowest, w->highest, w->tightening,
                            w->fresh_occupancy};
  uint64_t fingerprint = solver->options.warm_start != NULL;
  for (int i = 0; w->calls != 0 && i < COUNT_OF(numbers); i++)
    fingerprint = scalar_fingerprint(fingerprint, salvo_real(numbers[i]));
  return fingerprint;
}

static void list_options(const struct solver *solver, struct call *call) {
  const salvo_solver_options *options = &solver->options;
  struct argument *next = call->arguments;
  while (next->name) next++;
  *next++ = real_argument("the filter threshold", options->eps);
  *next++ = real_argument("the tolerance", options->tolerance);
  *next++ = integer_argument("the most iterations", options->max_iterations);
  *next++ = integer_argument("the method", options->method);
  *next++ = flag_argument("whether to use the guess", options->use_guess);
  *next++ = flag_argument("whether any gap will do", options->any_gap != 0);
  *next++ = real_argument("the largest occupancy", options->max_occupancy);
  *next++ = fingerprint_argument("the warm start", guesses_fingerprint(solver));
  *next = matrix_argument("the inverse factor", solver->warm_start.inverse_factor);
}

salvo_status solver_open(struct solver *solver, enum timer timer, struct call call,
                         const salvo_matrix *const *matrices, int inputs, int results,
                         const salvo_solver_options *options, const salvo_solver_result *result) {
  const salvo_matrix *model = matrices[0];
  *solver = (struct solver){.context = model->context,
                            .model = model,
                            .last_report = timer_now(),
                            .dimension = (double)axis_elements(&model->distribution->axis[ROWS])};
  context_enter(model->context, timer);
  salvo_status status = take_options(solver, options, result);
  if (status == SALVO_SUCCESS) status = check_matrices(matrices, inputs, results);
  if (status == SALVO_SUCCESS) status = vector_check_length(model);
  list_options(solver, &call);
  TRY(begin_composite(&call, model, NULL, status));
  bring_to_device(matrices, inputs);
  solver->context->defers_waits =
      solver->context->comm.size == 1 && device_is_usable(&solver->context->device);
  return SALVO_SUCCESS;
}

salvo_status solver_close(struct solver *solver, salvo_status status, salvo_solver_result *result) {
  const size_t first_size = SIZE_THROUGH(salvo_solver_result, basis_error);
  struct device *device = &solver->context->device;
  if (solver->context->defers_waits && device_is_usable(device) && status == SALVO_SUCCESS)
    status = device_wait(device);
  solver->context->defers_waits = false;
  solver_unwind(solver, 0);
  salvo_matrix_destroy(solver->own_model);
  solver->result.eps = solver->filter;
  context_leave(solver->context);
  if (result) sized_export(result, first_size, &solver->result, sizeof solver->result);
  return status;
}

salvo_status solver_matrix_like(struct solver *solver, const salvo_matrix *model,
                                salvo_symmetry symmetry, salvo_matrix **matrix) {
  assert(solver->work_count < MOST_WORK_MATRICES);
  TRY(create_scratch(model, symmetry, matrix));
  solver->work[solver->work_count++] = *matrix;
  return SALVO_SUCCESS;
}

salvo_status solver_matrix(struct solver *solver, salvo_symmetry symmetry, salvo_matrix **matrix) {
  return solver_matrix_like(solver, solver->model, symmetry, matrix);
}

void solver_unwind(struct solver *solver, int mark) {
  while (solver->work_count > mark) salvo_matrix_destroy(solver->work[--solver->work_count]);
}

salvo_status solver_expand(struct solver *solver, salvo_op op, const salvo_matrix *matrix,
                           const salvo_matrix **expanded) {
  salvo_matrix *copy = NULL;
  *expanded = matrix;
  if (!matrix || applier_takes(op, matrix)) return SALVO_SUCCESS;
  TRY(solver_matrix_like(solver, matrix, SALVO_GENERAL, &copy));
  *expanded = copy;
  return salvo_matrix_transpose(op, matrix, copy);
}

salvo_status solver_expand_both(struct solver *solver, const salvo_matrix *matrix,
                                const salvo_matrix **plain, const salvo_matrix **adjoint) {
  TRY(solver_expand(solver, SALVO_OP_NONE, matrix, plain));
  *adjoint = *plain;
  return is_hermitian(matrix)
             ? SALVO_SUCCESS
             : solver_expand(solver, SALVO_OP_CONJUGATE_TRANSPOSE, matrix, adjoint);
}

salvo_status solver_draft(struct solver *solver, salvo_matrix *work, const salvo_matrix *result,
                          salvo_matrix **draft) {
  *draft = work;
  if (work->distribution == result->distribution &&
      matrix_mirror_form(work) == matrix_mirror_form(result)) {
    work->symmetry = result->symmetry;
    return SALVO_SUCCESS;
  }
  TRY(solver_matrix_like(solver, result, result->symmetry, draft));
  const bool is_joined =
      work->distribution->axis[ROWS].count != result->distribution->axis[ROWS].count;
  if (!is_joined) return salvo_matrix_copy(work, *draft);
  TRY(reblock(work, *draft));
  return salvo_matrix_filter(*draft, 0);
}

static salvo_status check_fill_in(const struct solver *solver, const salvo_matrix *product) {
  const double limit = solver->options.max_occupancy;
  struct block_count count;
  if (limit == 0) return SALVO_SUCCESS;
  TRY(matrix_count_blocks(product, &count));
  if (count.occupancy <= limit) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_FILL_IN,
              "a product has filled in to the occupancy %.3g with the filter %g; the limit is %g",
              count.occupancy, solver->filter, limit);
}

salvo_status solver_multiply_at(struct solver *solver, double filter, double alpha,
                                const salvo_matrix *a, const salvo_matrix *b, double beta,
                                salvo_matrix *c) {
  const salvo_multiply_options options = {.size = sizeof options, .eps = filter};
  TRY(solver_review_placement(solver, a, b));
  TRY(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(alpha), a, b, salvo_real(beta), c,
                     &options, NULL));
  return check_fill_in(solver, c);
}

salvo_status affine(double factor, const salvo_matrix *from, double shift, salvo_matrix *to) {
  if (from != to) TRY(salvo_matrix_add(salvo_real(factor), from, salvo_real(0), to));
  if (from == to && factor != 1) TRY(salvo_matrix_scale(to, salvo_real(factor)));
  return shift != 0 ? salvo_matrix_add_to_diagonal(to, salvo_real(shift)) : SALVO_SUCCESS;
}

salvo_status solver_typical_size(const struct solver *solver, const salvo_matrix *matrix,
                                 double *size) {
  TRY(salvo_matrix_norm(matrix, SALVO_NORM_FROBENIUS, size));
  if (!isfinite(*size)) return fail_as_not_finite(matrix);
  if (*size > 0) *size /= sqrt(solver->dimension);
  return SALVO_SUCCESS;
}

salvo_status solver_check_iterations(const struct solver *solver, const char *stage,
                                     int64_t iterations, double residual) {
  if (iterations < solver_most_iterations(solver)) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_NOT_CONVERGED,
              "%s has not converged in %" PRId64 " iterations; its residual is %g", stage,
              iterations, residual);
}

salvo_status solver_report(struct solver *solver, const char *stage, int64_t iteration,
                           double residual, const salvo_matrix *iterate) {
  TRY(matrix_count_blocks(iterate, &solver->iterate));
  solver->result.iterations = iteration;
  solver->result.residual = residual;
  int cancel = 0;
  const salvo_progress progress = {sizeof progress,
                                   stage,
                                   iteration,
                                   residual,
                                   solver->iterate.occupancy,
                                   timer_now() - solver->last_report,
                                   &cancel};
  const bool defers_waits = solver->context->defers_waits;
  solver->context->defers_waits = false; /* the caller's own calls must report their failures */
  if (solver->options.on_progress) solver->options.on_progress(&progress, solver->options.user);
  solver->context->defers_waits = defers_waits;
  solver->last_report = timer_now();
  return comm_agree(&solver->context->comm,
                    cancel ? FAIL(SALVO_ERROR_CANCELLED,
                                  "the progress callback has cancelled %s in iteration %" PRId64,
                                  stage, iteration)
                           : poller_ask(&solver->context->poller));
}
