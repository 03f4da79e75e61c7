/* A matrix's life cycle, and access to single blocks. */
#include "matrix/matrix.h"

#include "base/sized.h"
#include "matrix/residence.h"
#include "matrix/symmetry.h"

static salvo_status build(salvo_distribution *distribution, const char *name, salvo_type type,
                          salvo_symmetry symmetry, salvo_matrix **result) {
  TRY(type_check(type));
  TRY(symmetry_check(symmetry));
  if (symmetry != SALVO_GENERAL)
    TRY(axes_match(&distribution->axis[ROWS], "rows of a matrix with a symmetry",
                   &distribution->axis[COLS], "columns"));
  salvo_context *context = distribution->grid->context;
  const int64_t name_bytes = (int64_t)strlen(name) + 1;
  salvo_matrix *matrix =
      host_alloc(&context->host, LABEL_HANDLES, SIZEOF(salvo_matrix) + name_bytes, 1);
  if (!matrix) return SALVO_ERROR_MEMORY;
  *matrix = (salvo_matrix){
      .context = context, .distribution = distribution, .type = type, .symmetry = symmetry};
  copy_bytes(matrix->name, name, name_bytes);
  queue_init(&matrix->queue);
  residence_enrol(matrix);
  distribution->references++;
  *result = matrix;
  return SALVO_SUCCESS;
}

static salvo_status create(const char *function, salvo_distribution *distribution, const char *name,
                           salvo_type type, salvo_symmetry symmetry, salvo_matrix **matrix) {
  *matrix = NULL;
  salvo_status status = build(distribution, name ? name : "unnamed", type, symmetry, matrix);
  struct call call = {.name = function};
  if (status == SALVO_SUCCESS)
    call = (struct call){function,
                         {fingerprint_argument("the distribution", distribution->fingerprint),
                          words_argument("the type", type_name(type)),
                          words_argument("the symmetry", symmetry_name(symmetry))}};
  status = comm_begin_call(&distribution->grid->context->comm, status, &call);
  if (status != SALVO_SUCCESS) {
    salvo_matrix_destroy(*matrix);
    *matrix = NULL;
    return status;
  }
  (*matrix)->serial = (uint64_t)++(*matrix)->context->matrices_created;
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_create(salvo_distribution *distribution, const char *name,
                                 salvo_type type, salvo_symmetry symmetry, salvo_matrix **matrix) {
  REQUIRE_POINTER(distribution);
  REQUIRE_ON_ALL_RANKS(&distribution->grid->context->comm, matrix);
  return create(__func__, distribution, name, type, symmetry, matrix);
}

salvo_status salvo_matrix_create_like(const salvo_matrix *model, const char *name,
                                      salvo_matrix **matrix) {
  REQUIRE_POINTER(model);
  REQUIRE_ON_ALL_RANKS(&model->context->comm, matrix);
  return create(__func__, model->distribution, name, model->type, model->symmetry, matrix);
}

void salvo_matrix_destroy(salvo_matrix *matrix) {
  if (!matrix) return;
  struct pool *pool = &matrix->context->host;
  queue_destroy(&matrix->queue, pool);
  residence_withdraw(matrix);
  storage_release(&matrix->storage, matrix->context);
  salvo_distribution_destroy(matrix->distribution);
  host_free(pool, matrix);
}

salvo_status salvo_matrix_clear(salvo_matrix *matrix) {
  REQUIRE_POINTER(matrix);
  queue_clear(&matrix->queue, &matrix->context->host);
  storage_release(&matrix->storage, matrix->context);
  matrix->lost = false;
  return SALVO_SUCCESS;
}

void matrix_swap(salvo_matrix *a, salvo_matrix *b) {
  salvo_distribution *distribution = a->distribution;
  const salvo_type type = a->type;
  const salvo_symmetry symmetry = a->symmetry;
  const struct storage storage = a->storage;
  a->distribution = b->distribution, b->distribution = distribution;
  a->type = b->type, b->type = type;
  a->symmetry = b->symmetry, b->symmetry = symmetry;
  a->storage = b->storage, b->storage = storage;
}

salvo_status salvo_matrix_get_info(const salvo_matrix *matrix, salvo_matrix_info *info) {
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(info);
  const salvo_matrix_info ours = {.name = matrix->name,
                                  .distribution = matrix->distribution,
                                  .type = matrix->type,
                                  .symmetry = matrix->symmetry,
                                  .local_blocks = matrix->storage.blocks,
                                  .local_elements = matrix->storage.elements};
  return sized_export(info, SIZE_THROUGH(salvo_matrix_info, local_elements), &ours, sizeof ours);
}

salvo_status matrix_check_not_lost(const salvo_matrix *matrix) {
  const struct acc *acc = matrix->context->device.acc;
  const struct mirror *values = &matrix->storage.values;
  if (matrix->lost)
    return FAIL(SALVO_ERROR_LOST, "matrix \"%s\" was lost in a failed operation; clear it",
                matrix->name);
  if (acc && acc_has_failed(acc) && values->device && !values->host)
    return FAIL(SALVO_ERROR_LOST, "matrix \"%s\" was lost with its device (%s); clear it",
                matrix->name, acc->failure);
  return SALVO_SUCCESS;
}

salvo_status matrix_check_assembled(const salvo_matrix *matrix) {
  const int64_t queued = queue_length(&matrix->queue);
  if (queued > 0)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "matrix \"%s\" has %" PRId64 " queued blocks; call salvo_matrix_assemble first",
                matrix->name, queued);
  return matrix_check_not_lost(matrix);
}

static salvo_status check_position(const salvo_matrix *matrix, int64_t row, int64_t col) {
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
  TRY(check_position(matrix, row, col));
  find_stored(matrix, &row, &col);
  *rank = distribution_rank(matrix->distribution, row, col);
  return SALVO_SUCCESS;
}

static salvo_status enqueue(salvo_matrix *matrix, int64_t row, int64_t col, enum change change,
                            const void *values) {
  TRY(matrix_check_not_lost(matrix));
  TRY(check_position(matrix, row, col));
  const struct axis *axis = matrix->distribution->axis;
  const int64_t bytes = change == CHANGE_RESERVE ? 0
                                                 : type_bytes(matrix->type) * axis[ROWS].size[row] *
                                                       axis[COLS].size[col];
  if (bytes > 0 && !values)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the values for block (%" PRId64 ", %" PRId64 ") of matrix \"%s\" are NULL", row,
                col, matrix->name);
  const int form = find_stored(matrix, &row, &col);
  const struct block_ref ref = {.row = (int32_t)row,
                                .col = (int32_t)col,
                                .key = distribution_rank(matrix->distribution, row, col),
                                .tag = (uint8_t)change};
  void *copy = NULL;
  TRY(queue_add(&matrix->queue, &matrix->context->host, ref, bytes, &copy));
  const struct move move = {
      .rows = axis[ROWS].size[row], .cols = axis[COLS].size[col], .form = (uint8_t)form};
  if (bytes > 0) block_move(matrix->type, copy, values, &move, salvo_real(1));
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

salvo_status salvo_matrix_get_block(salvo_matrix *matrix, int64_t row, int64_t col,
                                    salvo_access access, salvo_block *block) {
  REQUIRE_POINTER(matrix);
  REQUIRE_POINTER(block);
  TRY(gain_access(matrix, access));
  TRY(check_position(matrix, row, col));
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
  return SALVO_SUCCESS;
}
