/* Each operation against a dense reference, for every type and symmetry. */
#include "support/variety.h"

#include <math.h>
#include <stdlib.h>

/* The variety's own, or general. */
static salvo_symmetry either_symmetry(const struct variety *v) {
  return one_in(2) ? v->symmetry : SALVO_GENERAL;
}

static void check_copies(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry), b = sample_random(v, either_symmetry(v));
  OK(salvo_matrix_copy(a.matrix, b.matrix));
  expect_matrix(v, b.matrix, a.model);
  for (salvo_op op = SALVO_OP_NONE; op <= SALVO_OP_CONJUGATE_TRANSPOSE; op++) {
    struct dense *wanted = dense_apply(a.model, op);
    const struct sample to =
        sample_of(v, dense_mirror(dense_random(&wanted->rows, &wanted->cols, v->type, 30, 0),
                                  either_symmetry(v)));
    OK(salvo_matrix_transpose(op, a.matrix, to.matrix));
    expect_matrix(v, to.matrix, wanted);
    if (v->is_square) OK(salvo_matrix_transpose(op, to.matrix, to.matrix));
    if (v->is_square) expect_matrix(v, to.matrix, a.model);
    dense_free(wanted);
  }
  const struct sample other = sample_random(v, SALVO_GENERAL);
  salvo_matrix *like = NULL;
  OK(salvo_matrix_create_like(a.matrix, "like", &like));
  OK(salvo_matrix_swap(a.matrix, other.matrix));
  expect_matrix(v, a.matrix, other.model);
  OK(salvo_matrix_copy(other.matrix, like));
  expect_matrix(v, like, a.model);
  salvo_matrix_info info = {.size = sizeof info};
  OK(salvo_matrix_get_info(like, &info));
  CHECK(info.symmetry == v->symmetry && info.type == v->type);
  salvo_matrix_destroy(like);
}

static void check_symmetrize(struct variety *v) {
  if (v->symmetry == SALVO_GENERAL) return;
  const struct sample a =
      sample_random(v, one_in(2) ? SALVO_GENERAL : (salvo_symmetry)random_below(5));
  const struct sample to =
      a.model->symmetry == SALVO_GENERAL && one_in(3) ? a : sample_random(v, either_symmetry(v));
  struct dense *wanted = dense_empty(&v->rows, &v->cols);
  FOR_BLOCKS(wanted, i, j) * presence(wanted, i, j) =
      *presence(a.model, i, j) || *presence(a.model, j, i);
  FOR_ELEMENTS(wanted, i, j, r, c) * value_at(wanted, r, c) =
      (*value_at(a.model, r, c) + mirrored(*value_at(a.model, c, r), v->symmetry)) / 2;
  OK(salvo_matrix_symmetrize(v->symmetry, a.matrix, to.matrix));
  expect_matrix(v, to.matrix, wanted);
  dense_free(wanted);
}

static void check_add(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry),
                      b = one_in(5) ? a : sample_random(v, either_symmetry(v));
  for (int round = 0; round < 3; round++) {
    const double complex alpha = random_number(v, needs_real_factors(v)) / 2;
    const double complex beta = round == 2  ? 0
                                : one_in(3) ? 1
                                            : random_number(v, needs_real_factors(v)) / 2;
    FOR_BLOCKS(b.model, i, j) * presence(b.model, i, j) =
        *presence(a.model, i, j) || (beta != 0 && *presence(b.model, i, j));
    FOR_ELEMENTS(b.model, i, j, r, c) * value_at(b.model, r, c) =
        alpha * *value_at(a.model, r, c) + beta * *value_at(b.model, r, c);
    OK(salvo_matrix_add(scalar_of(alpha), a.matrix, scalar_of(beta), b.matrix));
    expect_matrix(v, b.matrix, b.model);
  }
}

