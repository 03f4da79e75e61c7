/* Conversions to and from compressed rows of elements. */
#include "ops/fold.h"
#include "ops/reblock.h"
#include "ops/rows.h"

struct csr {
  salvo_type type;
  salvo_range rows;
  int64_t *row_start, *cols;
  void *values;
  int64_t written;
  bool marks_zeros; /* as ops/fold.h says */
};

static salvo_status check_rows(const salvo_matrix *matrix, const struct csr *csr) {
  const int64_t total = axis_elements(&matrix->distribution->axis[ROWS]);
  if (csr->rows.begin < 0 || csr->rows.begin > csr->rows.end || csr->rows.end > total)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the rows [%" PRId64 ", %" PRId64 ") are not a range within [0, %" PRId64 ")",
                csr->rows.begin, csr->rows.end, total);
  return check_array(csr->row_start, 1, "row_start");
}

static void count_element(int64_t row, int64_t col, salvo_scalar value, void *state) {
  const struct csr *csr = state;
  (void)col, (void)value;
  csr->row_start[row - csr->rows.begin]++;
}

static void write_element(int64_t row, int64_t col, salvo_scalar value, void *state) {
  struct csr *csr = state;
  (void)row;
  element_set(csr->type, csr->values, csr->written, value);
  csr->cols[csr->written++] = col;
}

static salvo_status export_rows(const salvo_matrix *by_rows, struct csr *csr, int64_t capacity) {
  const int64_t rows = csr->rows.end - csr->rows.begin;
  zero_bytes(csr->row_start, rows * SIZEOF(int64_t));
  visit_by_rows(by_rows, csr->rows, count_element, csr);
  const int64_t entries = counts_to_starts(csr->row_start, rows);
  if (!csr->cols && !csr->values) return SALVO_SUCCESS;
  TRY(check_array(csr->cols, entries, "cols"));
  TRY(check_array(csr->values, entries, "values"));
  if (entries > capacity)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the rows have %" PRId64 " entries, but the capacity is %" PRId64, entries,
                capacity);
  visit_by_rows(by_rows, csr->rows, write_element, csr);
  return SALVO_SUCCESS;
}

// NOLINTBEGIN(readability-non-const-parameter): they are written through `csr`
salvo_status salvo_matrix_to_csr(const salvo_matrix *matrix, salvo_range rows, int64_t *row_start,
                                 int64_t capacity, int64_t *cols, void *values) {
  // NOLINTEND(readability-non-const-parameter)
  REQUIRE_POINTER(matrix);
  struct csr csr = {matrix->type, rows, row_start, cols, values, 0, false};
  TRY(begin_composite(&(struct call){__func__, {matrix_argument("the matrix", matrix)}}, matrix,
                      NULL, SALVO_SUCCESS));
  salvo_matrix *by_rows = NULL;
  TRY(create_by_rows(matrix, rows, check_rows(matrix, &csr), &by_rows));
  salvo_status status = reblock(matrix, by_rows);
  if (status == SALVO_SUCCESS)
    status = comm_agree(&matrix->context->comm, export_rows(by_rows, &csr, capacity));
  salvo_matrix_destroy(by_rows);
  return status;
}

static salvo_status check_entries(const salvo_matrix *matrix, const struct csr *csr) {
  TRY(check_rows(matrix, csr));
  const int64_t rows = csr->rows.end - csr->rows.begin,
                cols = axis_elements(&matrix->distribution->axis[COLS]);
  for (int64_t row = 0; row < rows; row++)
    if (csr->row_start[row] < 0 || csr->row_start[row] > csr->row_start[row + 1])
      return FAIL(SALVO_ERROR_ARGUMENT,
                  "row %" PRId64 " starts at entry %" PRId64 ", and the next at %" PRId64,
                  csr->rows.begin + row, csr->row_start[row], csr->row_start[row + 1]);
  TRY(check_array(csr->cols, csr->row_start[rows] - csr->row_start[0], "cols"));
  TRY(check_array(csr->values, csr->row_start[rows] - csr->row_start[0], "values"));
  for (int64_t i = csr->row_start[0]; i < csr->row_start[rows]; i++)
    if (csr->cols[i] < 0 || csr->cols[i] >= cols)
      return FAIL(SALVO_ERROR_ARGUMENT, "entry %" PRId64 " is in column %" PRId64 " of %" PRId64, i,
                  csr->cols[i], cols);
  return SALVO_SUCCESS;
}

