#include "ops/vector.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "device/check.h"
#include "device/steps.h"

static struct batch_operands batch_operands(const struct applier *applier) {
  const salvo_matrix *matrix = applier->operation->matrices[0];
  const bool streams = !applier->operation->device;
  return (struct batch_operands){.type = matrix->type,
                                 .family = device_family(applier->engine, matrix->type),
                                 .large_edge = INT64_MAX,
                                 .largest_k = matrix->distribution->axis[COLS].largest,
                                 .streams_c = streams,
                                 .streams_panels = streams};
}

static int64_t vector_length(const salvo_matrix *matrix) {
  const struct axis *axis = matrix->distribution->axis;
  return max64(axis_elements(&axis[ROWS]), axis_elements(&axis[COLS]));
}

static salvo_status bring_vectors(struct applier *applier) {
  struct operation *operation = applier->operation;
  const salvo_matrix *matrix = operation->matrices[0];
  const struct axis *axis = matrix->distribution->axis;
  const int64_t length = vector_length(matrix);
  for (struct dual_buffer *vector = applier->vectors;
       vector < applier->vectors + applier->vector_count; vector++)
    TRY(vector->host || vector->device
            ? dual_bring(vector, operation->context, operation->device)
            : dual_create(vector, operation->context, operation->device, LABEL_VECTORS, length,
                          type_bytes(matrix->type)));
  if (!applier->engine) return SALVO_SUCCESS;
  const struct batch_operands operands = batch_operands(applier);
  TRY(device_begin(applier->engine, matrix->type, threads_wanted()));
  return staging_ensure(applier->engine, threads_wanted(),
                        batch_slot_bytes(&operands, axis[ROWS].largest, 1));
}

salvo_status vector_check_length(const salvo_matrix *matrix) {
  const int64_t length = vector_length(matrix);
  if (length > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "a vector for \"%s\" would have %" PRId64 " elements; the limit is %d",
                matrix->name, length, INT32_MAX);
  return SALVO_SUCCESS;
}

static salvo_status prepare(struct applier *applier) {
  struct operation *operation = applier->operation;
  salvo_context *context = operation->context;
  const salvo_matrix *matrix = operation->matrices[0];
  const struct axis *axis = matrix->distribution->axis;
  int64_t longest_row = 0;
  for (int64_t row = 0; matrix->storage.blocks > 0 && row < axis[ROWS].local_count; row++) {
    const salvo_range blocks = storage_row(&matrix->storage, row);
    longest_row = max64(longest_row, blocks.end - blocks.begin);
    const int64_t elements =
        matrix->storage.offset[blocks.end] - matrix->storage.offset[blocks.begin];
    if (elements > INT32_MAX)
      return FAIL(SALVO_ERROR_TOO_LARGE,
                  "a block row of \"%s\" has %" PRId64
                  " elements on one rank; a product with a vector takes up to %d",
                  matrix->name, elements, INT32_MAX);
  }
  applier->engine = device_is_usable(&context->device) ? &context->device : NULL;
  if (bring_vectors(applier) != SALVO_SUCCESS) {
    TRY(operation_leave_device(operation));
    for (int i = 0; i < applier->vector_count; i++) {
      TRY(dual_bring(&applier->vectors[i], context, NULL));
      dual_keep_only(&applier->vectors[i], context, NULL);
    }
    residence_hold(context, NULL, 0);
    TRY(bring_vectors(applier));
  }
  applier->threads = applier->engine ? applier->engine->staging.channels_used : threads_wanted();
  applier->stride = round_up(longest_row + STACK_LOOKAHEAD, CACHE_LINE);
  applier->products =
      SCOPE_ZEROED(&operation->scope, struct product, applier->threads * applier->stride);
  applier->batches = SCOPE_ZEROED(&operation->scope, struct batch, applier->threads);
  TRY(operation->scope.status);
  for (int i = 0; applier->engine && i < applier->threads; i++)
    TRY(batch_init(&applier->batches[i], applier->engine, i, &operation->scope));
  return SALVO_SUCCESS;
}

salvo_status applier_begin(struct applier *applier, struct operation *operation,
                           salvo_status status, struct dual_buffer *vectors, int count) {
  *applier = (struct applier){.operation = operation, .vectors = vectors, .vector_count = count};
  TRY(operation_begin(operation, status, PREFERS_DEVICE));
  return comm_agree(&operation->context->comm, prepare(applier));
}

/* `memory` has the blocks from that many elements on, then x, then y. */
static void apply_row(const struct applier *applier, int64_t row, int64_t origin,
                      const struct acc_memory memory[3]) {
  const salvo_matrix *matrix = applier->operation->matrices[0];
  const struct storage *storage = &matrix->storage;
  const struct axis *rows = &matrix->distribution->axis[ROWS],
                    *cols = &matrix->distribution->axis[COLS];
  struct product *products = applier->products + thread_number() * applier->stride;
  struct stack_block target = {
      .offset = rows->first[rows->global[row]], .m = rows->local_size[row], .n = 1};
  for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end; blocks.begin++) {
    const int32_t col = cols->global[storage->col[blocks.begin]];
    products[target.count++] = (struct product){
        {(uint32_t)(storage->offset[blocks.begin] - origin), (uint32_t)cols->first[col]},
        (uint32_t)cols->size[col]};
    target.depth += (uint32_t)cols->size[col];
  }
  const struct stack stack = {&target, target.count > 0, products, false};
  const struct cpu_operands operands = {.type = matrix->type,
                                        .panel = {host_address(memory[0], 0), memory[1].handle},
                                        .c = memory[2].handle};
  int64_t flop[KERNEL_CHOICES] = {0};
  if (applier->engine)
    batch_add(&applier->batches[thread_number()], &stack);
  else
    cpu_run_stack(&applier->operation->context->cpu, &operands, &stack, flop);
}

