/* The solvers, on matrices that are built from known eigenvalues and random eigenvectors. */
#include "support/bench.h"

#include <math.h>
#include <stdlib.h>

enum { OCCUPIED = 9 };

static void bounds_enclose_the_spectrum_closely(struct bench *b) {
  double values[N];
  for (int i = 0; i < N; i++) values[i] = -3e20 + 1e20 * sqrt(i);
  OK(salvo_spectral_bounds(with_eigenvalues(b, values), &b->options, &b->result));
  CHECK(b->result.lowest <= values[0] && b->result.lowest > values[0] - 1e18);
  CHECK(b->result.highest >= values[N - 1] && b->result.highest < values[N - 1] + 1e18);
  CHECK(b->result.iterations == b->reports && b->result.residual <= 1e-3);
  OK(salvo_spectral_bounds(new_result(b), NULL, &b->result));
  CHECK(b->result.lowest == 0 && b->result.highest == 0);
}

static void roots_are_right_at_any_scale(struct bench *b) {
  double values[N];
  spread(values, one_in(2) ? 1e-30 : 1e10, 1e3);
  salvo_matrix *a = with_eigenvalues(b, values), *root = new_result(b),
               *inverse_root = new_result(b);
  OK(salvo_sqrt(a, root, inverse_root, &b->options, &b->result));
  expect(b, root, compose(b, b->vectors, values, 0.5, b->vectors), accuracy(b, 30));
  expect(b, inverse_root, compose(b, b->vectors, values, -0.5, b->vectors), accuracy(b, 1e3));
  CHECK(b->result.iterations == b->reports && b->reports < 14 &&
        b->result.residual < accuracy(b, 1e3));
  b->options.tolerance = 0.05;
  OK(salvo_sqrt(a, NULL, a, &b->options, &b->result));
  CHECK(2 * b->result.iterations < b->reports && b->result.residual <= 0.05);
}

static void inverses_are_right_for_any_regular_matrix(struct bench *b) {
  double values[N];
  spread(values, 5e3, 100);
  salvo_matrix *inverse = new_result(b), *a = with_eigenvalues(b, values);
  struct dense *wanted = compose(b, b->vectors, values, -1, b->vectors);
  OK(salvo_inverse(a, inverse, &b->options, &b->result));
  expect(b, inverse, wanted, accuracy(b, 100));
  b->options.use_guess = 1;
  OK(salvo_matrix_scale(inverse, salvo_real(1.001)));
  OK(salvo_inverse(a, inverse, &b->options, &b->result));
  expect(b, inverse, wanted, accuracy(b, 100));
  CHECK(b->result.iterations <= 6);
  b->options.use_guess = 0;

  values[3] = -values[3];
  OK(salvo_inverse(with_eigenvalues(b, values), inverse, &b->options, NULL));
  expect(b, inverse, compose(b, b->vectors, values, -1, b->vectors), accuracy(b, 1e3));
  const struct dense *others = random_vectors(b);
  a = dense_to_matrix(compose(b, b->vectors, values, 1, others), b->context, b->type, true);
  OK(salvo_inverse(a, a, &b->options, NULL));
  expect(b, a, compose(b, others, values, -1, b->vectors), accuracy(b, 1e3));
}

static void a_guess_is_scaled_or_replaced(struct bench *b) {
  static const double factors[] = {2.5, -1, 1e-30, 1e30, 0};
  double values[N];
  spread(values, 5e3, 100);
  salvo_matrix *a = with_eigenvalues(b, values);
  const struct dense *wanted = compose(b, b->vectors, values, -1, b->vectors);
  salvo_matrix *inverse = dense_to_matrix(wanted, b->context, b->type, false);
  b->options.use_guess = 1;
  for (int i = 0; i < COUNT_OF(factors); i++) {
    OK(salvo_matrix_scale(inverse, salvo_real(factors[i])));
    b->reports = 0;
    OK(salvo_inverse(a, inverse, &b->options, &b->result));
    expect(b, inverse, wanted, accuracy(b, 100));
    CHECK(factors[i] == 0 || b->reports <= 4);
  }
  OK(salvo_matrix_clear(inverse));
  OK(salvo_matrix_add_to_diagonal(inverse, salvo_real(1)));
  b->reports = 0;
  OK(salvo_inverse(a, inverse, &b->options, &b->result));
  expect(b, inverse, wanted, accuracy(b, 100));
  CHECK(b->reports == b->result.iterations);
  /* No multiple of this one converges. */
  inverse = dense_to_matrix(b->vectors, b->context, b->type, false);
  OK(salvo_inverse(a, inverse, &b->options, &b->result));
  expect(b, inverse, wanted, accuracy(b, 100));
}

