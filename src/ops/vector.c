#include "ops/vector.h"

#include "device/transfer.h"

#include <assert.h>

salvo_status vector_check_length(const salvo_matrix *matrix) {
  const struct axis *axis = matrix->distribution->axis;
  const int64_t length = max64(axis_elements(&axis[ROWS]), axis_elements(&axis[COLS]));
  if (length > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "a vector for \"%s\" would have %" PRId64 " elements; the limit is %d",
                matrix->name, length, INT32_MAX);
  return SALVO_SUCCESS;
}

/* ---- Plans ---- */

/* With a symmetry, a block's image reads x at its rows and adds to y at its columns, so the two
 * vectors have one footprint. */
static salvo_status find_footprints(struct matvec_plan *plan, struct scope *scope) {
  const salvo_matrix *matrix = plan->matrix;
  const struct storage *storage = &matrix->storage;
  const bool has_images = matrix->symmetry != SALVO_GENERAL;
  TRY(storage_bring_index(matrix_storage(matrix)));
  TRY(dual_create(&plan->starts, scope->pool, NULL, LABEL_INDEX, storage->rows + storage->blocks,
                  SIZEOF(int32_t)));
  for (int which = 0; which < AXES; which++) {
    const struct footprint footprint = {matrix->distribution, storage,
                                        has_images      ? TOUCHED_BOTH
                                        : which == ROWS ? TOUCHED_ROWS
                                                        : TOUCHED_COLS,
                                        matrix->distribution->axis[which].size, plan->starts.host};
    if (has_images && which == COLS)
      plan->lines[COLS] = plan->lines[ROWS];
    else
      TRY(footprint_find(footprint, scope, &plan->lines[which]));
    plan->footprints[which] =
        scope_alloc_zeroed(scope, line_set_elements(&plan->lines[which]), type_bytes(matrix->type));
  }
  return scope->status;
}

static salvo_status plan_halos(struct applier *applier) {
  struct scope *scope = &applier->scope;
  struct matvec_plan *plan = applier->plan;
  const salvo_matrix *matrix = plan->matrix;
  if (!plan->older) {
    TRY(homes_create(matrix->distribution, matrix->distribution->axis[ROWS].size, SALVO_SUCCESS,
                     scope, &applier->homes));
    applier->length = line_set_elements(&applier->homes.share);
  }
  for (int which = 0; which < AXES; which++)
    if (which == COLS && matrix->symmetry != SALVO_GENERAL)
      plan->halos[COLS] = plan->halos[ROWS];
    else
      TRY(halo_create(&applier->homes, &plan->lines[which], matrix->type, SALVO_SUCCESS, scope,
                      &plan->halos[which]));
  return SALVO_SUCCESS;
}

/* ---- Changing the matrix ---- */

static salvo_status place_vectors(struct applier *applier) {
  struct device *place = applier_place(applier);
  const int64_t share = applier->length * type_bytes(applier->operation.matrices[0]->type);
  for (int i = 0; i < applier->vector_count; i++) {
    struct dual_buffer *vector = &applier->vectors[i];
    TRY(vector->host || vector->device
            ? dual_bring(vector, place)
            : dual_create(vector, &applier->context->host, place, LABEL_VECTORS,
                          vector->bytes > 0 ? vector->bytes : share, 1));
  }
  return SALVO_SUCCESS;
}

static salvo_status place_plan(struct applier *applier) {
  struct operation *operation = &applier->operation;
  struct matvec_plan *plan = applier->plan;
  TRY(dual_bring(&plan->starts, operation->device));
  applier->matvec.starts = dual_memory(&plan->starts, operation->device);
  applier->matvec.length = line_set_elements(&plan->lines[ROWS]);
  for (int which = 0; operation->device && which < AXES; which++)
    applier->footprints[which] =
        scratch_take(&operation->scratch, line_set_elements(&plan->lines[which]),
                     type_bytes(plan->matrix->type));
  return operation->scratch.status;
}

/* Takes all memory for products where the matrix is. */
static salvo_status reserve(struct applier *applier) {
  struct operation *operation = &applier->operation;
  const salvo_matrix *matrix = operation->matrices[0];
  TRY(place_vectors(applier));
  /* The GPU engine also takes a matrix that did not fit, so that free memory changes no result. */
  applier->engine = operation_engine(operation);
  if (!operation->device)
    TRY(context_choose_engine(applier->context, matrix->type, &applier->engine));
  applier->matvec = (struct matvec){.resources = context_resources(applier->context),
                                    .a = matrix_sparse(matrix),
                                    .length = applier->length,
                                    .place = operation->device};
  if (applier->plan) TRY(place_plan(applier));
  return applier->engine->reserve_matvec(&applier->matvec, operation_workspace(operation));
}

static salvo_status prepare(struct applier *applier) {
  struct operation *operation = &applier->operation;
  if (reserve(applier) == SALVO_SUCCESS) return SALVO_SUCCESS;
  TRY(operation_leave_device(operation));
  for (int i = 0; i < applier->vector_count; i++) {
    TRY(dual_bring(&applier->vectors[i], NULL));
    dual_keep_only(&applier->vectors[i], NULL);
  }
  for (struct matvec_plan *plan = applier->plans; plan; plan = plan->older)
    dual_keep_only(&plan->starts, NULL);
  residence_hold(applier->context, NULL, 0);
  return reserve(applier);
}

