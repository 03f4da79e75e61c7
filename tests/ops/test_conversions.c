/* Reblocking, and dense, block-cyclic and compressed-row arrays, for every type and symmetry. */
#include "support/variety.h"

#include <stdlib.h>

static struct blocking another_blocking(int64_t elements) {
  int32_t sizes[MAX_TEST_BLOCKS] = {0};
  int64_t count = 0;
  for (; elements > 0; elements -= sizes[count++])
    sizes[count] = (int32_t)min64(random_below(12), elements);
  return blocking_of(count, sizes, MAX_TEST_BLOCKS);
}

/* What a conversion leaves of the model's pattern. */
static void drop_zero_blocks(struct dense *model) {
  FOR_BLOCKS(model, i, j) * presence(model, i, j) = dense_block_norm(model, i, j) > 0;
}

static void check_reblock(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry), back = sample_random(v, v->symmetry);
  const salvo_symmetry symmetry = one_in(2) ? v->symmetry : SALVO_GENERAL;
  const struct blocking rows = another_blocking(extent(&v->rows));
  const struct blocking cols =
      symmetry == SALVO_GENERAL ? another_blocking(extent(&v->cols)) : rows;
  struct dense *model = dense_mirror(dense_random(&rows, &cols, v->type, 50, 0), symmetry);
  const salvo_type type = v->type >= SALVO_COMPLEX_FLOAT ? SALVO_COMPLEX_DOUBLE
                          : one_in(2)                    ? v->type
                                                         : SALVO_DOUBLE;
  salvo_matrix *other = dense_to_matrix(model, v->context, type, true);
  OK(salvo_matrix_reblock(a.matrix, other));
  expect_values(v, other, a.model, 0);
  if (symmetry == v->symmetry) {
    OK(salvo_matrix_reblock(other, back.matrix));
    drop_zero_blocks(a.model);
    expect_matrix(v, back.matrix, a.model);
  } else {
    FAILS(salvo_matrix_reblock(other, back.matrix), SALVO_ERROR_ARGUMENT, "need not be");
  }
  salvo_matrix_destroy(other);
  dense_free(model);
}

static void *filled_array(const struct variety *v, int64_t count) {
  double complex *marks = allocate(count, sizeof *marks);
  for (int64_t i = 0; i < count; i++) marks[i] = 7;
  void *array = typed_array(v, marks, count);
  free(marks);
  return array;
}

static void check_dense(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry), back = sample_random(v, v->symmetry);
  const int64_t rows = extent(&v->rows), cols = extent(&v->cols),
                leading = rows + salvo_context_rank(v->context) % 2 + one_in(2);
  void *array = filled_array(v, leading * cols);
  OK(salvo_matrix_to_dense(a.matrix, array, leading));
  for (int64_t i = 0; i < leading * cols; i++)
    CHECK(typed_value(v, array, i) ==
          (i % leading < rows ? *value_at(a.model, i % leading, i / leading) : 7));
  OK(salvo_matrix_from_dense(back.matrix, array, leading));
  drop_zero_blocks(a.model);
  expect_matrix(v, back.matrix, a.model);
  FAILS(salvo_matrix_from_dense(back.matrix, array, rows - 1), SALVO_ERROR_ARGUMENT,
        "leading dimension");
  free(array);
}

/* ScaLAPACK's INDXL2G, counted from 0. */
static int64_t global_index(int64_t local, int64_t edge, int place, int first, int places) {
  return (local / edge * places + (places + place - first) % places) * edge + local % edge;
}