static void a_hermitian_inverse_has_the_residual_that_is_reported(struct bench *b) {
  double values[N], residual = 0;
  const double condition = b->type == SALVO_DOUBLE ? 1e10 : 1e8;
  spread(values, 1, condition);
  struct dense *empty = dense_mirror(new_model(b), SALVO_HERMITIAN);
  salvo_matrix *a = with_eigenvalues(b, values),
               *inverse = dense_to_matrix(empty, b->context, b->type, false),
               *product = dense_to_matrix(new_model(b), b->context, b->type, false);
  OK(salvo_inverse(a, inverse, &b->options, &b->result));
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, inverse, salvo_real(0), product,
                    NULL, NULL));
  OK(salvo_matrix_add_to_diagonal(product, salvo_real(-1)));
  OK(salvo_matrix_norm(product, SALVO_NORM_FROBENIUS, &residual));
  CHECK(residual < 1e-15 * condition + 1000 * b->options.eps);
  CHECK(residual < 3 * b->result.residual && b->result.residual < 3 * residual);
}

static void the_sign_is_right(struct bench *b) {
  double values[N], signs[N];
  spread(values, 1e-2, 300);
  for (int i = 0; i < N; i++) values[i] *= signs[i] = one_in(2) ? -1 : 1;
  salvo_matrix *sign = new_result(b);
  OK(salvo_sign(with_eigenvalues(b, values), sign, &b->options, &b->result));
  expect(b, sign, compose(b, b->vectors, signs, 1, b->vectors), accuracy(b, 300));
  CHECK(b->result.iterations < 16);
  /* The square of this eigenvalue is lost in rounding, or in the filter. */
  values[0] = signs[0] * (b->options.eps > 0 ? 3e-6 : 3e-9);
  OK(salvo_sign(with_eigenvalues(b, values), sign, &b->options, NULL));
  expect(b, sign, compose(b, b->vectors, signs, 1, b->vectors), accuracy(b, 1e3));
}

static void each_method_gives_the_density_matrix(struct bench *b) {
  double energies[N], filling[N];
  for (int i = 0; i < N; i++) {
    filling[i] = i < OCCUPIED;
    energies[i] = i < OCCUPIED ? -1 + 0.05 * i : -0.55 + 0.02 * (i - OCCUPIED) * (i - OCCUPIED);
  }
  const struct pencil pencil = make_pencil(b, energies);
  const struct dense *wanted = compose(b, pencil.orbitals, filling, 1, pencil.orbitals);
  salvo_matrix *p = new_result(b), *inverse_root = new_result(b);
  OK(salvo_sqrt(pencil.s, NULL, inverse_root, &b->options, NULL));
  for (b->options.method = SALVO_METHOD_TRS4; b->options.method <= SALVO_METHOD_SIGN;
       b->options.method++) {
    const bool reuses = b->options.method != SALVO_METHOD_TC2;
    OK(salvo_matrix_clear(p));
    OK(salvo_density_matrix(pencil.h, pencil.s, reuses ? inverse_root : NULL, OCCUPIED, p,
                            &b->options, &b->result));
    expect(b, p, wanted, accuracy(b, 100));
    CHECK(b->result.chemical_potential > -0.6 && b->result.chemical_potential < -0.55 &&
          b->result.residual < accuracy(b, 100));
  }
  b->options.method = SALVO_METHOD_TRS4;
  OK(salvo_density_matrix(pencil.h, pencil.s, inverse_root, 0, p, &b->options, NULL));
  expect(b, p, new_model(b), 0);
  OK(salvo_density_matrix(pencil.h, pencil.s, inverse_root, N, p, &b->options, NULL));
  expect(b, p, compose(b, pencil.orbitals, filling, 0, pencil.orbitals), accuracy(b, 100));
}

