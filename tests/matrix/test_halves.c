/* Filling a matrix that has a symmetry, by every route: from either triangle or both, and from
 * halves that contradict each other. */
#include "support/variety.h"

#include "base/element.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- The routes. Each is given the blocks that are present in a general model. ---- */

typedef salvo_status (*block_call)(salvo_matrix *, int64_t, int64_t, const void *);

static void queue_block(const struct variety *v, const struct dense *given, int64_t i, int64_t j,
                        block_call call, salvo_matrix *matrix) {
  void *block = typed_array(v, NULL, (int64_t)given->rows.size[i] * given->cols.size[j]);
  int64_t next = 0;
  FOR_BLOCK(given, i, j, r, c)
  element_set(v->type, block, next++, scalar_of(*value_at(given, r, c)));
  if (random_below(salvo_context_ranks(v->context)) == salvo_context_rank(v->context))
    OK(call(matrix, i, j, block));
  free(block);
}

static salvo_status by_puts(const struct variety *v, const struct dense *given,
                            salvo_matrix *matrix) {
  FOR_BLOCKS(given, i, j) {
    if (*presence(given, i, j)) queue_block(v, given, i, j, salvo_matrix_put_block, matrix);
  }
  return salvo_matrix_assemble(matrix);
}

static salvo_status by_dense(const struct variety *v, const struct dense *given,
                             salvo_matrix *matrix) {
  const int64_t n = extent(&given->rows);
  void *array = typed_array(v, given->values, n * n);
  const salvo_status status = salvo_matrix_from_dense(matrix, array, n);
  free(array);
  return status;
}

/* Columns are dealt round in threes. */
static salvo_status by_block_cyclic(const struct variety *v, const struct dense *given,
                                    salvo_matrix *matrix) {
  const int64_t n = extent(&given->rows);
  salvo_block_cyclic layout = {.block_rows = 4, .block_cols = 3, .leading_dimension = n};
  OK(salvo_grid_create(v->context, 1, 0, NULL, &layout.grid));
  void *array = typed_array(v, NULL, n * n);
  for (int64_t i = 0, next = 0; i < n * n; i++)
    if (i / n / 3 % salvo_context_ranks(v->context) == salvo_context_rank(v->context))
      element_set(v->type, array, next++, scalar_of(given->values[i]));
  const salvo_status status = salvo_matrix_from_block_cyclic(matrix, &layout, array);
  salvo_grid_destroy(layout.grid);
  free(array);
  return status;
}

/* Zeros are listed where `listed` has none, unless that is NULL. */
static salvo_status by_csr_with_zeros(const struct variety *v, const struct dense *given,
                                      const struct dense *listed, salvo_matrix *matrix) {
  const int64_t n = extent(&given->rows), rank = salvo_context_rank(v->context),
                ranks = salvo_context_ranks(v->context);
  const salvo_range rows = {n * rank / ranks, n * (rank + 1) / ranks};
  int64_t *start = allocate(n + 1, sizeof *start), *cols = allocate(n * n, sizeof *cols), next = 0;
  void *values = typed_array(v, NULL, n * n);
  for (int64_t r = rows.begin; r < rows.end; start[++r - rows.begin] = next)
    for (int64_t c = 0; c < n; c++) {
      if (*value_at(given, r, c) == 0 && (!listed || *value_at(listed, r, c) == 0)) continue;
      element_set(v->type, values, next, scalar_of(*value_at(given, r, c)));
      cols[next++] = c;
    }
  const salvo_status status = salvo_matrix_from_csr(matrix, rows, start, cols, values);
  free(start), free(cols), free(values);
  return status;
}

static salvo_status by_csr(const struct variety *v, const struct dense *given,
                           salvo_matrix *matrix) {
  return by_csr_with_zeros(v, given, NULL, matrix);
}

enum { PUTS, DENSE, BLOCK_CYCLIC, CSR, ROUTES };
static salvo_status (*const routes[ROUTES])(const struct variety *, const struct dense *,
                                            salvo_matrix *) = {by_puts, by_dense, by_block_cyclic,
                                                               by_csr};

/* ---- What is given ---- */

enum portion { BOTH, UPPER_BLOCKS, LOWER_BLOCKS, UPPER, LOWER, EACH_PAIR_ONCE, PARTS };