static void check_hadamard(struct variety *v) {
  static const salvo_symmetry even[] = {SALVO_GENERAL, SALVO_SYMMETRIC, SALVO_SYMMETRIC,
                                        SALVO_HERMITIAN, SALVO_HERMITIAN};
  const struct sample a = sample_random(v, v->symmetry), b = sample_random(v, even[v->symmetry]);
  const struct sample product = one_in(3) ? a : sample_random(v, either_symmetry(v));
  FOR_BLOCKS(a.model, i, j) * presence(product.model, i, j) =
      *presence(a.model, i, j) && *presence(b.model, i, j);
  FOR_ELEMENTS(a.model, i, j, r, c) * value_at(product.model, r, c) =
      *value_at(a.model, r, c) * *value_at(b.model, r, c);
  OK(one_in(2) ? salvo_matrix_hadamard(a.matrix, b.matrix, product.matrix)
               : salvo_matrix_hadamard(b.matrix, a.matrix, product.matrix));
  expect_matrix(v, product.matrix, product.model);
}

/* One that the symmetry allows on the diagonal. */
static double complex own_image(const struct variety *v) {
  const double complex value = random_number(v, false);
  return v->symmetry == SALVO_GENERAL ? value : (value + mirrored(value, v->symmetry)) / 2;
}

static void check_set_scale_and_filter(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry);
  const double complex factor = random_number(v, needs_real_factors(v)), value = own_image(v);
  const double eps = 0.7 * cabs(factor);
  OK(salvo_matrix_scale(a.matrix, scalar_of(factor)));
  FOR_ELEMENTS(a.model, i, j, r, c) * value_at(a.model, r, c) *= factor;
  OK(salvo_matrix_filter(a.matrix, eps));
  FOR_BLOCKS(a.model, i, j) {
    if (dense_block_norm(a.model, i, j) >= eps) continue;
    *presence(a.model, i, j) = false;
    FOR_BLOCK(a.model, i, j, r, c) * value_at(a.model, r, c) = 0;
  }
  expect_matrix(v, a.matrix, a.model);
  OK(salvo_matrix_set(a.matrix, scalar_of(value)));
  FOR_ELEMENTS(a.model, i, j, r, c) * value_at(a.model, r, c) =
      *presence(a.model, i, j) ? value : 0;
  expect_matrix(v, a.matrix, a.model);
}

static double complex *random_vector(const struct variety *v, int64_t length) {
  double complex *vector = allocate(length, sizeof *vector);
  for (int64_t i = 0; i < length; i++) vector[i] = random_number(v, false);
  return vector;
}

static void check_scale_by_vectors(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry);
  const int64_t rows = extent(&v->rows), cols = extent(&v->cols);
  double complex *left = random_vector(v, rows), *right = random_vector(v, cols);
  for (int64_t i = 0; v->symmetry != SALVO_GENERAL && i < rows; i++)
    right[i] = needs_real_factors(v) ? conj(left[i]) : left[i];
  void *lefts = typed_array(v, left, rows), *rights = typed_array(v, right, cols);
  if (v->symmetry == SALVO_GENERAL) OK(salvo_matrix_scale_by_vectors(a.matrix, lefts, NULL));
  OK(salvo_matrix_scale_by_vectors(a.matrix, v->symmetry == SALVO_GENERAL ? NULL : lefts, rights));
  FOR_ELEMENTS(a.model, i, j, r, c) * value_at(a.model, r, c) *= left[r] * right[c];
  expect_matrix(v, a.matrix, a.model);
  free(left), free(right), free(lefts), free(rights);
}

static void check_diagonal(struct variety *v) {
  if (!v->is_square) return;
  const struct sample a = sample_random(v, v->symmetry), b = sample_random(v, v->symmetry);
  const int64_t n = extent(&v->rows);
  const double complex shift = own_image(v);
  double complex trace = 0;
  salvo_scalar found;
  void *diagonal = typed_array(v, NULL, n);
  OK(salvo_matrix_add_to_diagonal(a.matrix, scalar_of(shift)));
  OK(salvo_matrix_trace(a.matrix, &found));
  OK(salvo_matrix_get_diagonal(a.matrix, diagonal));
  OK(salvo_matrix_set_diagonal(b.matrix, diagonal));
  for (int64_t i = 0; i < v->rows.count; i++)
    *presence(a.model, i, i) = *presence(b.model, i, i) = true;
  for (int64_t i = 0; i < n; i++)
    trace += *value_at(b.model, i, i) = *value_at(a.model, i, i) += shift;
  expect_near(v, found.re + I * found.im, trace, (double)n);
  expect_matrix(v, a.matrix, a.model);
  expect_matrix(v, b.matrix, b.model);
  free(diagonal);
}