static void apply_rows(const struct applier *applier, salvo_range rows, const struct dual_buffer *x,
                       const struct dual_buffer *y) {
  const salvo_matrix *matrix = applier->operation->matrices[0];
  const struct storage *storage = &matrix->storage;
  const struct device *place = applier->operation->device;
  const int64_t origin = storage->offset[storage->row_start[rows.begin]];
  const struct acc_memory memory[] = {
      acc_at(dual_memory(&storage->values, place), origin * type_bytes(matrix->type)),
      dual_memory(x, place), dual_memory(y, place)};
#pragma omp parallel num_threads(applier->threads) if (storage->values.bytes >= PARALLEL_BYTES)
  {
    struct batch *batch = &applier->batches[thread_number()];
    if (applier->engine) {
      batch->operands = batch_operands(applier);
      memcpy(batch->operands.panel, memory, sizeof batch->operands.panel);
      batch->operands.c = memory[2];
    }
#pragma omp for schedule(dynamic, 4) nowait
    for (int64_t row = rows.begin; row < rows.end; row++) apply_row(applier, row, origin, memory);
    if (applier->engine) batch_finish(batch);
  }
}

static salvo_status sum_over_ranks(struct applier *applier, struct dual_buffer *y) {
  struct operation *operation = applier->operation;
  struct comm *comm = &operation->context->comm;
  const salvo_matrix *matrix = operation->matrices[0];
  const int64_t reals = axis_elements(&matrix->distribution->axis[ROWS]) * type_parts(matrix->type);
  salvo_status status = dual_bring(y, operation->context, NULL);
  if (status == SALVO_SUCCESS && applier->engine) status = device_wait(applier->engine);
  TRY(comm_agree(comm, status));
  TRY(type_is_double(matrix->type) ? comm_reduce_reals(comm, REDUCE_SUM, y->host, reals)
                                   : comm_sum_floats(comm, y->host, reals));
  if (operation->device)
    device_upload(operation->device, LABEL_VECTORS, region_memory(y->device), y->host, y->bytes);
  return SALVO_SUCCESS;
}

salvo_status applier_run(struct applier *applier, const struct dual_buffer *x,
                         struct dual_buffer *y) {
  struct operation *operation = applier->operation;
  const salvo_matrix *matrix = operation->matrices[0];
  const struct storage *storage = &matrix->storage;
  const struct axis *rows = &matrix->distribution->axis[ROWS];
  dual_keep_only(y, operation->context, operation->device);
  const struct acc_memory sums = dual_memory(y, operation->device);
  axpy_array(operation->device, matrix->type, sums, sums, axis_elements(rows), AXPY_FILL,
             salvo_real(0));
  if (applier->engine)
    device_start_step(applier->engine);
  else
    cpu_begin(&operation->context->cpu, rows->largest, 1);
  /* In runs of rows that a stack's 32-bit offsets can reach. */
  for (salvo_range run = {0, 0}; storage->blocks > 0 && run.end < rows->local_count;
       run.begin = run.end) {
    const int64_t origin = storage->offset[storage->row_start[run.begin]];
    while (run.end < rows->local_count &&
           storage->offset[storage->row_start[run.end + 1]] - origin <= UINT32_MAX)
      run.end++;
    apply_rows(applier, run, x, y);
  }
  if (applier->engine) {
    device_stop_step(applier->engine, 0);
    device_follow_step(applier->engine, 0);
  } else {
    cpu_end(&operation->context->cpu);
  }
  if (operation->context->comm.size > 1) return sum_over_ranks(applier, y);
  return applier->engine && !operation->device ? device_wait(applier->engine) : SALVO_SUCCESS;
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
    status = dual_create(&vectors[X], context, NULL, LABEL_VECTORS, cols, type_bytes(type));
  if (status == SALVO_SUCCESS) copy_bytes(vectors[X].host, x, vectors[X].bytes);
  struct applier applier;
  TRY(applier_begin(&applier, operation, status, vectors, VECTORS));
  TRY(applier_run(&applier, &vectors[X], &vectors[Y]));
  TRY(comm_agree(&context->comm, dual_bring(&vectors[Y], context, NULL)));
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
  if (op != SALVO_OP_NONE || a->symmetry != SALVO_GENERAL) TRY(create_expanded(op, a, &expanded));
  struct operation operation = operation_open(TIMER_VECTOR, expanded ? expanded : a, NULL, NULL);
  struct dual_buffer vectors[VECTORS] = {{0}};
  const salvo_status status = multiply(&operation, vectors, alpha, x, beta, y);
  for (int i = 0; i < VECTORS; i++) dual_release(&vectors[i], operation.context);
  salvo_matrix_destroy(expanded);
  return operation_close(&operation, status);
}