static struct dense *part_of(const struct dense *model, enum portion part) {
  struct dense *given = dense_apply(model, SALVO_OP_NONE);
  FOR_BLOCKS(given, i, j) {
    if ((part == UPPER_BLOCKS && i > j) || (part == LOWER_BLOCKS && i < j))
      *presence(given, i, j) = false;
    FOR_BLOCK(given, i, j, r, c) {
      if (!*presence(given, i, j) || (part == UPPER && r > c) || (part == LOWER && r < c) ||
          (part == EACH_PAIR_ONCE && r != c && (r < c) == (r + c) % 2))
        *value_at(given, r, c) = 0;
    }
  }
  return given;
}

static void expect_from(struct variety *v, int route, enum portion part, struct sample wanted) {
  struct dense *given = part_of(wanted.model, part);
  OK(salvo_matrix_clear(wanted.matrix));
  OK(routes[route](v, given, wanted.matrix));
  expect_values(v, wanted.matrix, wanted.model, 0);
  dense_free(given);
}

static void check_triangles(struct variety *v) {
  static const int parts[ROUTES] = {UPPER, EACH_PAIR_ONCE, EACH_PAIR_ONCE, PARTS};
  if (v->symmetry == SALVO_GENERAL) return;
  const struct sample a = sample_random(v, v->symmetry);
  for (int route = 0; route < ROUTES; route++)
    expect_from(v, route, (enum portion)random_below(parts[route]), a);
}

/* On several ranks, the matrix stores blocks on both sides of the diagonal. */
static void either_triangle_fills_blocks_of_one(void **state) {
  (void)state;
  struct variety v = {.context = varied_context(), .type = SALVO_DOUBLE};
  const struct blocking ones = blocking_of(64, (int32_t[]){1}, 1);
  struct dense *model = dense_mirror(dense_random(&ones, &ones, v.type, 100, 0), SALVO_SYMMETRIC);
  const struct sample a = {model, dense_to_matrix(model, v.context, v.type, false)};
  for (int route = DENSE; route < ROUTES; route++) {
    expect_from(&v, route, UPPER, a);
    expect_from(&v, route, LOWER, a);
  }
  dense_free(model);
  OK(salvo_context_destroy(v.context));
}

/* ---- Contradictions ---- */

/* All blocks of a fixed shape, at a scale from the whole range of the type. */
static struct sample full_sample(struct variety *v, double *scale) {
  v->rows = v->cols = blocking_of(6, (int32_t[]){2, 3, 0, 4, 2, 3}, 6);
  *scale = ldexp(1, (int)(random_below(3) - 1) * (type_is_double(v->type) ? 960 : 90));
  struct dense *model = dense_random(&v->rows, &v->cols, v->type, 100, 0);
  FOR_ELEMENTS(model, i, j, r, c) * value_at(model, r, c) *= *scale;
  return sample_of(v, dense_mirror(model, v->symmetry));
}

static const char *words_for(int64_t i, int64_t j) {
  static char words[64];
  if (i == j)
    snprintf(words, sizeof words, "diagonal block (%d, %d)", (int)i, (int)j);
  else
    snprintf(words, sizeof words, "block (%d, %d) contradicts", (int)min64(i, j), (int)max64(i, j));
  return words;
}

static void spoil(const struct variety *v, double scale, double complex *value) {
  const double slightly = scale * (type_is_double(v->type) ? 1e-11 : 1e-4);
  const double complex wrong[] = {*value + slightly, -*value, 0, NAN, INFINITY};
  *value = wrong[random_below(COUNT_OF(wrong))];
}

static void check_contradictions(struct variety *v) {
  if (v->symmetry == SALVO_GENERAL) return;
  double scale = 0;
  const struct sample a = full_sample(v, &scale);
  feclearexcept(FE_ALL_EXCEPT);
  for (int route = 0; route < ROUTES; route++) {
    const int64_t i = 3 + random_below(3), j = one_in(2) ? i : 3 + random_below(3);
    /* All values differ from the matrix's, so that any that entered would show. */
    struct dense *given = part_of(a.model, BOTH);
    FOR_ELEMENTS(given, k, l, r, c) * value_at(given, r, c) /= 2;
    spoil(v, scale, value_at(given, v->rows.first[i] + 1, v->cols.first[j]));
    /* A far larger block in other rows hides nothing. */
    FOR_BLOCK(given, 0, 0, r, c) * value_at(given, r, c) *= 0x1p30;
    FAILS(routes[route](v, given, a.matrix), SALVO_ERROR_ARGUMENT, words_for(i, j));
    CHECK(!fetestexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO));
    OK(salvo_matrix_scale(a.matrix, salvo_real(1)));
    expect_values(v, a.matrix, a.model, 0);
    dense_free(given);
  }
}