static void check_reductions(struct variety *v) {
  const salvo_symmetry other =
      v->is_square && one_in(2) ? (salvo_symmetry)random_below(5) : v->symmetry;
  const struct sample a = sample_random(v, v->symmetry), b = sample_random(v, other);
  const int64_t rows = extent(&v->rows), cols = extent(&v->cols);
  long double complex dot = 0;
  long double squares = 0;
  double wanted[3] = {0}, filled = 0, found = 0, *sums = allocate(rows, sizeof *sums);
  FOR_ELEMENTS(a.model, i, j, r, c) {
    const double size = cabs(*value_at(a.model, r, c));
    dot += conj(*value_at(a.model, r, c)) * *value_at(b.model, r, c);
    squares += size * size;
    filled += *presence(a.model, i, j);
    wanted[SALVO_NORM_MAX] = fmax(wanted[SALVO_NORM_MAX], size);
    wanted[SALVO_NORM_GERSHGORIN] = fmax(wanted[SALVO_NORM_GERSHGORIN], sums[r] += size);
  }
  wanted[SALVO_NORM_FROBENIUS] = (double)sqrtl(squares);
  salvo_scalar product;
  OK(salvo_matrix_dot(a.matrix, b.matrix, &product));
  expect_near(v, product.re + I * product.im, (double complex)dot, (double)(rows + cols));
  OK(salvo_matrix_dot(a.matrix, a.matrix, &product));
  expect_near(v, product.re + I * product.im, (double)squares, (double)squares);
  for (salvo_norm which = SALVO_NORM_FROBENIUS; which <= SALVO_NORM_GERSHGORIN; which++) {
    OK(salvo_matrix_norm(a.matrix, which, &found));
    expect_near(v, found, wanted[which], wanted[which]);
  }
  OK(salvo_matrix_occupancy(a.matrix, &found));
  CHECK(found == filled / fmax((double)(rows * cols), 1));
  free(sums);
}

static void check_multiply_vector(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry);
  for (salvo_op op = SALVO_OP_NONE; op <= SALVO_OP_CONJUGATE_TRANSPOSE; op++) {
    struct dense *applied = dense_apply(a.model, op);
    const int64_t rows = extent(&applied->rows), cols = extent(&applied->cols);
    const double complex alpha = random_number(v, false),
                         beta = one_in(2) ? 0 : random_number(v, false);
    double complex *x = random_vector(v, cols), *y = random_vector(v, rows);
    if (beta == 0 && rows > 0) y[0] = NAN;
    void *xs = typed_array(v, x, cols), *ys = typed_array(v, y, rows);
    OK(salvo_matrix_multiply_vector(op, scalar_of(alpha), a.matrix, xs, scalar_of(beta), ys));
    for (int64_t r = 0; r < rows; r++) {
      double complex sum = beta == 0 ? 0 : beta * y[r];
      for (int64_t c = 0; c < cols; c++) sum += alpha * *value_at(applied, r, c) * x[c];
      expect_near(v, typed_value(v, ys, r), sum, (double)cols + 1);
    }
    free(x), free(y), free(xs), free(ys);
    dense_free(applied);
  }
}

