/* What salvo_multiply() promises about special numbers, memory, communication and failure. */
#define _GNU_SOURCE // NOLINT: for feenableexcept
#include "support/dense.h"

#include <fenv.h>
#include <math.h>

enum { A, B, C, MATRICES };

struct fixture {
  salvo_context *context;
  struct dense *model[MATRICES];
  salvo_matrix *matrix[MATRICES];
};

static struct fixture make_models(int64_t blocks, int32_t edge, int percent) {
  struct fixture f = {.context = new_context(NULL)};
  const struct blocking blocking = blocking_of(blocks, &edge, 1);
  for (int i = 0; i < MATRICES; i++)
    f.model[i] = dense_random(&blocking, &blocking, SALVO_DOUBLE, percent, 0);
  return f;
}

static void make_matrices(struct fixture *f) {
  for (int i = 0; i < MATRICES; i++)
    f->matrix[i] = dense_to_matrix(f->model[i], f->context, SALVO_DOUBLE, false);
}

static void tear_down(struct fixture *f) {
  for (int i = 0; i < MATRICES; i++) dense_free(f->model[i]);
  OK(salvo_context_destroy(f->context));
}

static salvo_status multiply(struct fixture *f, double beta, const salvo_multiply_options *options,
                             int64_t *flop) {
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), f->matrix[A], f->matrix[B],
                        salvo_real(beta), f->matrix[C], options, flop);
}

static void scale_block(struct dense *dense, int64_t i, int64_t j, double factor) {
  FOR_BLOCK(dense, i, j, r, c) * value_at(dense, r, c) = creal(*value_at(dense, r, c)) * factor;
}

/* Edges on either side of SWEEP_EDGE. */
static const int32_t edges[] = {3, 17};

static void a_filter_never_hides_a_nan_or_an_infinity(void **state) {
  (void)state;
  for (int e = 0; e < COUNT_OF(edges); e++) {
    struct fixture f = make_models(3, edges[e], 100);
    FOR_BLOCKS(f.model[A], i, j) scale_block(f.model[A], i, j, i == 1 ? 0 : 1e-30);
    *value_at(f.model[A], 0, 0) = NAN;
    *value_at(f.model[B], 0, 2 * (int64_t)edges[e]) = INFINITY;
    make_matrices(&f);
    OK(multiply(&f, 0, &(salvo_multiply_options){.eps = 1}, NULL));
    struct dense *found = dense_from_matrix(f.matrix[C], f.context);
    FOR_BLOCKS(found, i, j) {
      CHECK(*presence(found, i, j) == (i == 0 || j == 2));
      if (*presence(found, i, j))
        CHECK(!isfinite(creal(*value_at(found, i * edges[e], j * edges[e]))));
    }
    dense_free(found);
    tear_down(&f);
  }
}

static void nans_do_not_cross_limits_and_beta_zero_does_not_read_c(void **state) {
  (void)state;
  for (int e = 0; e < 2 * COUNT_OF(edges); e++) {
    struct fixture f = make_models(3, edges[e / 2], 100);
    const salvo_range limit = {1, 2 * (int64_t)edges[e / 2] - 1};
    *value_at(f.model[A], 2, 0) = *value_at(f.model[B], limit.end, 2) = NAN; /* outside in k */
    *value_at(f.model[B], 1, 1) = NAN; /* spoils column 1, within the rows' limits */
    *value_at(f.model[C], 2, 2) = *value_at(f.model[C], 0, 2) = NAN;
    make_matrices(&f);
    const salvo_multiply_options options = {
        .rows = &limit, .cols = &limit, .inner = &limit, .retain_sparsity = e % 2};
    OK(multiply(&f, 0, &options, NULL));
    struct dense *found = dense_from_matrix(f.matrix[C], f.context);
    for (int64_t c = 0; c < extent(&found->cols); c++)
      for (int64_t r = 0; r < extent(&found->rows); r++)
        CHECK((isnan(creal(*value_at(found, r, c))) != 0) ==
              ((c == 1 && r >= limit.begin && r < limit.end) || (r == 0 && c == 2)));
    dense_free(found);
    tear_down(&f);
  }
}