static void the_units_and_the_zero_of_energy_do_not_matter(struct bench *b) {
  double energies[N], filling[N];
  for (int i = 0; i < N; i++) {
    filling[i] = i < OCCUPIED ? 1e-8 : 0;
    energies[i] = 1e-9 * (1e4 + i + 5 * (i >= OCCUPIED));
  }
  const struct pencil pencil = make_pencil(b, energies);
  salvo_matrix *p = new_result(b);
  OK(salvo_matrix_scale(pencil.h, salvo_real(1e8)));
  OK(salvo_matrix_scale(pencil.s, salvo_real(1e8)));
  OK(salvo_density_matrix(pencil.h, pencil.s, NULL, OCCUPIED, p, &b->options, &b->result));
  expect(b, p, compose(b, pencil.orbitals, filling, 1, pencil.orbitals), accuracy(b, 100) + 1e-10);
  CHECK(b->result.chemical_potential > energies[OCCUPIED - 1] &&
        b->result.chemical_potential < energies[OCCUPIED]);
}

static void a_rough_inverse_root_does_not_open_a_gap(struct bench *b) {
  double energies[N];
  for (int i = 0; i < N; i++) energies[i] = i - (i == OCCUPIED);
  const struct pencil pencil = make_pencil(b, energies);
  salvo_matrix *p = new_result(b), *rough = new_result(b);
  b->options.tolerance = 0.05;
  OK(salvo_sqrt(pencil.s, NULL, rough, &b->options, &b->result));
  CHECK(b->result.basis_error > 1e-6);
  FAILS(salvo_density_matrix(pencil.h, pencil.s, rough, OCCUPIED, p, &b->options, NULL),
        SALVO_ERROR_NO_GAP, "no gap");
  FAILS(salvo_density_matrix(pencil.h, pencil.s, NULL, OCCUPIED, p, &b->options, NULL),
        SALVO_ERROR_NO_GAP, "no gap");
  FAILS(salvo_density_matrix(pencil.h, pencil.s, pencil.s, 3, p, NULL, NULL), SALVO_ERROR_ARGUMENT,
        "is not the inverse root");
  b->options.tolerance = 1;
  FAILS(salvo_inverse(p, p, &b->options, NULL), SALVO_ERROR_ARGUMENT, "below 0.1");
}

static void a_root_of_another_s_is_refused_and_a_rough_one_replaced(struct bench *b) {
  double energies[N], filling[N];
  for (int i = 0; i < N; i++) energies[i] = i, filling[i] = i < OCCUPIED;
  const struct pencil pencil = make_pencil(b, energies);
  salvo_matrix *p = new_result(b), *root = new_result(b);
  OK(salvo_sqrt(pencil.s, NULL, root, &(salvo_solver_options){.tolerance = 0.05}, NULL));
  OK(salvo_density_matrix(pencil.h, pencil.s, root, OCCUPIED, p, &b->options, NULL));
  expect(b, p, compose(b, pencil.orbitals, filling, 1, pencil.orbitals), accuracy(b, 100));
  OK(salvo_sqrt(pencil.s, NULL, root, &b->options, NULL));
  OK(salvo_matrix_add_to_diagonal(pencil.s, salvo_real(1e-5)));
  FAILS(salvo_density_matrix(pencil.h, pencil.s, root, OCCUPIED, p, &b->options, NULL),
        SALVO_ERROR_ARGUMENT, "the root does not match S");
}

static void an_input_must_be_hermitian_at_any_scale(struct bench *b) {
  static const double scales[] = {1e-18, 1, 1e18};
  salvo_matrix *p = new_result(b), *identity = new_result(b);
  struct dense *triangle = new_model(b);
  OK(salvo_matrix_add_to_diagonal(identity, salvo_real(1)));
  b->options.eps = 1e-6;
  for (int i = 0; i < COUNT_OF(scales); i++) {
    FOR_ELEMENTS(triangle, row, col, r, c)
    *value_at(triangle, r, c) = scales[i] * (r == c ? (double)r + 1 : r < c ? 0.01 : 0);
    const salvo_matrix *h = dense_to_matrix(triangle, b->context, b->type, false);
    FAILS(salvo_density_matrix(h, NULL, NULL, 3, p, &b->options, NULL), SALVO_ERROR_ARGUMENT,
          "mirror image");
    FAILS(salvo_density_matrix(identity, h, NULL, 3, p, &b->options, NULL), SALVO_ERROR_ARGUMENT,
          "mirror image");
  }
  /* Beside this zero of energy, the missing triangle is smaller than the filter. */
  FOR_ELEMENTS(triangle, row, col, r, c)
  *value_at(triangle, r, c) = r == c ? 1e6 + (double)r : r < c ? 0.1 : 0;
  FAILS(salvo_density_matrix(dense_to_matrix(triangle, b->context, b->type, false), NULL, NULL, 3,
                             p, &b->options, NULL),
        SALVO_ERROR_ARGUMENT, "mirror images");
}