static salvo_status add_plan(struct applier *applier, const salvo_matrix *matrix) {
  TRY(applier->failure);
  struct matvec_plan *plan = SCOPE_NEW(&applier->scope, struct matvec_plan, 1);
  TRY(applier->scope.status);
  *plan = (struct matvec_plan){.matrix = matrix, .older = applier->plans};
  applier->plan = applier->plans = plan;
  return find_footprints(plan, &applier->scope);
}

static salvo_status end_operation(struct applier *applier, salvo_status status) {
  if (!applier->has_operation) return status;
  applier->has_operation = false;
  return operation_close(&applier->operation, status);
}

salvo_status applier_select(struct applier *applier, const salvo_matrix *matrix,
                            salvo_status status) {
  struct operation *operation = &applier->operation;
  if (applier->has_operation && operation->matrices[0] == matrix) return SALVO_SUCCESS;
  if (!applier->context) {
    applier->context = matrix->context;
    applier->scope = scope_open(&matrix->context->host, LABEL_VECTORS);
    applier->length = axis_elements(&matrix->distribution->axis[ROWS]);
  }
  /* On several ranks, each product has already waited for the device. */
  const bool may_be_queued = applier->has_operation && !applier_is_distributed(applier);
  TRY(end_operation(applier, may_be_queued ? operation_finish(operation, NULL) : SALVO_SUCCESS));
  *operation = operation_open(TIMER_VECTOR, matrix, NULL, NULL);
  applier->has_operation = true;
  applier->plan = applier->plans;
  while (applier->plan && applier->plan->matrix != matrix) applier->plan = applier->plan->older;
  if (applier->plan) {
    if (applier->failure == SALVO_SUCCESS)
      applier->failure = operation_settle(operation, PREFERS_DEVICE);
    if (applier->failure == SALVO_SUCCESS) applier->failure = prepare(applier);
    return SALVO_SUCCESS;
  }
  if (status == SALVO_SUCCESS && applier_is_distributed(applier))
    status = add_plan(applier, matrix);
  TRY(operation_begin(operation, status, PREFERS_DEVICE));
  if (applier->plan && !applier->shares_nothing) TRY(plan_halos(applier));
  return comm_agree(&applier->context->comm, prepare(applier));
}

salvo_status applier_close(struct applier *applier, salvo_status status) {
  assert(status != SALVO_SUCCESS || applier->failure == SALVO_SUCCESS);
  status = end_operation(applier, status);
  for (int i = 0; i < applier->vector_count; i++) dual_release(&applier->vectors[i]);
  for (struct matvec_plan *plan = applier->plans; plan; plan = plan->older)
    dual_release(&plan->starts);
  scope_close(&applier->scope);
  return status;
}

/* ---- Multiplying ---- */

static void note(struct applier *applier, salvo_status status) {
  if (applier->failure == SALVO_SUCCESS) applier->failure = status;
}

salvo_status applier_multiply_footprints(const struct applier *applier) {
  const struct matvec_plan *plan = applier->plan;
  struct device *device = applier->operation.device;
  if (!device) {
    applier->engine->matvec(&applier->matvec, host_memory_at(plan->footprints[COLS]),
                            host_memory_at(plan->footprints[ROWS]));
    return SALVO_SUCCESS;
  }
  const int64_t element = type_bytes(plan->matrix->type);
  device_upload(device, LABEL_VECTORS, applier->footprints[COLS], plan->footprints[COLS],
                line_set_elements(&plan->lines[COLS]) * element);
  applier->engine->matvec(&applier->matvec, applier->footprints[COLS], applier->footprints[ROWS]);
  device_download(device, LABEL_VECTORS, plan->footprints[ROWS], applier->footprints[ROWS],
                  line_set_elements(&plan->lines[ROWS]) * element);
  return device_wait(device);
}

void applier_run(struct applier *applier, const struct dual_buffer *x, struct dual_buffer *y) {
  const struct matvec_plan *plan = applier->plan;
  if (!plan) {
    struct device *place = applier->operation.device;
    dual_keep_only(y, place);
    applier->engine->matvec(&applier->matvec, dual_memory(x, place), dual_memory(y, place));
    return;
  }
  note(applier, halo_fetch(&plan->halos[COLS], x->host, plan->footprints[COLS]));
  if (applier->failure == SALVO_SUCCESS) applier->failure = applier_multiply_footprints(applier);
  /* What a failure leaves must not raise floating-point exceptions on any rank. */
  if (applier->failure != SALVO_SUCCESS)
    zero_bytes(plan->footprints[ROWS],
               line_set_elements(&plan->lines[ROWS]) * type_bytes(plan->matrix->type));
  note(applier, halo_reduce(&plan->halos[ROWS], REDUCE_SUM, plan->footprints[ROWS], y->host,
                            applier->length));
}
