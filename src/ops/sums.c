/* Trace, dot product and occupancy. */
#include "ops/sums.h"

#include "ops/operation.h"

/* `status` is how the caller's checks went. */
static salvo_status sum_of(struct operation *operation, salvo_status status, enum measure measure,
                           salvo_scalar *sum) {
  struct reduction_result ours = {0, 0};
  TRY(operation_begin(operation, status, FOLLOWS_VALUES));
  TRY(operation_measure(operation, measure, &ours));
  double parts[2] = {ours.first, ours.second};
  TRY(comm_reduce_reals(&operation->context->comm, REDUCE_SUM, parts, 2));
  *sum = (salvo_scalar){parts[0], parts[1]};
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_trace(const salvo_matrix *matrix, salvo_scalar *trace) {
  REQUIRE_POINTER(matrix);
  REQUIRE_ON_ALL_RANKS(&matrix->context->comm, trace);
  struct operation operation = operation_open(TIMER_REDUCE, matrix, NULL, NULL);
  operation.call = &(struct call){__func__, {matrix_argument("the matrix", matrix)}};
  return operation_close(&operation,
                         sum_of(&operation, check_square(matrix), MEASURE_TRACE, trace));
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
    status = operation_close(&operation, sum_of(&operation, SALVO_SUCCESS, MEASURE_DOT, dot));
  }
  salvo_matrix_destroy(a_copy);
  salvo_matrix_destroy(b_copy);
  return status;
}

/* Collective. It needs only an index, and takes the host's if there is one. */
static salvo_status count_diagonal(const salvo_matrix *matrix, struct reduction_result *diagonal) {
  struct operation operation = operation_open(TIMER_REDUCE, matrix, NULL, NULL);
  const struct storage *storage = &matrix->storage;
  if (!storage->row_start && storage->blocks > 0) {
    residence_hold(operation.context, operation.matrices, 1);
    if (device_is_usable(storage->values.owner)) operation.device = storage->values.owner;
  }
  salvo_status status =
      operation.device ? SALVO_SUCCESS : storage_bring_index(matrix_storage(matrix));
  /* A rank that has failed joins the agreement with which the others end their measure. */
  status = status == SALVO_SUCCESS ? operation_measure(&operation, MEASURE_DIAGONAL, diagonal)
                                   : comm_agree(&operation.context->comm, status);
  return operation_close(&operation, status);
}

salvo_status matrix_count_blocks(const salvo_matrix *matrix, struct block_count *count) {
  const struct axis *axis = matrix->distribution->axis;
  enum { BLOCKS, ELEMENTS };
  int64_t counts[] = {[BLOCKS] = matrix->storage.blocks, [ELEMENTS] = matrix->storage.elements};
  if (matrix->symmetry != SALVO_GENERAL) {
    struct reduction_result diagonal = {0, 0};
    TRY(count_diagonal(matrix, &diagonal));
    counts[BLOCKS] = 2 * counts[BLOCKS] - (int64_t)diagonal.first;
    counts[ELEMENTS] = 2 * counts[ELEMENTS] - (int64_t)diagonal.second;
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
