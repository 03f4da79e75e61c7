/* What only the schedule that reduces can get wrong. The random products cover its arguments. */
#include "support/dense.h"
#include "support/lattice.h"

#include <stdlib.h>

enum { EDGE = 4, MOST_BLOCKS = 640 };

struct blocks {
  int64_t rows, cols; /* in blocks */
  int32_t height, width;
  const int32_t *col_owners;
};

static salvo_matrix *ones(salvo_grid *grid, struct blocks shape) {
  int32_t heights[MOST_BLOCKS], widths[MOST_BLOCKS];
  for (int i = 0; i < MOST_BLOCKS; i++) heights[i] = shape.height, widths[i] = shape.width;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_distribution_create(grid, shape.rows, shape.cols, heights, widths, NULL,
                               shape.col_owners, &distribution));
  OK(salvo_matrix_create(distribution, "ones", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  double *block = calloc((size_t)shape.height * (size_t)shape.width, sizeof *block);
  for (int i = 0; i < shape.height * shape.width; i++) block[i] = 1;
  for (int64_t row = 0; row < shape.rows; row++)
    for (int64_t col = 0; col < shape.cols; col++)
      if (distribution_rank(distribution, row, col) == grid->context->comm.rank)
        OK(salvo_matrix_put_block(matrix, row, col, block));
  OK(salvo_matrix_assemble(matrix));
  free(block);
  salvo_distribution_destroy(distribution);
  return matrix;
}

static void multiply(salvo_op op_a, const salvo_matrix *a, const salvo_matrix *b, salvo_matrix *c) {
  OK(salvo_multiply(op_a, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c, NULL, NULL));
}

static void check_all_equal(salvo_matrix *matrix, double value) {
  struct dense *found = dense_from_matrix(matrix, matrix->context);
  FOR_ELEMENTS(found, i, j, r, s) CHECK(*value_at(found, r, s) == value);
  dense_free(found);
}

/* A device keeps tables of each list of lines. Here most ranks own rows of C, but compute none. */
static void a_rank_without_work_can_use_the_result(void **state) {
  (void)state;
  enum { TALL = 40, WIDE = 12 };
  static const int32_t first[WIDE] = {0};
  salvo_context *context = new_context(NULL);
  salvo_grid *row = NULL, *column = NULL;
  OK(salvo_grid_create(context, 1, 0, NULL, &row));
  OK(salvo_grid_create(context, 0, 1, NULL, &column));
  salvo_matrix *a = ones(row, (struct blocks){TALL, WIDE, EDGE, EDGE, first});
  salvo_matrix *y = ones(row, (struct blocks){TALL, 1, EDGE, EDGE, first});
  salvo_matrix *c = ones(column, (struct blocks){WIDE, 1, EDGE, EDGE, NULL});
  salvo_matrix *d = ones(column, (struct blocks){WIDE, 1, EDGE, EDGE, NULL});
  salvo_matrix *e = ones(column, (struct blocks){1, 1, EDGE, EDGE, NULL});
  multiply(SALVO_OP_TRANSPOSE, a, y, c);
  CHECK(counters_of(context).reductions == 1 || context->comm.size > WIDE);
  multiply(SALVO_OP_NONE, c, e, d);
  check_all_equal(d, TALL * EDGE * EDGE);
  OK(salvo_context_destroy(context));
}

static void one_owner_does_not_hold_every_ranks_sum(void **state) {
  (void)state;
  enum { ROWS_PER_RANK = 16, HEIGHT = 16, WIDTH = 200, MOST_COPIES = 14 };
  salvo_context *context = new_context(NULL);
  salvo_grid *grid = NULL;
  OK(salvo_grid_create(context, 0, 1, NULL, &grid));
  const int64_t rows = ROWS_PER_RANK * (int64_t)context->comm.size;
  salvo_matrix *a = ones(grid, (struct blocks){rows, 1, HEIGHT, WIDTH, NULL});
  salvo_matrix *c = ones(grid, (struct blocks){1, 1, WIDTH, WIDTH, NULL});
  const salvo_counters start = counters_of(context);
  multiply(SALVO_OP_TRANSPOSE, a, a, c);
  const double result = sizeof(double) * WIDTH * WIDTH;
  CHECK((double)host_memory(context).peak_used < MOST_COPIES * result);
  CHECK(effort_since(context, start).bytes < 1.01 * (context->comm.size - 1) * result);
  check_all_equal(c, (double)(rows * HEIGHT));
  OK(salvo_context_destroy(context));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_rank_without_work_can_use_the_result),
                                     cmocka_unit_test(one_owner_does_not_hold_every_ranks_sum)};
  return RUN_TESTS(tests);
}
