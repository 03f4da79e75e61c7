/* Lists of blocks, and matrices that borrow the caller's memory. test_random_products.c multiplies
 * those. */
#include "support/variety.h"

#include "matrix/matrix.h"

#include <stdlib.h>

static void *block_of(const struct variety *v, const struct dense *model, int64_t i, int64_t j) {
  void *values =
      allocate((int64_t)model->rows.size[i] * model->cols.size[j], sizeof(double complex));
  int64_t next = 0;
  FOR_BLOCK(model, i, j, r, c)
  element_set(v->type, values, next++, scalar_of(*value_at(model, r, c)));
  return values;
}

static void any_rank_lists_any_block(struct variety *v) {
  const struct sample old = sample_random(v, v->symmetry), new = sample_random(v, v->symmetry);
  salvo_listed_block *list = allocate(v->rows.count * v->cols.count, sizeof *list);
  int64_t count = 0;
  FOR_BLOCKS(new.model, i, j) {
    if (!*presence(new.model, i, j) || (v->symmetry != SALVO_GENERAL && i > j)) continue;
    const bool is_mirrored = v->symmetry != SALVO_GENERAL && one_in(2), is_zero = one_in(9);
    if (is_zero) {
      FOR_BLOCK(new.model, i, j, r, c) {
        *value_at(new.model, r, c) = 0;
        if (v->symmetry != SALVO_GENERAL) *value_at(new.model, c, r) = 0;
      }
    }
    const int32_t row = (int32_t)(is_mirrored ? j : i), col = (int32_t)(is_mirrored ? i : j);
    if (random_below(salvo_context_ranks(v->context)) == salvo_context_rank(v->context))
      list[count++] =
          (salvo_listed_block){row, col, is_zero ? NULL : block_of(v, new.model, row, col)};
  }
  OK(salvo_matrix_from_blocks(old.matrix, count, list, false));
  while (count > 0) free(list[--count].values);
  free(list);
  expect_matrix(v, old.matrix, new.model);
}

static void a_list_has_the_blocks_in_order(struct variety *v) {
  const struct sample x = sample_random(v, v->symmetry);
  const int64_t count = x.matrix->storage.blocks;
  salvo_listed_block *list = allocate(count, sizeof *list);
  OK(salvo_matrix_list_blocks(x.matrix, count, list));
  for (int64_t i = 0; i < count; i++) {
    salvo_block block;
    OK(salvo_matrix_block_at(x.matrix, i, SALVO_READ, &block));
    CHECK(list[i].row == block.row && list[i].col == block.col && list[i].values == block.values);
  }
  if (count > 0)
    FAILS(salvo_matrix_list_blocks(x.matrix, count - 1, list), SALVO_ERROR_ARGUMENT, "is room for");
  /* The matrix must not borrow the values that it is about to free. */
  OK(salvo_matrix_from_blocks(x.matrix, count, list, true));
  CHECK(!x.matrix->storage.values.is_borrowed);
  free(list);
  CHECK(matrix_equals(x.matrix, v->context, x.model));
}

/* Each call here is the first to meet the borrowed memory. */
static void borrowing_changes_no_result(struct variety *v) {
  enum { READ, SCALE, FILTER, ADD_TO, ADD_FROM, ASSEMBLE, SWAP, PLACE, CALLS };
  const struct sample x = sample_random(v, v->symmetry), other = sample_random(v, v->symmetry);
  salvo_matrix *matrices[2] = {NULL, NULL}, *spare = NULL;
  for (int i = 0; i < 2; i++) OK(salvo_matrix_create_like(x.matrix, NULL, &matrices[i]));
  OK(salvo_matrix_create_like(x.matrix, NULL, &spare));
  for (int call = 0; call < CALLS; call++) {
    for (int i = 0; i < 2; i++) OK(salvo_matrix_copy(x.matrix, matrices[i]));
    void *memory = lend_copy(matrices[1], one_in(2));
    for (int i = 0; i < 2; i++) {
      salvo_matrix *m = matrices[i];
      if (call == SCALE) OK(salvo_matrix_scale(m, salvo_real(3)));
      if (call == FILTER) OK(salvo_matrix_filter(m, 1.5));
      if (call == ADD_TO) OK(salvo_matrix_add(salvo_real(2), other.matrix, salvo_real(1), m));
      if (call == ADD_FROM) OK(salvo_matrix_add(salvo_real(2), m, salvo_real(0), spare));
      if (call == ADD_FROM || call == SWAP) OK(salvo_matrix_swap(m, spare));
      if (call == SWAP) OK(salvo_matrix_copy(spare, m));
      if (call == ASSEMBLE && v->rows.count * v->cols.count > 0)
        OK(salvo_matrix_reserve_block(m, 0, v->cols.count - 1));
      if (call == ASSEMBLE) OK(salvo_matrix_assemble(m));
      if (call == PLACE) leave_on_device(m);
    }
    struct dense *wanted = dense_from_matrix(matrices[0], v->context);
    CHECK(matrix_equals(matrices[1], v->context, wanted));
    dense_free(wanted);
    OK(salvo_matrix_clear(matrices[1]));
    OK(salvo_matrix_clear(spare));
    free(memory);
  }
  salvo_matrix_destroy(matrices[0]), salvo_matrix_destroy(matrices[1]), salvo_matrix_destroy(spare);
}