/* Only a coarse step packs anything on one rank. */
static void coarse_blocks_keep_the_callers_nans_pattern_and_flops(void **state) {
  (void)state;
  static const double specials[] = {1, NAN, INFINITY};
  for (int s = 0; s < 2 * COUNT_OF(specials); s++) {
    struct fixture f = make_models(120, 2, 85);
    struct dense *spoiled = f.model[s % 2];
    *presence(spoiled, 0, 0) = true;
    *value_at(spoiled, 0, 0) = specials[s / 2];
    FOR_BLOCKS(f.model[A], i, j) {
      if (i == 7) scale_block(f.model[A], i, j, 0);
      *presence(f.model[A], i, j) &= i != 7;
    }
    make_matrices(&f);
    struct dense *found[2];
    int64_t flop[2];
    for (int coarsens = 0; coarsens < 2; coarsens++) {
      f.context->cpu.coarse_edge = coarsens * 32;
      OK(multiply(&f, 0, NULL, &flop[coarsens]));
      found[coarsens] = dense_from_matrix(f.matrix[C], f.context);
      if (salvo_context_ranks(f.context) == 1)
        CHECK((f.context->timers.totals[TIMER_PACK].calls > 0) == coarsens);
    }
    assert_int_equal(flop[1], flop[0]);
    FOR_ELEMENTS(found[0], i, j, r, c) {
      const double x = creal(*value_at(found[0], r, c)), y = creal(*value_at(found[1], r, c));
      CHECK(*presence(found[1], i, j) == (i != 7));
      CHECK(isnan(x) ? isnan(y) : x == y || fabs(x - y) < 1e-12);
    }
    dense_free(found[0]), dense_free(found[1]);
    tear_down(&f);
  }
}

