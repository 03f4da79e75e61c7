/* Grids, distributions, and putting and getting blocks. */
#include "support/dense.h"

#include <pthread.h>

static const int32_t water[] = {13, 5, 5};

static salvo_matrix *empty_matrix(salvo_context *context, const struct blocking *blocking) {
  struct dense *model = dense_empty(blocking, blocking);
  salvo_matrix *matrix = dense_to_matrix(model, context, SALVO_DOUBLE, true);
  dense_free(model);
  return matrix;
}

static void changes_apply_in_order_of_rank_and_then_of_call(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const int rank = salvo_context_rank(context), ranks = salvo_context_ranks(context);
  const struct blocking ones = blocking_of(4, (int32_t[]){1}, 1);
  salvo_matrix *matrix = empty_matrix(context, &ones);
  const double mine = rank + 1, ten = 10;
  OK(salvo_matrix_accumulate_block(matrix, 0, 1, &ten));
  OK(salvo_matrix_put_block(matrix, 0, 1, &mine));
  OK(salvo_matrix_accumulate_block(matrix, 0, 1, &ten));
  OK(salvo_matrix_reserve_block(matrix, 0, 1));
  OK(salvo_matrix_accumulate_block(matrix, 3, 2, &mine));
  OK(salvo_matrix_reserve_block(matrix, 2, 2));
  OK(salvo_matrix_assemble(matrix));
  struct dense *expected = dense_empty(&ones, &ones);
  *presence(expected, 0, 1) = *presence(expected, 3, 2) = *presence(expected, 2, 2) = true;
  *value_at(expected, 0, 1) = ranks + 10;
  *value_at(expected, 3, 2) = ranks * (ranks + 1) / 2.0;
  CHECK(matrix_equals(matrix, context, expected));

  /* Once without a new block, which works in place, and once with one. */
  for (int64_t col = 2; col >= 1; col--) {
    OK(salvo_matrix_accumulate_block(matrix, 3, col, &ten));
    OK(salvo_matrix_assemble(matrix));
    *presence(expected, 3, col) = true;
    *value_at(expected, 3, col) += ten * ranks;
    CHECK(matrix_equals(matrix, context, expected));
  }
  dense_free(expected);
  OK(salvo_context_destroy(context));
}

enum { THREADS = 4, EDGE = 60 };

struct filler {
  salvo_matrix *matrix;
  int64_t stride;
  int failures;
};

/* Each thread adds to every block, in an order of its own. */
static void *fill(void *state) {
  struct filler *filler = state;
  for (int64_t i = 0; i < (int64_t)EDGE * EDGE; i++) {
    const int64_t place = i * filler->stride % ((int64_t)EDGE * EDGE);
    double values[9];
    for (int e = 0; e < 9; e++) values[e] = (double)(place + e);
    filler->failures += salvo_matrix_accumulate_block(filler->matrix, place / EDGE, place % EDGE,
                                                      values) != SALVO_SUCCESS;
  }
  return NULL;
}

static void many_threads_accumulate_in_any_order(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const struct blocking blocking = blocking_of(EDGE, (int32_t[]){3, 0, 1, 2}, 4);
  salvo_matrix *matrix = empty_matrix(context, &blocking);
  struct filler fillers[THREADS] = {
      {matrix, 1, 0}, {matrix, 7, 0}, {matrix, 3599, 0}, {matrix, 61, 0}};
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++)
    CHECK(pthread_create(&threads[t], NULL, fill, &fillers[t]) == 0);
  for (int t = 0; t < THREADS; t++)
    CHECK(pthread_join(threads[t], NULL) == 0 && fillers[t].failures == 0);
  OK(salvo_matrix_assemble(matrix));

  struct dense *expected = dense_empty(&blocking, &blocking);
  FOR_BLOCKS(expected, i, j) {
    *presence(expected, i, j) = true;
    int64_t value = i * EDGE + j;
    FOR_BLOCK(expected, i, j, r, c) * value_at(expected, r, c) =
        (double)(value++ * THREADS * salvo_context_ranks(context));
  }
  CHECK(matrix_equals(matrix, context, expected));
  dense_free(expected);
  OK(salvo_context_destroy(context));
}

