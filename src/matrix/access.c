/* Putting, finding and walking single blocks. */
#include "matrix/residence.h"
#include "matrix/symmetry.h"

salvo_status matrix_check_position(const salvo_matrix *matrix, int64_t row, int64_t col) {
  const struct axis *axis = matrix->distribution->axis;
  if (row < 0 || row >= axis[ROWS].count || col < 0 || col >= axis[COLS].count)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "block (%" PRId64 ", %" PRId64 ") is outside matrix \"%s\" of %" PRId64
                " x %" PRId64 " blocks",
                row, col, matrix->name, axis[ROWS].count, axis[COLS].count);
  return SALVO_SUCCESS;
}

/* Turns a position into the stored one, and returns the form that leads from either block to the
 * other. */
static int find_stored(const salvo_matrix *matrix, int64_t *row, int64_t *col) {
  if (matrix_stores(matrix, *row, *col)) return 0;
  const int64_t mirrored_col = *row;
  *row = *col;
  *col = mirrored_col;
  return matrix_mirror_form(matrix);
}

salvo_status salvo_matrix_block_owner(const salvo_matrix *matrix, int64_t row, int64_t col,
                                      int *rank) {
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(rank);
  TRY(matrix_check_position(matrix, row, col));
  find_stored(matrix, &row, &col);
  *rank = distribution_rank(matrix->distribution, row, col);
  return SALVO_SUCCESS;
}

static salvo_status enqueue(salvo_matrix *matrix, int64_t row, int64_t col, enum change change,
                            const void *values) {
  TRY(matrix_check_not_lost(matrix));
  TRY(matrix_check_position(matrix, row, col));
  const struct axis *axis = matrix->distribution->axis;
  const int64_t bytes = change == CHANGE_RESERVE ? 0
                                                 : type_bytes(matrix->type) * axis[ROWS].size[row] *
                                                       axis[COLS].size[col];
  if (bytes > 0 && !values)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the values for block (%" PRId64 ", %" PRId64 ") of matrix \"%s\" are NULL", row,
                col, matrix->name);
  const int form = find_stored(matrix, &row, &col);
  if (form && change == CHANGE_PUT) change = CHANGE_PUT_IMAGE;
  const struct block_ref ref = {.row = (int32_t)row,
                                .col = (int32_t)col,
                                .key = distribution_rank(matrix->distribution, row, col),
                                .tag = (uint8_t)change};
  void *copy = NULL;
  TRY(queue_add(&matrix->queue, &matrix->context->host, ref, bytes, &copy));
  const struct axpy axpy = {
      .rows = axis[ROWS].size[row], .cols = axis[COLS].size[col], .form = (uint8_t)form};
  if (bytes > 0) block_axpy(matrix->type, copy, values, &axpy, salvo_real(1));
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_put_block(salvo_matrix *matrix, int64_t row, int64_t col,
                                    const void *values) {
  REQUIRE_POINTER(matrix);
  return enqueue(matrix, row, col, CHANGE_PUT, values);
}

salvo_status salvo_matrix_accumulate_block(salvo_matrix *matrix, int64_t row, int64_t col,
                                           const void *values) {
  REQUIRE_POINTER(matrix);
  return enqueue(matrix, row, col, CHANGE_ACCUMULATE, values);
}

salvo_status salvo_matrix_reserve_block(salvo_matrix *matrix, int64_t row, int64_t col) {
  REQUIRE_POINTER(matrix);
  return enqueue(matrix, row, col, CHANGE_RESERVE, NULL);
}

static salvo_block describe(const salvo_matrix *matrix, int64_t row, int64_t col) {
  const struct axis *axis = matrix->distribution->axis;
  return (salvo_block){.row = row,
                       .col = col,
                       .first_row = axis[ROWS].first[row],
                       .first_col = axis[COLS].first[col],
                       .rows = axis[ROWS].size[row],
                       .cols = axis[COLS].size[col]};
}

salvo_block matrix_block(const salvo_matrix *matrix, int64_t local_row, int64_t block) {
  const struct axis *axis = matrix->distribution->axis;
  salvo_block described =
      describe(matrix, axis[ROWS].global[local_row], axis[COLS].global[matrix->storage.col[block]]);
  described.values = storage_values(&matrix->storage, block, type_bytes(matrix->type));
  return described;
}

static salvo_status gain_access(const salvo_matrix *matrix, salvo_access access) {
  if (access != SALVO_READ && access != SALVO_READ_WRITE)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_access", (int)access);
  TRY(matrix_check_not_lost(matrix));
  return matrix_to_host(matrix, access);
}

/* Threads borrow at once, and a store by each would bounce the flag between their caches. */
static void raise_flag(bool *flag) { // NOLINT(readability-non-const-parameter): it is stored to
  if (!__atomic_load_n(flag, __ATOMIC_RELAXED)) __atomic_store_n(flag, true, __ATOMIC_RELAXED);
}

static void lend(salvo_matrix *matrix, const salvo_block *block, salvo_access access) {
  if (access != SALVO_READ_WRITE || !block->values) return;
  raise_flag(&matrix->storage.is_lent);
  if (block->row == block->col && matrix_checks_symmetry(matrix))
    raise_flag(&matrix->storage.has_unchecked_diagonal);
}

salvo_status salvo_matrix_get_block(salvo_matrix *matrix, int64_t row, int64_t col,
                                    salvo_access access, salvo_block *block) {
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(block);
  TRY(gain_access(matrix, access));
  TRY(matrix_check_position(matrix, row, col));
  *block = describe(matrix, row, col);
  const int form = find_stored(matrix, &row, &col);
  block->op = form & SALVO_OP_CONJUGATE_TRANSPOSE;
  block->negated = (form & FORM_NEGATE) != 0;
  if (distribution_rank(matrix->distribution, row, col) != matrix->context->comm.rank)
    return SALVO_SUCCESS;
  const struct axis *axis = matrix->distribution->axis;
  const int64_t found =
      storage_find(&matrix->storage, axis[ROWS].local[row], axis[COLS].local[col]);
  if (found >= 0) block->values = storage_values(&matrix->storage, found, type_bytes(matrix->type));
  lend(matrix, block, access);
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_block_at(salvo_matrix *matrix, int64_t index, salvo_access access,
                                   salvo_block *block) {
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(block);
  TRY(gain_access(matrix, access));
  const struct storage *storage = &matrix->storage;
  if (index < 0 || index >= storage->blocks)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "there is no block %" PRId64 " among this rank's %" PRId64 " of matrix \"%s\"",
                index, storage->blocks, matrix->name);
  const int64_t rows = matrix->distribution->axis[ROWS].local_count;
  *block = matrix_block(matrix, find_interval(storage->row_start, rows, index), index);
  lend(matrix, block, access);
  return SALVO_SUCCESS;
}