static void add_entry(const struct csr *csr, int64_t entry, void *values, int64_t index) {
  const int parts = type_parts(csr->type);
  if (type_is_double(csr->type)) {
    double *sum = (double *)values + index * parts;
    for (int part = 0; part < parts; part++)
      sum[part] += ((double *)csr->values)[entry * parts + part];
    if (csr->marks_zeros && sum[0] == 0) sum[0] = -0.0;
  } else {
    float *sum = (float *)values + index * parts;
    for (int part = 0; part < parts; part++)
      sum[part] += ((float *)csr->values)[entry * parts + part];
    if (csr->marks_zeros && sum[0] == 0) sum[0] = -0.0F;
  }
}

/* The first pass reserves the blocks, and the second adds to them. */
static salvo_status import_rows(salvo_matrix *by_rows, const struct csr *csr, bool adds) {
  const struct axis *axis = by_rows->distribution->axis;
  for (int64_t row = csr->rows.begin; row < csr->rows.end; row++) {
    const int64_t *start = csr->row_start + row - csr->rows.begin;
    const int64_t block_row = find_interval(axis[ROWS].first, axis[ROWS].count, row);
    salvo_block block = {0};
    TRY(poller_ask(&by_rows->context->poller));
    for (int64_t i = start[0]; i < start[1]; i++) {
      if (i == start[0] || csr->cols[i] < block.first_col ||
          csr->cols[i] >= block.first_col + block.cols) {
        const int64_t block_col = find_interval(axis[COLS].first, axis[COLS].count, csr->cols[i]);
        TRY(salvo_matrix_get_block(by_rows, block_row, block_col, SALVO_READ_WRITE, &block));
        if (!adds) TRY(salvo_matrix_reserve_block(by_rows, block_row, block_col));
      }
      if (!adds) continue;
      const int64_t index = row - block.first_row + (csr->cols[i] - block.first_col) * block.rows;
      add_entry(csr, i, block.values, index);
    }
  }
  return SALVO_SUCCESS;
}

static salvo_status import(salvo_matrix *by_rows, const struct csr *csr, salvo_matrix *matrix) {
  TRY(comm_agree(&matrix->context->comm, import_rows(by_rows, csr, false)));
  TRY(salvo_matrix_assemble(by_rows));
  TRY(comm_agree(&matrix->context->comm, import_rows(by_rows, csr, true)));
  return fold_over(by_rows, csr->marks_zeros, matrix);
}

salvo_status salvo_matrix_from_csr(salvo_matrix *matrix, salvo_range rows, const int64_t *row_start,
                                   const int64_t *cols, const void *values) {
  REQUIRE_POINTER(matrix);
  const struct csr csr = {matrix->type,
                          rows,
                          (int64_t *)row_start,
                          (int64_t *)cols,
                          (void *)values,
                          0,
                          matrix->symmetry != SALVO_GENERAL};
  TRY(begin_composite(&(struct call){__func__, {matrix_argument("the matrix", matrix)}}, matrix,
                      NULL, SALVO_SUCCESS));
  salvo_matrix *by_rows = NULL;
  TRY(create_by_rows(matrix, rows, check_entries(matrix, &csr), &by_rows));
  const salvo_status status = import(by_rows, &csr, matrix);
  salvo_matrix_destroy(by_rows);
  return status;
}
