/* Trace, dot product and occupancy. Blocks are reduced in parallel, and summed in order. */
#include "ops/sums.h"

#include "base/tuning.h"
#include "ops/update.h"

static salvo_status add_up(struct operation *operation, const struct reduction_result *results,
                           int64_t count, salvo_scalar *sum) {
  TRY(operation_finish(operation, NULL));
  long double re = 0, im = 0;
  for (int64_t i = 0; i < count; i++) re += results[i].first, im += results[i].second;
  double parts[2] = {(double)re, (double)im};
  TRY(comm_reduce_reals(&operation->context->comm, REDUCE_SUM, parts, 2));
  *sum = (salvo_scalar){parts[0], parts[1]};
  return SALVO_SUCCESS;
}

static salvo_status trace_of(struct operation *operation, const salvo_matrix *matrix,
                             salvo_scalar *trace) {
  const struct axis *rows = &matrix->distribution->axis[ROWS];
  struct reduction_result *results =
      SCOPE_ZEROED(&operation->scope, struct reduction_result, rows->local_count);
  TRY(operation_begin(operation, results ? check_square(matrix) : SALVO_ERROR_MEMORY,
                      FOLLOWS_VALUES));
  const struct acc_memory values = dual_memory(&matrix->storage.values, operation->device);
  const struct reduction_queue queue =
      reduction_queue_open(operation->device, matrix->type, REDUCTION_SUM, values, values);
#pragma omp parallel for schedule(static)                                                          \
    num_threads(queue.threads) if (rows->local_count >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows->local_count; row++) {
    const int64_t block = matrix_diagonal_block(matrix, row);
    if (block >= 0)
      reduction_queue_add(
          &queue,
          (struct reduction){.x = matrix->storage.offset[block] * type_bytes(matrix->type),
                             .count = rows->local_size[row],
                             .stride = rows->local_size[row] + 1},
          &results[row]);
  }
  reduction_queue_close(&queue);
  return add_up(operation, results, rows->local_count, trace);
}

salvo_status salvo_matrix_trace(const salvo_matrix *matrix, salvo_scalar *trace) {
  REQUIRE_POINTER(matrix);
  REQUIRE_ON_ALL_RANKS(&matrix->context->comm, trace);
  struct operation operation = operation_open(TIMER_REDUCE, matrix, NULL, NULL);
  operation.call = &(struct call){__func__, {matrix_argument("the matrix", matrix)}};
  return operation_close(&operation, trace_of(&operation, matrix, trace));
}

/* A block off the diagonal also stands for its image, which adds the same or its conjugate. */
static void count_images(const salvo_matrix *matrix, struct reduction_result *results) {
  const bool conjugates = matrix_mirror_form(matrix) & FORM_CONJUGATE;
  for (int64_t row = 0; row < matrix->distribution->axis[ROWS].local_count; row++) {
    const int64_t diagonal = matrix_diagonal_block(matrix, row);
    for (salvo_range blocks = storage_row(&matrix->storage, row); blocks.begin < blocks.end;
         blocks.begin++) {
      struct reduction_result *result = &results[blocks.begin];
      if (blocks.begin != diagonal)
        *result = (struct reduction_result){2 * result->first, conjugates ? 0 : 2 * result->second};
    }
  }
}

/* The two have one distribution and one symmetry. */
static salvo_status dot_of_aligned(struct operation *operation, const salvo_matrix *a,
                                   const salvo_matrix *b, salvo_scalar *dot) {
  const struct storage *x = &a->storage, *y = &b->storage;
  const int64_t element = type_bytes(a->type);
  struct reduction_result *results =
      SCOPE_ZEROED(&operation->scope, struct reduction_result, x->blocks);
  TRY(operation_begin(operation, operation->scope.status, FOLLOWS_VALUES));
  struct device *device = operation->device;
  const struct reduction_queue queue =
      reduction_queue_open(device, a->type, REDUCTION_DOT, dual_memory(&x->values, device),
                           dual_memory(&y->values, device));
#pragma omp parallel for schedule(dynamic, 4)                                                      \
    num_threads(queue.threads) if (x->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < a->distribution->axis[ROWS].local_count; row++) {
    salvo_range others = storage_row(y, row);
    for (salvo_range blocks = storage_row(x, row); blocks.begin < blocks.end; blocks.begin++) {
      while (others.begin < others.end && y->col[others.begin] < x->col[blocks.begin])
        others.begin++;
      if (others.begin < others.end && y->col[others.begin] == x->col[blocks.begin])
        reduction_queue_add(&queue,
                            (struct reduction){x->offset[blocks.begin] * element,
                                               y->offset[others.begin] * element,
                                               (int32_t)storage_block_elements(x, blocks.begin), 1},
                            &results[blocks.begin]);
    }
  }
  reduction_queue_close(&queue);
  if (a->symmetry != SALVO_GENERAL) count_images(a, results);
  return add_up(operation, results, x->blocks, dot);
}