static void a_product_copies_no_borrowed_operand(void **state) {
  (void)state;
  salvo_context *context = new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU});
  seed_random(1);
  const struct blocking blocking = blocking_random(12, 6, 9);
  struct dense *model = dense_random(&blocking, &blocking, SALVO_DOUBLE, 90, 0);
  for (int scatters = 0; scatters < 2; scatters++) {
    salvo_matrix *a = dense_to_matrix(model, context, SALVO_DOUBLE, false), *c = NULL;
    OK(salvo_matrix_create_like(a, NULL, &c));
    void *memory = lend_copy(a, scatters);
    OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_TRANSPOSE, salvo_real(1), a, a, salvo_real(0), c,
                      &(salvo_multiply_options){.eps = 1e-9}, NULL));
    CHECK(a->storage.values.is_borrowed && (a->storage.scattered != NULL) == scatters);
    CHECK(matrix_equals(a, context, model));
    salvo_matrix_destroy(a), salvo_matrix_destroy(c);
    free(memory);
  }
  dense_free(model);
  close_clean(context);
}

static void a_wrong_list_leaves_the_matrix_as_it_was(void **state) {
  (void)state;
  salvo_context *context = varied_context();
  const struct blocking blocking = blocking_of(3, (int32_t[]){2}, 1);
  struct dense *model =
      dense_mirror(dense_random(&blocking, &blocking, SALVO_DOUBLE, 100, 0), SALVO_SYMMETRIC);
  salvo_matrix *x = dense_to_matrix(model, context, SALVO_DOUBLE, false);
  const bool is_last = salvo_context_rank(context) == salvo_context_ranks(context) - 1;
  double values[] = {1, 2, 3, 4}, norm = 0;
  const salvo_listed_block both[] = {{0, 2, values}, {2, 0, values}}, outside = {1, 3, values},
                           diagonal = {1, 1, values};
  FAILS(salvo_matrix_from_blocks(x, is_last ? 2 : 0, both, true), SALVO_ERROR_ARGUMENT,
        "is listed twice, or beside its mirror image");
  FAILS(salvo_matrix_from_blocks(x, is_last, &outside, false), SALVO_ERROR_ARGUMENT,
        "block (1, 3) is outside");
  FAILS(salvo_matrix_from_blocks(x, is_last, NULL, false), SALVO_ERROR_ARGUMENT,
        "`blocks` is NULL");
  FAILS(salvo_matrix_from_blocks(x, -1, both, false), SALVO_ERROR_ARGUMENT, "negative");
  CHECK(matrix_equals(x, context, model));
  OK(salvo_matrix_from_blocks(x, is_last, &diagonal, false));
  FAILS(salvo_matrix_norm(x, SALVO_NORM_MAX, &norm), SALVO_ERROR_ARGUMENT, "(1, 1)");
  salvo_matrix_destroy(x);
  dense_free(model);
  close_clean(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      VARIETY_TEST(any_rank_lists_any_block),
      VARIETY_TEST(a_list_has_the_blocks_in_order),
      VARIETY_TEST(borrowing_changes_no_result),
      cmocka_unit_test(a_product_copies_no_borrowed_operand),
      cmocka_unit_test(a_wrong_list_leaves_the_matrix_as_it_was),
  };
  return RUN_TESTS(tests);
}