/* All else is exact, so a check by the bits must not overlook an element that faces itself. */
static void check_elements_on_the_diagonal(struct variety *v) {
  const double complex value = type_is_complex(v->type) ? 1 + I : 1;
  if (v->symmetry == SALVO_GENERAL || mirrored(value, v->symmetry) == value) return;
  double scale = 0;
  const struct sample a = full_sample(v, &scale);
  struct dense *given = part_of(a.model, BOTH);
  const int64_t last = v->rows.first[4] - 1;
  *value_at(given, last, last) = scale * value;
  FAILS(routes[random_below(ROUTES)](v, given, a.matrix), SALVO_ERROR_ARGUMENT, words_for(3, 3));
  dense_free(given);
}

static void check_half_filled_diagonal_blocks(struct variety *v) {
  if (v->symmetry == SALVO_GENERAL) return;
  double scale = 0;
  const struct sample a = full_sample(v, &scale);
  struct dense *given = part_of(a.model, BOTH);
  FOR_BLOCK(given, 3, 3, r, c) * value_at(given, r, c) *= r <= c;
  FAILS(routes[random_below(ROUTES)](v, given, a.matrix), SALVO_ERROR_ARGUMENT, words_for(3, 3));
  dense_free(given);
  /* In an array, every zero is given. */
  given = part_of(a.model, EACH_PAIR_ONCE);
  FAILS(routes[DENSE + random_below(2)](v, given, a.matrix), SALVO_ERROR_ARGUMENT, "block (");
  dense_free(given);
}

static void check_listed_zeros(struct variety *v) {
  if (v->symmetry == SALVO_GENERAL) return;
  double scale = 0;
  const struct sample a = full_sample(v, &scale);
  /* One triangle may list zeros in the other: in its diagonal blocks, or everywhere. */
  const bool is_upper = one_in(2);
  struct dense *given = part_of(a.model, is_upper ? UPPER : LOWER),
               *listed = part_of(a.model, one_in(2)  ? BOTH
                                          : is_upper ? UPPER_BLOCKS
                                                     : LOWER_BLOCKS);
  OK(salvo_matrix_clear(a.matrix));
  OK(by_csr_with_zeros(v, given, listed, a.matrix));
  expect_values(v, a.matrix, a.model, 0);
  dense_free(given), dense_free(listed);
  /* Once pairs change sides, a single zero contradicts the value that it faces. */
  given = part_of(a.model, EACH_PAIR_ONCE), listed = part_of(a.model, EACH_PAIR_ONCE);
  const int64_t i = 3 + random_below(3), j = one_in(2) ? i : 3 + random_below(3),
                r = v->rows.first[i] + 1, c = v->cols.first[j];
  *value_at(listed, r, c) = *value_at(listed, c, r) = 1;
  FAILS(by_csr_with_zeros(v, given, listed, a.matrix), SALVO_ERROR_ARGUMENT, words_for(i, j));
  /* It may face another zero, or nothing. */
  *value_at(given, r, c) = *value_at(given, c, r) = 0;
  *value_at(a.model, r, c) = *value_at(a.model, c, r) = 0;
  *value_at(listed, c, r) = one_in(2);
  OK(by_csr_with_zeros(v, given, listed, a.matrix));
  expect_values(v, a.matrix, a.model, 0);
  dense_free(given), dense_free(listed);
}

/* Each element is off in its last digits, and blocks (3, 3) and (1, 4) hold nothing but noise. */
static void check_rounding(struct variety *v) {
  if (v->symmetry == SALVO_GENERAL) return;
  double scale = 0;
  const struct sample a = full_sample(v, &scale);
  const double noise = 4 * scale * (type_is_double(v->type) ? DBL_EPSILON : FLT_EPSILON);
  struct dense *given = part_of(a.model, BOTH), *first = NULL;
  FOR_ELEMENTS(given, i, j, r, c) {
    if ((i == 3 && j == 3) || i * j == 4) *value_at(given, r, c) = 0;
    *value_at(given, r, c) += noise * random_number(v, false);
  }
  for (int route = 0; route < ROUTES; route++) {
    OK(routes[route](v, given, a.matrix));
    struct dense *found = dense_from_matrix(a.matrix, v->context);
    FOR_ELEMENTS(found, i, j, r, c) {
      CHECK(*value_at(found, r, c) == mirrored(*value_at(found, c, r), v->symmetry));
      CHECK(cabs(*value_at(found, r, c) - *value_at(given, r, c)) <= 2 * noise);
      CHECK(!first || *value_at(found, r, c) == *value_at(first, r, c));
    }
    if (first) dense_free(first);
    first = found;
  }
  dense_free(given), dense_free(first);
}