static void what_has_no_answer_gets_a_status_and_no_result(struct bench *b) {
  double values[N];
  for (int i = 0; i < N; i++) values[i] = i == OCCUPIED ? OCCUPIED - 1 : i;
  salvo_matrix *singular = with_eigenvalues(b, values), *p = new_result(b);
  for (b->options.method = SALVO_METHOD_SIGN; b->options.method > SALVO_METHOD_TRS4;
       b->options.method--)
    if (b->type == SALVO_DOUBLE)
      FAILS(salvo_density_matrix(singular, NULL, NULL, OCCUPIED, p, &b->options, NULL),
            SALVO_ERROR_NO_GAP, "no gap above the lowest 9");
  FAILS(salvo_density_matrix(singular, NULL, NULL, OCCUPIED, p, &b->options, &b->result),
        SALVO_ERROR_NO_GAP, "near the energy 8,");
  FAILS(salvo_density_matrix(p, NULL, NULL, OCCUPIED, p, &b->options, NULL), SALVO_ERROR_NO_GAP,
        "no gap");
  FAILS(salvo_density_matrix(singular, NULL, NULL, N + 1, p, NULL, NULL), SALVO_ERROR_OCCUPATION,
        "25 states");
  FAILS(salvo_density_matrix(singular, NULL, NULL, -1, p, NULL, NULL), SALVO_ERROR_OCCUPATION,
        "-1 states");
  FAILS(salvo_density_matrix(singular, singular, NULL, 3, p, &b->options, NULL),
        SALVO_ERROR_NOT_POSITIVE_DEFINITE, "not positive definite");
  FAILS(salvo_inverse(singular, p, &b->options, NULL), SALVO_ERROR_SINGULAR, "singular");
  FAILS(salvo_sign(singular, p, &b->options, NULL), SALVO_ERROR_NO_GAP, "has no sign");
  values[0] = -1e-3;
  FAILS(salvo_sqrt(with_eigenvalues(b, values), p, NULL, &b->options, NULL),
        SALVO_ERROR_NOT_POSITIVE_DEFINITE, "not positive definite");
  FAILS(salvo_sign(dense_to_matrix(b->vectors, b->context, b->type, false), p, NULL, NULL),
        SALVO_ERROR_ARGUMENT, "is not");
  values[0] = NAN;
  FAILS(salvo_sign(with_eigenvalues(b, values), p, NULL, NULL), SALVO_ERROR_ARGUMENT, "NaN");
  b->options.max_iterations = 2;
  FAILS(salvo_density_matrix(singular, NULL, NULL, 3, p, &b->options, &b->result),
        SALVO_ERROR_NOT_CONVERGED, "in 2 iterations");
  CHECK(b->result.iterations == 2);
  expect(b, p, new_model(b), 0);
}

int main(int argc, char **argv) {
  bench_read_arguments(argc, argv);
  const struct CMUnitTest tests[] = {
      SOLVER_TEST(bounds_enclose_the_spectrum_closely),
      SOLVER_TEST(roots_are_right_at_any_scale),
      SOLVER_TEST(inverses_are_right_for_any_regular_matrix),
      SOLVER_TEST(a_guess_is_scaled_or_replaced),
      SOLVER_TEST(a_hermitian_inverse_has_the_residual_that_is_reported),
      SOLVER_TEST(the_sign_is_right),
      SOLVER_TEST(each_method_gives_the_density_matrix),
      SOLVER_TEST(the_units_and_the_zero_of_energy_do_not_matter),
      SOLVER_TEST(a_rough_inverse_root_does_not_open_a_gap),
      SOLVER_TEST(a_root_of_another_s_is_refused_and_a_rough_one_replaced),
      SOLVER_TEST(an_input_must_be_hermitian_at_any_scale),
      SOLVER_TEST(what_has_no_answer_gets_a_status_and_no_result)};
  return RUN_TESTS(tests);
}
