/* Operations on each block by itself. */
#include "base/tuning.h"
#include "ops/operation.h"

#include <float.h>
#include <math.h>

static salvo_status check_constant(const salvo_matrix *matrix, enum axpy_action action,
                                   const char *name, salvo_scalar *scalar) {
  TRY(scalar_round(matrix->type, name, scalar));
  return action == AXPY_FILL ? symmetry_check_diagonal(matrix, *scalar)
                             : symmetry_check_factor(matrix, name, *scalar);
}

static salvo_status apply_constant(const char *function, salvo_matrix *matrix,
                                   enum axpy_action action, salvo_scalar scalar) {
  struct operation operation = operation_open(TIMER_SCALE, matrix, NULL, NULL);
  operation.takes_any_diagonal = action == AXPY_FILL;
  const char *name = action == AXPY_FILL ? "the value" : "the factor";
  operation.call = &(struct call){
      function, {matrix_argument("the matrix", matrix), scalar_argument(name, scalar)}};
  const salvo_status status =
      operation_begin(&operation, check_constant(matrix, action, name, &scalar), FOLLOWS_VALUES);
  if (status != SALVO_SUCCESS) return operation_close(&operation, status);
  storage_will_change(&matrix->storage, operation.device);
  const struct acc_memory memory = dual_memory(&matrix->storage.values, operation.device);
  axpy_array(operation.device, matrix->type, memory, memory, matrix->storage.elements, action,
             scalar);
  return operation_close(&operation, operation_finish(&operation, matrix));
}

salvo_status salvo_matrix_set(salvo_matrix *matrix, salvo_scalar value) {
  REQUIRE_POINTER(matrix);
  return apply_constant(__func__, matrix, AXPY_FILL, value);
}

salvo_status salvo_matrix_scale(salvo_matrix *matrix, salvo_scalar factor) {
  REQUIRE_POINTER(matrix);
  return apply_constant(__func__, matrix, AXPY_SET, factor);
}

static salvo_status check_vectors(const salvo_matrix *matrix, const void *left, const void *right) {
  const int form = matrix_mirror_form(matrix);
  for (int64_t i = 0; form && i < axis_elements(&matrix->distribution->axis[ROWS]); i++) {
    const salvo_scalar x =
        left ? scalar_in_form(element_get(matrix->type, left, i), form & FORM_CONJUGATE)
             : salvo_real(1);
    const salvo_scalar y = right ? element_get(matrix->type, right, i) : salvo_real(1);
    if (islessgreater(x.re, y.re) || islessgreater(x.im, y.im))
      return FAIL(SALVO_ERROR_ARGUMENT,
                  "matrix \"%s\" must stay %s, but the two vectors differ in element %" PRId64,
                  matrix->name, symmetry_name(matrix->symmetry), i);
  }
  return SALVO_SUCCESS;
}

static void scale_block(salvo_type type, salvo_block block, const char *left, const void *right) {
  const int64_t element = type_bytes(type);
  const struct axpy axpy = {
      .rows = block.rows, .cols = 1, .action = left ? AXPY_MULTIPLY : AXPY_SET};
  for (int64_t j = 0; j < block.cols; j++) {
    char *column = (char *)block.values + j * block.rows * element;
    block_axpy(type, column, left ? left + block.first_row * element : column, &axpy,
               right ? element_get(type, right, block.first_col + j) : salvo_real(1));
  }
}

salvo_status salvo_matrix_scale_by_vectors(salvo_matrix *matrix, const void *left,
                                           const void *right) {
  REQUIRE_POINTER(matrix);
  struct operation operation = operation_open(TIMER_SCALE, matrix, NULL, NULL);
  operation.call = &(struct call){__func__,
                                  {matrix_argument("the matrix", matrix),
                                   flag_argument("whether `left` is given", left),
                                   flag_argument("whether `right` is given", right)}};
  const salvo_status status =
      operation_begin(&operation, check_vectors(matrix, left, right), NEEDS_HOST);
  if (status != SALVO_SUCCESS) return operation_close(&operation, status);
  storage_will_change(&matrix->storage, NULL);
#pragma omp parallel for schedule(dynamic, 4) if (matrix->storage.values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < matrix->distribution->axis[ROWS].local_count; row++)
    for (salvo_range blocks = storage_row(&matrix->storage, row); blocks.begin < blocks.end;
         blocks.begin++)
      scale_block(matrix->type, matrix_block(matrix, row, blocks.begin), left, right);
  return operation_close(&operation, status);
}

static salvo_status reserve_drop(struct operation *operation, struct dropping *dropping) {
  return operation_engine(operation)->reserve_drop(dropping, operation_workspace(operation));
}

static salvo_status prepare_filter(struct operation *operation, struct dropping *dropping) {
  if (reserve_drop(operation, dropping) == SALVO_SUCCESS) return SALVO_SUCCESS;
  TRY(operation_leave_device(operation));
  return reserve_drop(operation, dropping);
}

salvo_status salvo_matrix_filter(salvo_matrix *matrix, double eps) {
  REQUIRE_POINTER(matrix);
  struct operation operation = operation_open(TIMER_FILTER, matrix, NULL, NULL);
  struct dropping dropping = {.sparse = matrix_sparse(matrix)};
  operation.call = &(struct call){
      __func__,
      {matrix_argument("the matrix", matrix), real_argument("the filter threshold", eps)}};
  salvo_status status = operation_begin(&operation, threshold_check(eps), FOLLOWS_VALUES);
  if (status == SALVO_SUCCESS)
    status = comm_agree(&operation.context->comm, prepare_filter(&operation, &dropping));
  if (status != SALVO_SUCCESS) return operation_close(&operation, status);
  storage_will_change(&matrix->storage, operation.device);
  operation_engine(&operation)->drop(&dropping, eps > 0 ? eps : DBL_TRUE_MIN);
  return operation_close(&operation, operation_finish(&operation, matrix));
}