/* ---- Sums, pointers and repeated puts ---- */

struct pair {
  salvo_context *context;
  salvo_matrix *a, *c;
  bool is_first; /* rank */
};

/* Two symmetric matrices of two by two blocks of 2 x 2, without blocks. */
static struct pair open_pair(void) {
  struct pair pair = {.context = varied_context()};
  const struct blocking twos = blocking_of(2, (int32_t[]){2}, 1);
  struct dense *model = dense_mirror(dense_empty(&twos, &twos), SALVO_SYMMETRIC);
  pair.a = dense_to_matrix(model, pair.context, SALVO_DOUBLE, false);
  pair.c = dense_to_matrix(model, pair.context, SALVO_DOUBLE, false);
  pair.is_first = salvo_context_rank(pair.context) == 0;
  dense_free(model);
  return pair;
}

static double element_of(const salvo_matrix *matrix, int row, int col) {
  double array[4][4];
  OK(salvo_matrix_to_dense(matrix, array, 4));
  return array[col][row];
}

static const double upper_half[] = {1, 0, 2, 1}, lower_half[] = {1, 2, 0, 1};

static void the_last_put_under_each_name_counts(void **state) {
  (void)state;
  const struct pair pair = open_pair();
  const double wrong[] = {5, 6, 7, 8}, nans[] = {NAN, INFINITY, INFINITY, 1};
  for (int64_t row = 0; row < 2; row++) {
    OK(salvo_matrix_put_block(pair.a, row, 0, wrong));
    OK(salvo_matrix_put_block(pair.a, 0, row, wrong));
  }
  OK(salvo_matrix_put_block(pair.a, 0, 0, nans));
  OK(salvo_matrix_put_block(pair.a, 0, 1, upper_half));
  OK(salvo_matrix_put_block(pair.a, 1, 0, lower_half));
  OK(salvo_matrix_accumulate_block(pair.a, 0, 1, upper_half));
  OK(salvo_matrix_accumulate_block(pair.a, 1, 0, lower_half));
  OK(salvo_matrix_assemble(pair.a));
  CHECK(element_of(pair.a, 0, 3) == 6 && isnan(element_of(pair.a, 0, 0)));
  /* A later assembly replaces the pair by either name. */
  OK(salvo_matrix_put_block(pair.a, 1, 0, wrong));
  OK(salvo_matrix_assemble(pair.a));
  CHECK(element_of(pair.a, 0, 3) == 6 && element_of(pair.a, 1, 2) == 7);
  OK(salvo_context_destroy(pair.context));
}

static salvo_status multiply(const salvo_matrix *a, double beta, salvo_matrix *c) {
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, a, salvo_real(beta), c,
                        NULL, NULL);
}

static void expect_refusals(struct pair pair) {
  const salvo_status refused = SALVO_ERROR_ARGUMENT;
  const char *words = words_for(1, 1);
  double array[16];
  FAILS(multiply(pair.a, 0, pair.c), refused, words);
  FAILS(multiply(pair.c, 1, pair.a), refused, words);
  FAILS(salvo_matrix_copy(pair.a, pair.c), refused, words);
  FAILS(salvo_matrix_scale(pair.a, salvo_real(2)), refused, words);
  FAILS(salvo_matrix_to_dense(pair.a, array, 4), refused, words);
  FAILS(salvo_matrix_write(pair.a, scratch_path(0, "half.mtx"), NULL), refused, words);
  FAILS(salvo_density_matrix(pair.a, NULL, NULL, 1, pair.c, NULL, NULL), refused, words);
}

static void a_sum_needs_the_symmetry_only_when_it_is_read(void **state) {
  (void)state;
  const struct pair pair = open_pair();
  if (pair.is_first) OK(salvo_matrix_put_block(pair.a, 1, 1, upper_half));
  if (pair.is_first) OK(salvo_matrix_accumulate_block(pair.a, 1, 1, upper_half));
  OK(salvo_matrix_assemble(pair.a));
  expect_refusals(pair);
  OK(salvo_matrix_reserve_block(pair.a, 0, 1));
  OK(salvo_matrix_assemble(pair.a));
  expect_refusals(pair);
  for (int term = 0; term < 2; term++) {
    if (pair.is_first) OK(salvo_matrix_accumulate_block(pair.a, 1, 1, lower_half));
    OK(salvo_matrix_assemble(pair.a));
  }
  CHECK(element_of(pair.a, 3, 2) == 4);
  OK(salvo_context_destroy(pair.context));
}