/* Large enough for the rows to be cut into parts. In a band, each part reaches its own columns. */
static void check_multiply_long_vector(struct variety *v) {
  if (v->symmetry == SALVO_GENERAL) return;
  v->rows = v->cols = blocking_random(90, 1, 16);
  const int64_t length = extent(&v->rows), reach = one_in(2) ? 25 : v->rows.count;
  struct dense *model = dense_random(&v->rows, &v->cols, v->type, 90, 2);
  FOR_BLOCKS(model, i, j) {
    if (llabs(i - j) <= reach && i % 29 != 0 && j % 29 != 0) continue;
    *presence(model, i, j) = false;
    FOR_BLOCK(model, i, j, r, c) * value_at(model, r, c) = 0;
  }
  const struct sample a = sample_of(v, dense_mirror(model, v->symmetry));
  double complex *x = random_vector(v, length);
  void *xs = typed_array(v, x, length);
  void *ys[] = {typed_array(v, NULL, length), typed_array(v, NULL, length)};
  for (int turn = 0; turn < 2; turn++) {
    use_threads(turn == 0 ? 1 : 3);
    OK(salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), a.matrix, xs, salvo_real(0),
                                    ys[turn]));
  }
  for (int64_t r = 0; r < length; r++) {
    double complex sum = 0;
    for (int64_t c = 0; c < length; c++) sum += *value_at(model, r, c) * x[c];
    expect_near(v, typed_value(v, ys[0], r), sum, (double)length);
    CHECK(typed_value(v, ys[0], r) == typed_value(v, ys[1], r));
  }
  free(x), free(xs), free(ys[0]), free(ys[1]);
}

static void check_lookup(struct variety *v) {
  const struct sample a = sample_random(v, v->symmetry);
  FOR_BLOCKS(a.model, i, j) {
    salvo_block block;
    int owner = 0;
    OK(salvo_matrix_get_block(a.matrix, i, j, SALVO_READ, &block));
    OK(salvo_matrix_block_owner(a.matrix, i, j, &owner));
    CHECK((block.values != NULL) ==
          (*presence(a.model, i, j) && owner == salvo_context_rank(v->context)));
    for (int e = 0; block.values && e < block.rows * block.cols; e++) {
      const int r = e % block.rows, c = e / block.rows;
      double complex value =
          typed_value(v, block.values, block.op & SALVO_OP_TRANSPOSE ? c + r * block.cols : e);
      if (block.op & SALVO_OP_CONJUGATE) value = conj(value);
      CHECK((block.negated ? -value : value) ==
            *value_at(a.model, block.first_row + r, block.first_col + c));
    }
  }
}

static void a_symmetric_matrix_is_balanced_whatever_the_owners(void **state) {
  (void)state;
  enum { N = 128 };
  salvo_context *context = varied_context();
  salvo_grid *grid = NULL;
  salvo_grid_info shape = {.size = sizeof shape};
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  OK(salvo_grid_get_info(grid, &shape));
  for (int is_cyclic = 0; is_cyclic < 2; is_cyclic++) {
    int32_t sizes[N], rows[N], cols[N], mine = 0;
    for (int i = 0; i < N; i++) {
      sizes[i] = 1;
      rows[i] = is_cyclic ? i % shape.rows : i * shape.rows / N;
      cols[i] = is_cyclic ? i % shape.cols : i * shape.cols / N;
    }
    salvo_distribution *distribution = NULL;
    salvo_matrix *matrix = NULL;
    OK(salvo_distribution_create(grid, N, N, sizes, sizes, rows, cols, &distribution));
    OK(salvo_matrix_create(distribution, NULL, SALVO_DOUBLE, SALVO_SYMMETRIC, &matrix));
    for (int i = 0, owner = 0; i < N * N; i++) {
      OK(salvo_matrix_block_owner(matrix, i / N, i % N, &owner));
      mine += owner == salvo_context_rank(context);
    }
    CHECK(mine * salvo_context_ranks(context) <= 1.05 * N * N);
  }
  OK(salvo_context_destroy(context));
}