static void check_block_cyclic(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry), back = sample_random(v, v->symmetry);
  salvo_grid_info grid = {.size = sizeof grid};
  salvo_block_cyclic layout = {.size = sizeof layout,
                               .block_rows = 1 + (int32_t)random_below(9),
                               .block_cols = 1 + (int32_t)random_below(9)};
  OK(salvo_grid_create(v->context, one_in(2), 0, NULL, &layout.grid));
  OK(salvo_grid_get_info(layout.grid, &grid));
  layout.first_grid_row = (int32_t)random_below(grid.rows);
  layout.first_grid_col = (int32_t)random_below(grid.cols);
  int64_t rows = 0, cols = 0;
  while (global_index(rows, layout.block_rows, grid.my_row, layout.first_grid_row, grid.rows) <
         extent(&v->rows))
    rows++;
  while (global_index(cols, layout.block_cols, grid.my_col, layout.first_grid_col, grid.cols) <
         extent(&v->cols))
    cols++;
  const int64_t leading = layout.leading_dimension = rows + 1;
  void *array = filled_array(v, leading * cols);
  OK(salvo_matrix_to_block_cyclic(a.matrix, &layout, array));
  for (int64_t i = 0; i < leading * cols; i++) {
    const int64_t r =
        global_index(i % leading, layout.block_rows, grid.my_row, layout.first_grid_row, grid.rows);
    const int64_t c =
        global_index(i / leading, layout.block_cols, grid.my_col, layout.first_grid_col, grid.cols);
    CHECK(typed_value(v, array, i) == (i % leading < rows ? *value_at(a.model, r, c) : 7));
  }
  OK(salvo_matrix_from_block_cyclic(back.matrix, &layout, array));
  drop_zero_blocks(a.model);
  expect_matrix(v, back.matrix, a.model);
  salvo_grid_destroy(layout.grid);
  free(array);
}

static void check_csr(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry), back = sample_random(v, v->symmetry);
  const int64_t n = extent(&v->rows), ranks = salvo_context_ranks(v->context),
                place = ranks - 1 - salvo_context_rank(v->context);
  const salvo_range rows = {n * place * place / (ranks * ranks),
                            n * (place + 1) * (place + 1) / (ranks * ranks)};
  int64_t *start = allocate(rows.end - rows.begin + 1, sizeof *start);
  OK(salvo_matrix_to_csr(a.matrix, rows, start, 0, NULL, NULL));
  const int64_t entries = start[rows.end - rows.begin];
  int64_t *cols = allocate(entries, sizeof *cols), next = 0;
  void *values = typed_array(v, NULL, entries);
  OK(salvo_matrix_to_csr(a.matrix, rows, start, entries, cols, values));
  for (int64_t r = rows.begin; r < rows.end; r++) {
    CHECK(start[r - rows.begin] == next);
    for (int64_t c = 0; c < extent(&v->cols); c++) {
      if (!*presence(a.model, find_interval(v->rows.first, v->rows.count, r),
                     find_interval(v->cols.first, v->cols.count, c)))
        continue;
      CHECK(next < entries && cols[next] == c &&
            typed_value(v, values, next) == *value_at(a.model, r, c));
      next++;
    }
  }
  CHECK(next == entries);
  OK(salvo_matrix_from_csr(back.matrix, rows, start, cols, values));
  drop_zero_blocks(a.model);
  expect_matrix(v, back.matrix, a.model);
  FAILS(salvo_matrix_to_csr(a.matrix, rows, start, entries - 1, cols, values), SALVO_ERROR_ARGUMENT,
        "capacity");
  free(start), free(cols), free(values);
}

static void compressed_rows_may_repeat_entries_but_not_rows(void **state) {
  (void)state;
  salvo_context *context = varied_context();
  const struct blocking m = blocking_random(2, 2, 2);
  struct dense *model = dense_empty(&m, &m);
  salvo_matrix *matrix = dense_to_matrix(model, context, SALVO_DOUBLE, false);
  const salvo_range one_row = {1, 2},
                    rows = salvo_context_rank(context) == 0 ? one_row : (salvo_range){0, 0};
  const int64_t start[] = {0, 3}, cols[] = {3, 0, 3}, outside[] = {3, 4, 3};
  const double values[] = {1, 2, 4};
  OK(salvo_matrix_from_csr(matrix, rows, start, cols, values));
  *presence(model, 0, 0) = *presence(model, 0, 1) = true;
  *value_at(model, 1, 0) = 2;
  *value_at(model, 1, 3) = 5;
  FAILS(salvo_matrix_from_csr(matrix, rows, start, outside, values), SALVO_ERROR_ARGUMENT,
        "column 4 of 4");
  if (salvo_context_ranks(context) > 1)
    FAILS(salvo_matrix_from_csr(matrix, one_row, start, cols, values), SALVO_ERROR_ARGUMENT,
          "both have row 1");
  CHECK(matrix_equals(matrix, context, model));
  dense_free(model);
  OK(salvo_context_destroy(context));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      VARIETY_TEST(check_reblock), VARIETY_TEST(check_dense), VARIETY_TEST(check_block_cyclic),
      VARIETY_TEST(check_csr), cmocka_unit_test(compressed_rows_may_repeat_entries_but_not_rows)};
  return RUN_TESTS(tests);
}