/* Leaves `copy` NULL if the matrix is laid out as wanted. */
static salvo_status lay_out(const salvo_matrix *matrix, const salvo_matrix *model,
                            salvo_symmetry symmetry, salvo_matrix **copy) {
  if (matrix->distribution->fingerprint == model->distribution->fingerprint &&
      matrix_mirror_form(matrix) == mirror_form(symmetry, matrix->type))
    return SALVO_SUCCESS;
  TRY(create_scratch(model, symmetry, copy));
  return salvo_matrix_copy(matrix, *copy);
}

salvo_status salvo_matrix_dot(const salvo_matrix *a, const salvo_matrix *b, salvo_scalar *dot) {
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  REQUIRE_ON_ALL_RANKS(&a->context->comm, dot);
  const struct call call = {
      __func__, {matrix_argument("which matrix A is", a), matrix_argument("which matrix B is", b)}};
  TRY(begin_composite(&call, a, b, check_conformity(SALVO_OP_NONE, a, b)));
  const salvo_symmetry symmetry =
      matrix_mirror_form(a) == matrix_mirror_form(b) ? a->symmetry : SALVO_GENERAL;
  const salvo_matrix *model = b->symmetry == SALVO_GENERAL && a->symmetry != SALVO_GENERAL ? b : a;
  salvo_matrix *a_copy = NULL, *b_copy = NULL;
  salvo_status status = lay_out(a, model, symmetry, &a_copy);
  if (status == SALVO_SUCCESS) status = lay_out(b, model, symmetry, &b_copy);
  if (status == SALVO_SUCCESS) {
    struct operation operation =
        operation_open(TIMER_REDUCE, a_copy ? a_copy : a, b_copy ? b_copy : b, NULL);
    status = operation_close(
        &operation, dot_of_aligned(&operation, operation.matrices[0], operation.matrices[1], dot));
  }
  salvo_matrix_destroy(a_copy);
  salvo_matrix_destroy(b_copy);
  return status;
}

salvo_status matrix_count_blocks(const salvo_matrix *matrix, struct block_count *count) {
  const struct axis *axis = matrix->distribution->axis;
  enum { BLOCKS, ELEMENTS };
  int64_t counts[] = {[BLOCKS] = matrix->storage.blocks, [ELEMENTS] = matrix->storage.elements};
  if (matrix->symmetry != SALVO_GENERAL) {
    counts[BLOCKS] *= 2, counts[ELEMENTS] *= 2;
    for (int64_t row = 0; row < axis[ROWS].local_count; row++) {
      const int64_t diagonal = matrix_diagonal_block(matrix, row);
      if (diagonal >= 0)
        counts[BLOCKS]--, counts[ELEMENTS] -= storage_block_elements(&matrix->storage, diagonal);
    }
  }
  TRY(comm_reduce_integers(&matrix->context->comm, REDUCE_SUM, counts, COUNT_OF(counts)));
  const double places = (double)axis_elements(&axis[ROWS]) * (double)axis_elements(&axis[COLS]);
  *count = (struct block_count){counts[BLOCKS], places > 0 ? (double)counts[ELEMENTS] / places : 0};
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_occupancy(const salvo_matrix *matrix, double *occupancy) {
  REQUIRE_POINTER(matrix);
  REQUIRE_ON_ALL_RANKS(&matrix->context->comm, occupancy);
  struct block_count count;
  const struct call call = {__func__, {matrix_argument("the matrix", matrix)}};
  TRY(begin_composite(&call, matrix, NULL, SALVO_SUCCESS));
  TRY(matrix_count_blocks(matrix, &count));
  *occupancy = count.occupancy;
  return SALVO_SUCCESS;
}