static void a_broken_symmetry_or_a_mismatch_is_refused_and_changes_nothing(void **state) {
  (void)state;
  struct variety v = {
      .context = varied_context(), .type = SALVO_COMPLEX_DOUBLE, .rows = blocking_random(5, 1, 4)};
  v.cols = v.rows;
  const struct sample hermitian = sample_random(&v, SALVO_HERMITIAN),
                      general = sample_random(&v, SALVO_GENERAL);
  const struct sample symmetric = sample_random(&v, SALVO_SYMMETRIC);
  v.cols = blocking_random(6, 1, 4);
  salvo_matrix *h = hermitian.matrix, *wide = sample_random(&v, SALVO_GENERAL).matrix;
  const salvo_scalar i = {0, 1}, one = {1, 0};
  const double complex twos[20] = {2};
  const salvo_range rows = {0, 1};
  salvo_scalar found;
  FAILS(salvo_matrix_copy(general.matrix, h), SALVO_ERROR_ARGUMENT,
        "is Hermitian, but the result need not be");
  FAILS(salvo_matrix_add(one, symmetric.matrix, one, h), SALVO_ERROR_ARGUMENT, "need not be");
  FAILS(salvo_matrix_hadamard(h, symmetric.matrix, h), SALVO_ERROR_ARGUMENT, "need not be");
  FAILS(salvo_matrix_add(i, h, one, h), SALVO_ERROR_ARGUMENT, "must stay Hermitian");
  FAILS(salvo_matrix_scale(h, i), SALVO_ERROR_ARGUMENT, "must stay Hermitian");
  FAILS(salvo_matrix_scale_by_vectors(h, twos, NULL), SALVO_ERROR_ARGUMENT, "differ in element 0");
  FAILS(salvo_matrix_add_to_diagonal(h, i), SALVO_ERROR_ARGUMENT, "on its diagonal");
  FAILS(salvo_multiply(0, 0, one, h, h, i, h, NULL, NULL), SALVO_ERROR_ARGUMENT,
        "must stay Hermitian");
  FAILS(salvo_multiply(0, 0, one, h, h, one, h, &(salvo_multiply_options){.rows = &rows}, NULL),
        SALVO_ERROR_ARGUMENT, "limits must be equal");
  FAILS(salvo_matrix_copy(wide, h), SALVO_ERROR_ARGUMENT, "do not match");
  FAILS(salvo_matrix_trace(wide, &found), SALVO_ERROR_ARGUMENT, "must be square");
  FAILS(salvo_matrix_filter(h, -1), SALVO_ERROR_ARGUMENT, "filter threshold");
  if (salvo_context_ranks(v.context) > 1)
    FAILS(salvo_matrix_scale(h, salvo_real(salvo_context_rank(v.context))), SALVO_ERROR_ARGUMENT,
          "the ranks disagree");
  expect_matrix(&v, h, hermitian.model);
  while (v.count-- > 0) dense_free(v.models[v.count]);
  OK(salvo_context_destroy(v.context));
}

static void norms_survive_extreme_values_and_show_nans(void **state) {
  (void)state;
  salvo_context *context = varied_context();
  const struct blocking m = blocking_random(9, 2, 2);
  struct dense *model = dense_random(&m, &m, SALVO_DOUBLE, 100, 0);
  static const double values[] = {1e300, 1e-300, NAN};
  for (int i = 0; i < COUNT_OF(values); i++) {
    FOR_ELEMENTS(model, p, q, r, c) * value_at(model, r, c) =
        isnan(values[i]) && r + c != 33 ? 1 : values[i];
    salvo_matrix *matrix = dense_to_matrix(model, context, SALVO_DOUBLE, true);
    leave_on_device(matrix);
    for (salvo_norm which = SALVO_NORM_FROBENIUS; which <= SALVO_NORM_GERSHGORIN; which++) {
      double norm = 0;
      OK(salvo_matrix_norm(matrix, which, &norm));
      CHECK(isnan(values[i]) ? isnan(norm)
                             : fabs(norm / values[i] - (which == SALVO_NORM_MAX ? 1 : 18)) < 1e-13);
    }
  }
  dense_free(model);
  OK(salvo_context_destroy(context));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      VARIETY_TEST(check_copies),
      VARIETY_TEST(check_symmetrize),
      VARIETY_TEST(check_add),
      VARIETY_TEST(check_hadamard),
      VARIETY_TEST(check_set_scale_and_filter),
      VARIETY_TEST(check_scale_by_vectors),
      VARIETY_TEST(check_diagonal),
      VARIETY_TEST(check_reductions),
      VARIETY_TEST(check_multiply_vector),
      VARIETY_TEST(check_multiply_long_vector),
      VARIETY_TEST(check_lookup),
      cmocka_unit_test(a_symmetric_matrix_is_balanced_whatever_the_owners),
      cmocka_unit_test(a_broken_symmetry_or_a_mismatch_is_refused_and_changes_nothing),
      cmocka_unit_test(norms_survive_extreme_values_and_show_nans),
  };
  return RUN_TESTS(tests);
}