static void set_traps(bool on) {
#ifdef __GLIBC__
#pragma omp parallel
  (on ? feenableexcept : fedisableexcept)(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
#endif
  (void)on;
}

static void the_filter_skips_the_same_products_at_any_scale(void **state) {
  (void)state;
  static const double scales[][2] = {{1, 1}, {1e150, 1e150}, {1e-150, 1e-150}, {1e290, 1e-290}};
  for (int s = 0; s < COUNT_OF(scales); s++) {
    struct fixture f = make_models(4, 3, 100);
    FOR_BLOCKS(f.model[A], i, j) {
      scale_block(f.model[A], i, j, scales[s][0] * (i == j ? 1 : i < j ? 1e-6 : 0));
      scale_block(f.model[B], i, j, scales[s][1] * (i == j ? 1 : 1e-6));
    }
    make_matrices(&f);
    int64_t flop = 0;
    set_traps(true);
    OK(multiply(&f, 0, &(salvo_multiply_options){.eps = 1e-3 * scales[s][0] * scales[s][1]},
                &flop));
    set_traps(false);
    assert_int_equal(flop, 4 * 2 * 27);
    struct dense *found = dense_from_matrix(f.matrix[C], f.context);
    FOR_BLOCKS(found, i, j) CHECK(*presence(found, i, j) == (i == j));
    dense_free(found);
    tear_down(&f);
  }
}

static void repeating_a_multiplication_takes_no_new_memory(void **state) {
  (void)state;
  for (int e = 0; e < 2 * COUNT_OF(edges); e++) {
    struct fixture f = make_models(900 / edges[e / 2], edges[e / 2], 20);
    make_matrices(&f);
    OK(salvo_context_trim(f.context));
    const salvo_multiply_options options = {.eps = e % 2 ? 3 : 0, .inner = &(salvo_range){0, 800}};
    OK(multiply(&f, 0, &options, NULL));
    const salvo_memory_stats first = host_memory(f.context);
    for (int repeat = 0; repeat < 4; repeat++) OK(multiply(&f, 0, &options, NULL));
    assert_int_equal(host_memory(f.context).system_allocations, first.system_allocations);
    assert_int_equal(host_memory(f.context).used, first.used);
    CHECK(host_memory(f.context).last_growth <= 1);
    tear_down(&f);
  }
}

struct cost {
  int64_t bytes, whole_panels;
};

/* Over all ranks, beside what two full operands would take. */
static struct cost traffic_of(const struct fixture *f) {
  salvo_counters counters = {.size = sizeof counters};
  OK(salvo_context_get_counters(f->context, &counters));
  OK(comm_reduce_integers(&f->context->comm, REDUCE_SUM, &counters.bytes_sent, 1));
  salvo_grid *grid = NULL;
  salvo_grid_info shape = {.size = sizeof shape};
  OK(salvo_grid_create(f->context, 0, 0, NULL, &grid));
  OK(salvo_grid_get_info(grid, &shape));
  const int64_t edge = extent(&f->model[A]->rows);
  return (struct cost){counters.bytes_sent,
                       (shape.rows + shape.cols - 2) * SIZEOF(double) * edge * edge};
}

static void each_panel_goes_once_to_each_rank_that_needs_it(void **state) {
  (void)state;
  struct fixture f = make_models(40, 17, 100);
  make_matrices(&f);
  OK(multiply(&f, 0, NULL, NULL));
  const struct cost traffic = traffic_of(&f);
  CHECK(traffic.bytes >= traffic.whole_panels && traffic.bytes <= traffic.whole_panels * 101 / 100);
  tear_down(&f);
}

/* B is full, but A has only its first block column. Under the filter the rest of A is there too,
 * and tiny. */
static void blocks_that_no_product_needs_are_not_sent(void **state) {
  (void)state;
  for (int filters = 0; filters < 2; filters++) {
    struct fixture f = make_models(40, 17, 100);
    FOR_BLOCKS(f.model[A], i, j) {
      if (j > 0) scale_block(f.model[A], i, j, filters ? 1e-20 : 0);
      *presence(f.model[A], i, j) = filters || j == 0;
    }
    make_matrices(&f);
    int64_t flop = 0;
    OK(multiply(&f, 0, &(salvo_multiply_options){.eps = filters ? 1e-6 : 0}, &flop));
    assert_int_equal(flop, 2 * 680 * 680 * 17);
    const struct cost traffic = traffic_of(&f);
    CHECK(traffic.bytes >= traffic.whole_panels / 40 && traffic.bytes <= traffic.whole_panels / 25);
    tear_down(&f);
  }
}

static salvo_matrix *two_rows(salvo_grid *grid, int last_owner, int64_t cols,
                              const int32_t *widths) {
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_distribution_create(grid, 2, cols, (int32_t[]){10, 10}, widths,
                               (int32_t[]){0, last_owner}, NULL, &distribution));
  OK(salvo_matrix_create(distribution, "two rows", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  return matrix;
}

static void put_constant(salvo_matrix *matrix, int64_t row, int64_t col, double value) {
  double block[100];
  for (int i = 0; i < COUNT_OF(block); i++) block[i] = value;
  OK(salvo_matrix_put_block(matrix, row, col, block));
}

/* The limits leave a gap in B's panel, and the empty block, which the filter sorts last, has the
 * same offset as the one before it. */
static void a_panel_with_a_gap_is_not_sent_from_where_it_lies(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const int last = salvo_context_ranks(context) - 1;
  const int32_t widths[] = {10, 0, 10, 10};
  salvo_grid *grid = NULL;
  OK(salvo_grid_create(context, 0, 1, NULL, &grid));
  salvo_matrix *a = two_rows(grid, last, 2, (int32_t[]){10, 10});
  salvo_matrix *b = two_rows(grid, 0, 4, widths), *c = two_rows(grid, last, 4, widths);
  if (salvo_context_rank(context) == 0) {
    for (int i = 0; i < 4; i++) put_constant(a, i / 2, i % 2, 1);
    put_constant(b, 0, 0, 1), put_constant(b, 0, 3, 777);
    put_constant(b, 1, 1, 0), put_constant(b, 1, 2, 3);
  }
  OK(salvo_matrix_assemble(a));
  OK(salvo_matrix_assemble(b));
  const salvo_multiply_options options = {.eps = 1e-9, .cols = &(salvo_range){0, 20}};
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c, &options,
                    NULL));
  double largest = 0;
  OK(salvo_matrix_norm(c, SALVO_NORM_MAX, &largest));
  CHECK(largest == 30);
  OK(salvo_context_destroy(context));
}

