#include "base/tuning.h"
#include "ops/update.h"

static salvo_status list_diagonal(const salvo_matrix *matrix, struct merge *merge) {
  const salvo_distribution *distribution = matrix->distribution;
  const struct axis *rows = &distribution->axis[ROWS];
  struct ref_list *list = &merge->list;
  TRY(refs_create(&matrix->context->host, rows->local_count, NULL, list));
  list->count = 0;
  for (const int32_t *i = rows->global; i < rows->global + rows->local_count; i++)
    if (distribution_rank(distribution, *i, *i) == matrix->context->comm.rank)
      list->refs[list->count++] = (struct block_ref){.row = *i, .col = *i, .home = HOME_NOWHERE};
  return merge_sort(merge, distribution);
}

/* Collective, on the host. `status` is this rank's own. */
static salvo_status create_missing_blocks(struct operation *operation, salvo_status status,
                                          salvo_matrix *matrix) {
  struct merge merge = {0};
  const struct update keep = {.pattern = PATTERN_UNION, .beta = {1, 0}};
  if (status == SALVO_SUCCESS) status = list_diagonal(matrix, &merge);
  status = update_matrix(operation, status, &merge, keep, matrix);
  merge_release(&merge);
  return status;
}

static salvo_status shift(struct operation *operation, salvo_matrix *matrix, salvo_scalar value) {
  struct sum sum = {
      .target = matrix_sparse(matrix), .beta = {1, 0}, .shifts = true, .shift = value};
  salvo_status status = SALVO_SUCCESS;
  if (sum_on_device(operation, &sum, &status)) return status;
  TRY(create_missing_blocks(operation, status, matrix));
  const struct axis *rows = &matrix->distribution->axis[ROWS];
#pragma omp parallel for schedule(static) if (rows->local_count >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows->local_count; row++) {
    const int64_t block = matrix_diagonal_block(matrix, row);
    if (block < 0) continue;
    const struct axpy axpy = {
        .rows = rows->local_size[row], .cols = rows->local_size[row], .action = AXPY_SHIFT};
    void *values = storage_values(&matrix->storage, block, type_bytes(matrix->type));
    block_axpy(matrix->type, values, values, &axpy, value);
  }
  return SALVO_SUCCESS;
}

static salvo_status check_shift(const salvo_matrix *matrix, salvo_scalar *value) {
  TRY(check_square(matrix));
  TRY(scalar_round(matrix->type, "the value", value));
  return symmetry_check_diagonal(matrix, *value);
}

salvo_status salvo_matrix_add_to_diagonal(salvo_matrix *matrix, salvo_scalar value) {
  REQUIRE_POINTER(matrix);
  struct operation operation = operation_open(TIMER_DIAGONAL, matrix, NULL, NULL);
  operation.call = &(struct call){
      __func__, {matrix_argument("the matrix", matrix), scalar_argument("the value", value)}};
  salvo_status status = operation_begin(&operation, check_shift(matrix, &value), FOLLOWS_VALUES);
  if (status == SALVO_SUCCESS) status = shift(&operation, matrix, value);
  if (status == SALVO_SUCCESS) status = operation_finish(&operation, matrix);
  return operation_close(&operation, status);
}

static int64_t dimension(const salvo_matrix *matrix) {
  return axis_elements(&matrix->distribution->axis[ROWS]);
}

/* One of the vectors is NULL. */
static void copy_diagonal(const salvo_matrix *matrix, const void *from, void *to) {
  const int64_t rows = matrix->distribution->axis[ROWS].local_count;
#pragma omp parallel for schedule(static) if (rows >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++) {
    const int64_t number = matrix_diagonal_block(matrix, row);
    const salvo_block block = number >= 0 ? matrix_block(matrix, row, number) : (salvo_block){0};
    for (int64_t i = 0; i < block.rows; i++) {
      if (from)
        element_set(matrix->type, block.values, i * (block.rows + 1),
                    element_get(matrix->type, from, block.first_row + i));
      else
        element_set(matrix->type, to, block.first_row + i,
                    element_get(matrix->type, block.values, i * (block.rows + 1)));
    }
  }
}

static salvo_status check_vector(const salvo_matrix *matrix, const void *vector, bool is_input) {
  TRY(check_square(matrix));
  TRY(check_array(vector, dimension(matrix), "vector"));
  for (int64_t i = 0; is_input && i < dimension(matrix); i++)
    TRY(symmetry_check_diagonal(matrix, element_get(matrix->type, vector, i)));
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_set_diagonal(salvo_matrix *matrix, const void *vector) {
  REQUIRE_POINTER(matrix);
  struct operation operation = operation_open(TIMER_DIAGONAL, matrix, NULL, NULL);
  operation.call = &(struct call){__func__, {matrix_argument("the matrix", matrix)}};
  salvo_status status = operation_begin(&operation, check_vector(matrix, vector, true), NEEDS_HOST);
  if (status == SALVO_SUCCESS) status = create_missing_blocks(&operation, status, matrix);
  if (status == SALVO_SUCCESS) copy_diagonal(matrix, vector, NULL);
  return operation_close(&operation, status);
}

salvo_status salvo_matrix_get_diagonal(const salvo_matrix *matrix, void *vector) {
  REQUIRE_POINTER(matrix);
  struct operation operation = operation_open(TIMER_DIAGONAL, matrix, NULL, NULL);
  operation.call = &(struct call){__func__, {matrix_argument("the matrix", matrix)}};
  const salvo_status status =
      operation_begin(&operation, check_vector(matrix, vector, false), NEEDS_HOST);
  if (status != SALVO_SUCCESS) return operation_close(&operation, status);
  const int64_t bytes = dimension(matrix) * type_bytes(matrix->type);
  zero_bytes(vector, bytes);
  copy_diagonal(matrix, NULL, vector);
  return operation_close(&operation, comm_or_bytes(&operation.context->comm, vector, bytes));
}