static void a_block_that_is_written_through_a_pointer_is_checked_by_each_reader(void **state) {
  (void)state;
  const struct pair pair = open_pair();
  enum { SYMMETRIZING, SETTING, MULTIPLYING, REMEDIES };
  for (int remedy = 0; remedy < REMEDIES; remedy++) {
    salvo_block block;
    double elsewhere[4];
    OK(salvo_matrix_clear(pair.a));
    OK(salvo_matrix_reserve_block(pair.a, 1, 1));
    OK(salvo_matrix_assemble(pair.a));
    OK(salvo_matrix_get_block(pair.a, 1, 1, remedy ? SALVO_READ : SALVO_READ_WRITE, &block));
    if (remedy && block.values) OK(salvo_matrix_block_at(pair.a, 0, SALVO_READ_WRITE, &block));
    double *values = block.values ? block.values : elsewhere;
    values[1] = values[2] = 2;
    OK(multiply(pair.a, 0, pair.c));
    values[1] = 0;
    expect_refusals(pair);
    if (remedy == SYMMETRIZING) OK(salvo_matrix_symmetrize(SALVO_SYMMETRIC, pair.a, pair.a));
    if (remedy == SETTING) OK(salvo_matrix_set(pair.a, salvo_real(1)));
    if (remedy == MULTIPLYING) OK(multiply(pair.c, 0, pair.a));
    CHECK(element_of(pair.a, 3, 2) == (remedy != MULTIPLYING));
  }
  OK(salvo_context_destroy(pair.context));
}

static void a_listed_zero_keeps_no_mark(void **state) {
  (void)state;
  const struct pair pair = open_pair();
  const salvo_range rows = {0, pair.is_first ? 2 : 0};
  OK(salvo_matrix_from_csr(pair.a, rows, (int64_t[]){0, 4, 6}, (int64_t[]){0, 1, 2, 3, 0, 1},
                           (double[]){1, 0, 5, 0, 0, 0}));
  CHECK(element_of(pair.a, 2, 0) == 5);
  for (int col = 1; col < 4; col += 2) CHECK(!signbit(element_of(pair.a, 0, col)));
  OK(salvo_context_destroy(pair.context));
}

static void a_trusted_matrix_and_its_dbcsr_file_keep_what_was_put(void **state) {
  (void)state;
  const struct pair pair = open_pair();
  salvo_grid *grid = NULL;
  salvo_matrix *read = NULL;
  const char *path = scratch_path(0, "noisy.dbcsr");
  OK(salvo_matrix_trust_symmetry(pair.a));
  OK(salvo_matrix_put_block(pair.a, 1, 1, (double[]){1, 2.000001, 2, 3}));
  OK(salvo_matrix_assemble(pair.a));
  OK(salvo_matrix_write(pair.a, path, &(salvo_write_options){.format = SALVO_FORMAT_DBCSR}));
  OK(salvo_grid_create(pair.context, 0, 0, NULL, &grid));
  OK(salvo_matrix_read(grid, path, NULL, &read));
  CHECK(element_of(read, 2, 3) == 2 && element_of(read, 3, 2) == 2.000001);
  salvo_matrix_info info = {.size = sizeof info};
  OK(salvo_matrix_get_info(read, &info));
  CHECK(info.symmetry == SALVO_SYMMETRIC);
  OK(salvo_context_destroy(pair.context));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      VARIETY_TEST(check_triangles),
      cmocka_unit_test(either_triangle_fills_blocks_of_one),
      VARIETY_TEST(check_contradictions),
      VARIETY_TEST(check_elements_on_the_diagonal),
      VARIETY_TEST(check_half_filled_diagonal_blocks),
      VARIETY_TEST(check_listed_zeros),
      VARIETY_TEST(check_rounding),
      cmocka_unit_test(the_last_put_under_each_name_counts),
      cmocka_unit_test(a_sum_needs_the_symmetry_only_when_it_is_read),
      cmocka_unit_test(a_block_that_is_written_through_a_pointer_is_checked_by_each_reader),
      cmocka_unit_test(a_listed_zero_keeps_no_mark),
      cmocka_unit_test(a_trusted_matrix_and_its_dbcsr_file_keep_what_was_put)};
  return RUN_TESTS(tests);
}