/* Takes every hole in the pool, and lets it grow by `room` bytes. */
static struct scope leave_room(salvo_context *context, int64_t room) {
  struct pool *pool = &context->host;
  struct scope hoard = scope_open(pool, LABEL_WORK);
  OK(salvo_context_trim(context));
  pool->limit = pool->stats.reserved;
  for (int64_t bytes = MIB; bytes > 0; bytes /= 2, hoard.status = SALVO_SUCCESS)
    while (scope_alloc(&hoard, bytes, 1)) pool->limit = pool->stats.reserved;
  pool->limit += room;
  return hoard;
}

static salvo_matrix *empty_matrix(salvo_grid *grid, int64_t rows, const int32_t *row_sizes,
                                  const int32_t *row_owners, int64_t cols,
                                  const int32_t *col_sizes) {
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_distribution_create(grid, rows, cols, row_sizes, col_sizes, row_owners, NULL,
                               &distribution));
  OK(salvo_matrix_create(distribution, "empty", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  salvo_distribution_destroy(distribution);
  return matrix;
}

/* The last rank stores nothing of A, and is sent blocks without elements. Its panel then has
 * blocks, but no values that it could be read from in place. */
static void a_holder_may_have_blocks_but_no_values(void **state) {
  (void)state;
  enum { INNER_BLOCKS = 20 };
  static const int32_t edge[] = {5}, inner[INNER_BLOCKS] = {5};
  for (int coarsens = 0; coarsens < 2; coarsens++) {
    salvo_context *context = new_context(NULL);
    context->cpu.coarsens_at_any_cost = coarsens;
    const int32_t first = 0, last = salvo_context_ranks(context) - 1;
    salvo_grid *grid = NULL;
    OK(salvo_grid_create(context, last + 1, 1, NULL, &grid));
    salvo_matrix *a = empty_matrix(grid, 1, edge, &first, INNER_BLOCKS, inner);
    salvo_matrix *b = empty_matrix(grid, INNER_BLOCKS, inner, NULL, 1, edge);
    salvo_matrix *c = empty_matrix(grid, 1, edge, &last, 1, edge);
    for (int k = 1; k < INNER_BLOCKS; k++) {
      OK(salvo_matrix_reserve_block(a, 0, k));
      OK(salvo_matrix_reserve_block(b, k, 0));
    }
    OK(salvo_matrix_assemble(a));
    OK(salvo_matrix_assemble(b));
    OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c, NULL,
                      NULL));
    struct dense *found = dense_from_matrix(c, context);
    CHECK(*presence(found, 0, 0) && dense_block_norm(found, 0, 0) == 0);
    dense_free(found);
    OK(salvo_context_destroy(context));
  }
}

static void one_rank_out_of_memory_fails_all_and_changes_nothing(void **state) {
  (void)state;
  struct fixture f = make_models(8, 3, 40);
  f.context->settings.stack_products = 16;
  use_threads(1);
  make_matrices(&f);
  const bool is_short = salvo_context_rank(f.context) == salvo_context_ranks(f.context) - 1;
  const int64_t used = host_memory(f.context).used;
  salvo_status status = SALVO_ERROR_MEMORY;
  int failures = -1;
  for (int64_t room = 0; status != SALVO_SUCCESS; room += 128, failures++) {
    struct scope hoard = is_short ? leave_room(f.context, room) : scope_open(NULL, LABEL_WORK);
    status =
        salvo_multiply(SALVO_OP_TRANSPOSE, SALVO_OP_NONE, salvo_real(2), f.matrix[A], f.matrix[B],
                       salvo_real(3), f.matrix[C], &(salvo_multiply_options){.eps = 1e-9}, NULL);
    scope_close(&hoard);
    if (status == SALVO_SUCCESS) continue;
    FAILS(status, SALVO_ERROR_MEMORY, "SALVO_HOST_LIMIT");
    CHECK(matrix_equals(f.matrix[C], f.context, f.model[C]));
    OK(salvo_context_trim(f.context));
    assert_int_equal(host_memory(f.context).used, used);
  }
  CHECK(failures > 20);
  tear_down(&f);
}