static void blocks_are_found_on_their_owner_and_can_be_written(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const struct blocking rows = blocking_random(12, 0, 4), cols = blocking_random(9, 0, 4);
  struct dense *model = dense_random(&rows, &cols, SALVO_DOUBLE, 50, 0);
  salvo_matrix *matrix = dense_to_matrix(model, context, SALVO_DOUBLE, true);
  FOR_BLOCKS(model, i, j) {
    int owner = -1;
    salvo_block block;
    OK(salvo_matrix_block_owner(matrix, i, j, &owner));
    OK(salvo_matrix_get_block(matrix, i, j, SALVO_READ_WRITE, &block));
    CHECK((block.values != NULL) ==
          (*presence(model, i, j) && owner == salvo_context_rank(context)));
    CHECK(block.first_row == rows.first[i] && block.first_col == cols.first[j]);
    CHECK(block.rows == rows.size[i] && block.cols == cols.size[j]);
    if (!*presence(model, i, j) || block.rows * block.cols == 0) continue;
    if (block.values) *(double *)block.values = 42;
    *value_at(model, rows.first[i], cols.first[j]) = 42;
  }
  CHECK(matrix_equals(matrix, context, model));

  OK(salvo_matrix_reserve_block(matrix, 0, 0));
  OK(salvo_matrix_clear(matrix));
  OK(salvo_matrix_assemble(matrix));
  struct dense *nothing = dense_empty(&rows, &cols);
  CHECK(matrix_equals(matrix, context, nothing));
  dense_free(model), dense_free(nothing);
  OK(salvo_context_destroy(context));
}

/* A plain cyclic deal would give one of three grid rows all the oxygens. */
static void the_default_distribution_balances_periodic_sizes(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const int ranks = salvo_context_ranks(context);
  const struct blocking blocking = blocking_of(399, water, 3);
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_distribution_info info = {.size = sizeof info};
  OK(salvo_grid_create(context, ranks, 1, NULL, &grid));
  OK(salvo_distribution_create(grid, 399, 399, blocking.size, blocking.size, NULL, NULL,
                               &distribution));
  OK(salvo_distribution_get_info(distribution, &info));
  int64_t mine = 0;
  for (int i = 0; i < 399; i++)
    mine += info.row_owners[i] == salvo_context_rank(context) ? blocking.size[i] : 0;
  CHECK(mine >= info.rows / ranks - 40 && mine <= info.rows / ranks + 40);
  OK(salvo_context_destroy(context));
}

static void bad_arguments_are_named(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const int ranks = salvo_context_ranks(context);
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  salvo_block block;
  FAILS(salvo_grid_create(context, ranks + 1, 0, NULL, &grid), SALVO_ERROR_ARGUMENT,
        "do not fill a grid");
  FAILS(salvo_grid_create(context, 0, 0, (int[16]){-1}, &grid), SALVO_ERROR_ARGUMENT,
        "entry 0 is -1");
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  FAILS(salvo_distribution_create(grid, 2, 3, (int32_t[]){1, -4}, water, NULL, NULL, &distribution),
        SALVO_ERROR_ARGUMENT, "block row 1 has size -4");
  FAILS(salvo_distribution_create(grid, 3, 3, water, water, NULL, (int32_t[]){0, 0, 99},
                                  &distribution),
        SALVO_ERROR_ARGUMENT, "block column 2 has owner 99");
  FAILS(salvo_distribution_create(grid, 1, 1, (int32_t[]){50000}, (int32_t[]){50000}, NULL, NULL,
                                  &distribution),
        SALVO_ERROR_TOO_LARGE, "50000 x 50000");
  if (ranks > 1)
    FAILS(salvo_distribution_create(grid, 3, 1, water, (int32_t[]){salvo_context_rank(context)},
                                    NULL, NULL, &distribution),
          SALVO_ERROR_ARGUMENT, "the ranks disagree on the column block sizes");
  OK(salvo_distribution_create(grid, 3, 2, water, water, NULL, NULL, &distribution));
  FAILS(salvo_matrix_create(distribution, "S", 0, SALVO_GENERAL, &matrix), SALVO_ERROR_ARGUMENT,
        "0 is not a salvo_type");
  OK(salvo_matrix_create(distribution, "S", SALVO_FLOAT, SALVO_GENERAL, &matrix));
  FAILS(salvo_matrix_reserve_block(matrix, 0, 2), SALVO_ERROR_ARGUMENT,
        "block (0, 2) is outside matrix \"S\" of 3 x 2 blocks");
  FAILS(salvo_matrix_put_block(matrix, 0, 0, NULL), SALVO_ERROR_ARGUMENT, "are NULL");
  FAILS(salvo_matrix_block_at(matrix, 0, SALVO_READ, &block), SALVO_ERROR_ARGUMENT, "no block 0");
  salvo_grid_destroy(grid);
  salvo_distribution_destroy(distribution);
  salvo_matrix_destroy(matrix);
  assert_int_equal(host_memory(context).used, 0);
  OK(salvo_context_destroy(context));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(changes_apply_in_order_of_rank_and_then_of_call),
      cmocka_unit_test(many_threads_accumulate_in_any_order),
      cmocka_unit_test(blocks_are_found_on_their_owner_and_can_be_written),
      cmocka_unit_test(the_default_distribution_balances_periodic_sizes),
      cmocka_unit_test(bad_arguments_are_named),
  };
  return RUN_TESTS(tests);
}
