#include "ops/vector.h"

#include "device/transfer.h"

static int64_t vector_length(const salvo_matrix *matrix) {
  const struct axis *axis = matrix->distribution->axis;
  return max64(axis_elements(&axis[ROWS]), axis_elements(&axis[COLS]));
}

salvo_status vector_check_length(const salvo_matrix *matrix) {
  const int64_t length = vector_length(matrix);
  if (length > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "a vector for \"%s\" would have %" PRId64 " elements; the limit is %d",
                matrix->name, length, INT32_MAX);
  return SALVO_SUCCESS;
}

/* Takes all memory, with the vectors where the matrix is. */
static salvo_status reserve(struct applier *applier) {
  struct operation *operation = applier->operation;
  salvo_context *context = operation->context;
  const salvo_matrix *matrix = operation->matrices[0];
  const struct axis *axis = matrix->distribution->axis;
  for (int i = 0; i < applier->vector_count; i++) {
    struct dual_buffer *vector = &applier->vectors[i];
    const int64_t bytes =
        vector->bytes > 0 ? vector->bytes : vector_length(matrix) * type_bytes(matrix->type);
    TRY(vector->host || vector->device
            ? dual_bring(vector, operation->device)
            : dual_create(vector, &context->host, operation->device, LABEL_VECTORS, bytes, 1));
  }
  /* The GPU engine also takes a matrix that did not fit, so that free memory changes no result. */
  applier->engine = operation_engine(operation);
  if (!operation->device) TRY(context_choose_engine(context, matrix->type, &applier->engine));
  applier->matvec = (struct matvec){.resources = context_resources(context),
                                    .a = matrix_sparse(matrix),
                                    .length = axis_elements(&axis[ROWS]),
                                    .place = operation->device};
  return applier->engine->reserve_matvec(&applier->matvec, operation_workspace(operation));
}

static salvo_status prepare(struct applier *applier) {
  struct operation *operation = applier->operation;
  if (reserve(applier) == SALVO_SUCCESS) return SALVO_SUCCESS;
  TRY(operation_leave_device(operation));
  for (int i = 0; i < applier->vector_count; i++) {
    TRY(dual_bring(&applier->vectors[i], NULL));
    dual_keep_only(&applier->vectors[i], NULL);
  }
  residence_hold(operation->context, NULL, 0);
  return reserve(applier);
}

salvo_status applier_begin(struct applier *applier, struct operation *operation,
                           salvo_status status, struct dual_buffer *vectors, int count) {
  *applier = (struct applier){.operation = operation, .vectors = vectors, .vector_count = count};
  TRY(operation_begin(operation, status, PREFERS_DEVICE));
  return comm_agree(&operation->context->comm, prepare(applier));
}

static salvo_status sum_over_ranks(struct operation *operation, struct dual_buffer *y) {
  struct comm *comm = &operation->context->comm;
  const salvo_matrix *matrix = operation->matrices[0];
  const int64_t reals = axis_elements(&matrix->distribution->axis[ROWS]) * type_parts(matrix->type);
  TRY(comm_agree(comm, dual_bring(y, NULL)));
  TRY(type_is_double(matrix->type) ? comm_reduce_reals(comm, REDUCE_SUM, y->host, reals)
                                   : comm_sum_floats(comm, y->host, reals));
  if (operation->device)
    device_upload(operation->device, LABEL_VECTORS, region_memory(y->device), y->host, y->bytes);
  return SALVO_SUCCESS;
}

salvo_status applier_run(struct applier *applier, const struct dual_buffer *x,
                         struct dual_buffer *y) {
  struct operation *operation = applier->operation;
  struct device *place = operation->device;
  dual_keep_only(y, place);
  applier->engine->matvec(&applier->matvec, dual_memory(x, place), dual_memory(y, place));
  return operation->context->comm.size > 1 ? sum_over_ranks(operation, y) : SALVO_SUCCESS;
}

enum { X, Y, VECTORS };

static salvo_status multiply(struct operation *operation, struct dual_buffer *vectors,
                             salvo_scalar alpha, const void *x, salvo_scalar beta, void *y) {
  salvo_context *context = operation->context;
  const salvo_matrix *matrix = operation->matrices[0];
  const salvo_type type = matrix->type;
  const int64_t rows = axis_elements(&matrix->distribution->axis[ROWS]),
                cols = axis_elements(&matrix->distribution->axis[COLS]);
  salvo_status status = check_array(x, cols, "x");
  if (status == SALVO_SUCCESS) status = check_array(y, rows, "y");
  if (status == SALVO_SUCCESS) status = scalar_round(type, "alpha", &alpha);
  if (status == SALVO_SUCCESS) status = scalar_round(type, "beta", &beta);
  if (status == SALVO_SUCCESS)
    status = dual_create(&vectors[X], &context->host, NULL, LABEL_VECTORS, cols, type_bytes(type));
  if (status == SALVO_SUCCESS) copy_bytes(vectors[X].host, x, vectors[X].bytes);
  struct applier applier;
  TRY(applier_begin(&applier, operation, status, vectors, VECTORS));
  TRY(applier_run(&applier, &vectors[X], &vectors[Y]));
  TRY(comm_agree(&context->comm, dual_bring(&vectors[Y], NULL)));
  const bool adds = !scalar_equals(beta, 0);
  if (adds) axpy_array(NULL, type, host_memory_at(y), host_memory_at(y), rows, AXPY_SET, beta);
  axpy_array(NULL, type, host_memory_at(y), dual_memory(&vectors[Y], NULL), rows,
             adds ? AXPY_ADD : AXPY_SET, alpha);
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_multiply_vector(salvo_op op, salvo_scalar alpha, const salvo_matrix *a,
                                          const void *x, salvo_scalar beta, void *y) {
  REQUIRE_POINTER(a);
  const struct call call = {__func__,
                            {matrix_argument("the matrix", a), integer_argument("op", op),
                             scalar_argument("alpha", alpha), scalar_argument("beta", beta)}};
  TRY(begin_composite(&call, a, NULL, op_check(op)));
  TRY(vector_check_length(a));
  salvo_matrix *expanded = NULL;
  if (!applier_takes(op, a)) TRY(create_expanded(op, a, &expanded));
  struct operation operation = operation_open(TIMER_VECTOR, expanded ? expanded : a, NULL, NULL);
  struct dual_buffer vectors[VECTORS] = {{0}};
  const salvo_status status = multiply(&operation, vectors, alpha, x, beta, y);
  for (int i = 0; i < VECTORS; i++) dual_release(&vectors[i]);
  salvo_matrix_destroy(expanded);
  return operation_close(&operation, status);
}