static void bad_arguments_are_named_and_change_nothing(void **state) {
  (void)state;
  struct fixture f = make_models(4, 3, 60), other = make_models(4, 5, 60);
  make_matrices(&f);
  make_matrices(&other);
  salvo_matrix *a = f.matrix[A];
  f.matrix[A] = other.matrix[A];
  FAILS(multiply(&f, 0, NULL, NULL), SALVO_ERROR_ARGUMENT, "different contexts");
  f.matrix[A] = dense_to_matrix(other.model[A], f.context, SALVO_DOUBLE, false);
  FAILS(multiply(&f, 0, NULL, NULL), SALVO_ERROR_ARGUMENT,
        "rows of op(A) (20 in 4 blocks) do not match the rows of C (12 in 4 blocks)");
  f.matrix[A] = dense_to_matrix(f.model[A], f.context, SALVO_FLOAT, false);
  FAILS(multiply(&f, 0, NULL, NULL), SALVO_ERROR_ARGUMENT, "is float, but C");
  f.matrix[A] = a;
  FAILS(multiply(&f, 0, &(salvo_multiply_options){.eps = -1}, NULL), SALVO_ERROR_ARGUMENT,
        "threshold is -1");
  FAILS(multiply(&f, 0, &(salvo_multiply_options){.cols = &(salvo_range){0, 13}}, NULL),
        SALVO_ERROR_ARGUMENT, "column limits [0, 13)");
  FAILS(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, (salvo_scalar){1, 2}, a, a, salvo_real(0),
                       f.matrix[C], NULL, NULL),
        SALVO_ERROR_ARGUMENT, "imaginary part 2");
  const int rank = salvo_context_rank(f.context), ranks = salvo_context_ranks(f.context);
  if (ranks > 1)
    FAILS(multiply(&f, rank, NULL, NULL), SALVO_ERROR_ARGUMENT, "the ranks disagree on beta");
  f.matrix[A] = rank ? a : f.matrix[B];
  if (ranks > 1)
    FAILS(multiply(&f, 0, NULL, NULL), SALVO_ERROR_ARGUMENT, "disagree on which matrix A is");
  f.matrix[A] = a;
  if (rank == ranks - 1) OK(salvo_matrix_reserve_block(a, 0, 0));
  FAILS(multiply(&f, 0, NULL, NULL), SALVO_ERROR_ARGUMENT, "call salvo_matrix_assemble first");
  CHECK(matrix_equals(f.matrix[C], f.context, f.model[C]));
  tear_down(&f);
  tear_down(&other);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_filter_never_hides_a_nan_or_an_infinity),
      cmocka_unit_test(nans_do_not_cross_limits_and_beta_zero_does_not_read_c),
      cmocka_unit_test(coarse_blocks_keep_the_callers_nans_pattern_and_flops),
      cmocka_unit_test(the_filter_skips_the_same_products_at_any_scale),
      cmocka_unit_test(repeating_a_multiplication_takes_no_new_memory),
      cmocka_unit_test(each_panel_goes_once_to_each_rank_that_needs_it),
      cmocka_unit_test(blocks_that_no_product_needs_are_not_sent),
      cmocka_unit_test(a_panel_with_a_gap_is_not_sent_from_where_it_lies),
      cmocka_unit_test(a_holder_may_have_blocks_but_no_values),
      cmocka_unit_test(one_rank_out_of_memory_fails_all_and_changes_nothing),
      cmocka_unit_test(bad_arguments_are_named_and_change_nothing),
  };
  return RUN_TESTS(tests);
}
