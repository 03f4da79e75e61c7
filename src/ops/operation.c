#include "ops/operation.h"

#include "device/life_cycle.h"
#include "matrix/unchecked.h"

struct operation operation_open(enum timer timer, const salvo_matrix *first,
                                const salvo_matrix *second, const salvo_matrix *third) {
  salvo_context *context = first->context;
  context_enter(context, timer);
  return (struct operation){.context = context,
                            .matrices = {first, second, third},
                            .scope = scope_open(&context->host, LABEL_WORK),
                            .scratch = {.device = &context->device}};
}

static salvo_status bring_all(struct operation *operation, struct device *device) {
  for (int i = 0; i < MOST_MATRICES; i++)
    if (operation->matrices[i]) TRY(storage_bring(matrix_storage(operation->matrices[i]), device));
  return SALVO_SUCCESS;
}

salvo_status operation_leave_device(struct operation *operation) {
  operation->device = NULL;
  scratch_clear(&operation->scratch);
  return bring_all(operation, NULL);
}

salvo_status check_target(const salvo_matrix *operand, const salvo_matrix *target) {
  if (target->context != operand->context)
    return FAIL(SALVO_ERROR_ARGUMENT, "matrices \"%s\" and \"%s\" belong to different contexts",
                operand->name, target->name);
  return matrix_check_assembled(target);
}

salvo_status operation_settle(struct operation *operation, enum preference preference) {
  salvo_context *context = operation->context;
  const salvo_matrix *first = operation->matrices[0];
  for (int i = 0; i < MOST_MATRICES; i++)
    if (operation->matrices[i]) TRY(check_target(first, operation->matrices[i]));
  if (preference == NEEDS_NO_VALUES) return SALVO_SUCCESS;
  residence_hold(context, operation->matrices, MOST_MATRICES);
  bool wants_device = preference == PREFERS_DEVICE;
  for (int i = 0; preference == FOLLOWS_VALUES && i < MOST_MATRICES; i++)
    wants_device |= operation->matrices[i] && operation->matrices[i]->storage.values.device;
  context_note_multiplication(context, context->statistics.multiplies);
  if (wants_device && device_is_usable(&context->device)) {
    operation->device = &context->device;
    if (gpu_begin(context_resources(context), first->type) == SALVO_SUCCESS &&
        device_is_usable(operation->device) &&
        bring_all(operation, operation->device) == SALVO_SUCCESS)
      return SALVO_SUCCESS;
  }
  return operation_leave_device(operation);
}

salvo_status operation_begin(struct operation *operation, salvo_status status,
                             enum preference preference) {
  struct comm *comm = &operation->context->comm;
  if (status == SALVO_SUCCESS) status = operation_settle(operation, preference);
  const struct call *call = operation->call;
  operation->call = NULL; /* it need not outlive this */
  const bool reads = preference != NEEDS_NO_VALUES && !operation->takes_any_diagonal;
  TRY(keeping_failure(
      begin_reading(comm, status, call, operation->matrices, reads ? MOST_MATRICES : 0), status));
  return context_review_feeding_mpi(operation->context);
}

salvo_status begin_composite(const struct call *call, const salvo_matrix *first,
                             const salvo_matrix *second, salvo_status status) {
  struct operation operation = {
      .context = first->context, .matrices = {first, second}, .call = call};
  return operation_begin(&operation, status, NEEDS_NO_VALUES);
}

static salvo_status measure_here(struct operation *operation, enum measure measure,
                                 struct reduction_result *result) {
  const struct sparse x = matrix_sparse(operation->matrices[0]);
  const struct storage *y = measure == MEASURE_DOT ? &operation->matrices[1]->storage : NULL;
  const struct workspace workspace = operation_workspace(operation);
  if (operation->device) {
    const salvo_status status = gpu_engine.measure(measure, &x, y, workspace, result);
    if (status != SALVO_ERROR_MEMORY) return status;
    TRY(operation_leave_device(operation));
  }
  return cpu_engine.measure(measure, &x, y, workspace, result);
}

salvo_status operation_measure(struct operation *operation, enum measure measure,
                               struct reduction_result *result) {
  return comm_agree(&operation->context->comm, measure_here(operation, measure, result));
}

salvo_status operation_finish(struct operation *operation, salvo_matrix *result) {
  salvo_context *context = operation->context;
  if (!context->any_rank_has_device) return SALVO_SUCCESS;
  if (context->defers_waits && !acc_has_failed(context->device.acc)) return SALVO_SUCCESS;
  const salvo_status status = comm_agree(
      &context->comm, operation->device ? device_wait(operation->device) : SALVO_SUCCESS);
  if (result && status != SALVO_SUCCESS) result->lost = true;
  return status;
}

salvo_status operation_close(struct operation *operation, salvo_status status) {
  scratch_clear(&operation->scratch);
  device_end(&operation->context->device);
  scope_close(&operation->scope);
  context_note_multiplication(operation->context, 0);
  context_leave(operation->context);
  return status;
}

salvo_status check_conformity(salvo_op op, const salvo_matrix *from, const salvo_matrix *to) {
  static const char *const words[2][AXES] = {{"operand's rows", "operand's columns"},
                                             {"result's rows", "result's columns"}};
  TRY(op_check(op));
  if (from->type != to->type)
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" is %s, but \"%s\" is %s", from->name,
                type_name(from->type), to->name, type_name(to->type));
  for (int which = 0; which < AXES; which++) {
    const int source = op & SALVO_OP_TRANSPOSE ? 1 - which : which;
    if (axes_match(&from->distribution->axis[source], words[0][source],
                   &to->distribution->axis[which], words[1][which]) != SALVO_SUCCESS)
      return FAIL(SALVO_ERROR_ARGUMENT, "matrices \"%s\" and \"%s\": %s", from->name, to->name,
                  salvo_error_message());
  }
  return SALVO_SUCCESS;
}

salvo_status check_square(const salvo_matrix *matrix) {
  const struct axis *axis = matrix->distribution->axis;
  if (axes_match(&axis[ROWS], "rows", &axis[COLS], "columns") != SALVO_SUCCESS)
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" must be square, block by block: %s",
                matrix->name, salvo_error_message());
  return SALVO_SUCCESS;
}

salvo_status check_array(const void *array, int64_t elements, const char *name) {
  return array || elements == 0 ? SALVO_SUCCESS : FAIL(SALVO_ERROR_ARGUMENT, "`%s` is NULL", name);
}
