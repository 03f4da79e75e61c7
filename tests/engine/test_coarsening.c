/* Coarsening is invisible: on nearly dense matrices, which take all of its short cuts, it gives
 * what the caller's own blocks give. */
#include "support/dense.h"

#include "base/tuning.h"

#include <math.h>

struct product_case {
  salvo_type type;
  struct dense *a, *b, *c;
  salvo_op op_a, op_b;
  double alpha, beta, eps;
  salvo_switch packs;
  int64_t panel_bytes;
  bool retains;
};

static struct product_case random_problem(double eps) {
  static const int32_t sizes[] = {13, 5, 5, 1, 17, 4};
  const struct blocking blocking = blocking_of(12, sizes, one_in(2) ? 3 : COUNT_OF(sizes));
  struct product_case problem = {.type = (salvo_type)(SALVO_FLOAT + random_below(4)),
                                 .op_a = (salvo_op)random_below(3),
                                 .op_b = (salvo_op)random_below(3),
                                 .alpha = one_in(2) ? 1 : -0.5,
                                 .eps = eps,
                                 .packs = one_in(2) ? SALVO_ON : SALVO_OFF};
  struct dense **operands[] = {&problem.a, &problem.b};
  for (int side = 0; side < COUNT_OF(operands); side++) {
    struct dense *dense = dense_random(&blocking, &blocking, problem.type, one_in(2) ? 100 : 95, 9);
    *operands[side] =
        one_in(2) ? dense : dense_mirror(dense, (salvo_symmetry)(1 + random_below(2)));
  }
  problem.c = dense_empty(&blocking, &blocking);
  return problem;
}

static struct dense *multiply(const struct product_case *problem, bool coarsens, int64_t *flop) {
  salvo_context *context = new_context(NULL);
  context->cpu.coarsens_at_any_cost = true;
  context->cpu.coarse_edge = coarsens ? COARSE_EDGE : 0;
  context->cpu.packs = problem->packs;
  if (problem->panel_bytes) context->settings.panel_bytes = problem->panel_bytes;
  salvo_matrix *a = dense_to_matrix(problem->a, context, problem->type, false);
  salvo_matrix *b =
      problem->b == problem->a ? a : dense_to_matrix(problem->b, context, problem->type, false);
  salvo_matrix *c = dense_to_matrix(problem->c, context, problem->type, false);
  OK(salvo_multiply(problem->op_a, problem->op_b, salvo_real(problem->alpha), a, b,
                    salvo_real(problem->beta), c,
                    &(salvo_multiply_options){.size = sizeof(salvo_multiply_options),
                                              .eps = problem->eps,
                                              .retain_sparsity = problem->retains},
                    flop));
  struct dense *found = dense_from_matrix(c, context);
  OK(salvo_context_destroy(context));
  return found;
}

static bool is_finite(double complex value) {
  return isfinite(creal(value)) && isfinite(cimag(value));
}

/* Each result is within 2 eps of the exact one. */
static void compare_and_free(struct product_case problem) {
  int64_t plain_flop = 0, coarse_flop = 0;
  struct dense *plain = multiply(&problem, false, &plain_flop);
  struct dense *coarse = multiply(&problem, true, &coarse_flop);
  assert_int_equal(coarse_flop, plain_flop);
  const bool is_single = problem.type == SALVO_FLOAT || problem.type == SALVO_COMPLEX_FLOAT;
  const double rounding = is_single ? 1e-4 : 1e-12;
  FOR_ELEMENTS(plain, i, j, r, c) {
    const double complex x = *value_at(plain, r, c), y = *value_at(coarse, r, c);
    CHECK(is_finite(x) == is_finite(y));
    CHECK(!is_finite(x) || cabs(x - y) <= 4 * problem.eps + rounding * fmax(1, cabs(x)));
  }
  FOR_BLOCKS(coarse, i, j) {
    CHECK(!*presence(coarse, i, j) || !(dense_block_norm(coarse, i, j) < problem.eps * (1 - 1e-6)));
  }
  dense_free(plain), dense_free(coarse);
  if (problem.b != problem.a) dense_free(problem.b);
  dense_free(problem.a), dense_free(problem.c);
}

static void values_and_flops_are_those_of_the_callers_blocks(void **state) {
  (void)state;
  for (int sample = 0; sample < 24; sample++)
    compare_and_free(random_problem(sample % 3 ? 0.02 : 0));
}

/* Atoms under a filter: panels straight from the storage, and a result that is refined at the end.
 * The operands are banded, so that the old C has blocks that no product covers. */
static void a_held_result_takes_in_the_old_one_and_drops_small_blocks(void **state) {
  (void)state;
  const struct blocking atoms = blocking_of(150, (int32_t[]){4, 1, 1, 0, 2}, 5);
  for (int sample = 0; sample < 24; sample++) {
    use_threads(1 + sample % 3);
    struct product_case problem = {.type = (salvo_type)(SALVO_FLOAT + random_below(4)),
                                   .alpha = one_in(2) ? 1 : -0.5,
                                   .beta = one_in(3) ? 0 : 0.75,
                                   .eps = 0.02,
                                   .packs = one_in(2) ? SALVO_ON : SALVO_OFF,
                                   .panel_bytes = one_in(2) ? 0 : 20000};
    problem.a = dense_random(&atoms, &atoms, problem.type, one_in(2) ? 100 : 80, 9);
    FOR_BLOCKS(problem.a, i, j) {
      if (max64(i - j, j - i) < 30) continue;
      *presence(problem.a, i, j) = false;
      FOR_BLOCK(problem.a, i, j, r, c) * value_at(problem.a, r, c) = 0;
    }
    problem.c = dense_random(&atoms, &atoms, problem.type, 30, 9);
    if (one_in(2)) {
      /* A has the symmetry, but is stored whole. */
      dense_mirror(problem.a, SALVO_SYMMETRIC)->symmetry = SALVO_GENERAL;
      dense_mirror(problem.c, SALVO_SYMMETRIC);
    }
    problem.b = problem.c->symmetry == SALVO_GENERAL && one_in(2)
                    ? dense_random(&atoms, &atoms, problem.type, 20, 9)
                    : problem.a;
    compare_and_free(problem);
  }
}

/* With equal signs, the skipped products add up to all that the filter allows. Each sample has
 * another size of terms, across the threshold, and B's small rows are for the block requests to
 * leave out. */
static void a_coarse_product_spends_no_more_than_its_shares(void **state) {
  (void)state;
  enum { COUNT = 96 };
  const struct blocking ones = blocking_of(COUNT, (int32_t[]){1}, 1);
  int skipping = 0;
  for (int sample = 0; sample < 48; sample++) {
    struct product_case problem = {
        .type = SALVO_DOUBLE, .alpha = 1, .eps = 1, .retains = sample < 24};
    problem.a = dense_random(&ones, &ones, problem.type, 100, 0);
    problem.b = dense_random(&ones, &ones, problem.type, 100, 0);
    problem.c = dense_random(&ones, &ones, problem.type, 100, 0);
    const int quarter_octaves = sample % 24 / 2 - 4;
    const double term = exp2(quarter_octaves / 4.0) / COUNT;
    FOR_BLOCKS(problem.a, i, j) {
      *value_at(problem.a, i, j) = 1;
      *value_at(problem.b, i, j) = sample % 2 && i % 2 ? 0.8 / COUNT : term;
    }
    const double exact =
        COUNT / 2.0 * creal(*value_at(problem.b, 0, 0) + *value_at(problem.b, 1, 0));
    struct dense *found = multiply(&problem, true, NULL);
    FOR_BLOCKS(found, i, j)
    CHECK(cabs(*value_at(found, i, j) - exact) <= (*presence(found, i, j) ? 1 : 2) * problem.eps);
    skipping += *value_at(found, 0, 0) == 0;
    dense_free(found), dense_free(problem.a), dense_free(problem.b), dense_free(problem.c);
  }
  CHECK(skipping > 0);
}

static void flops_are_counted_where_no_coarse_product_passes(void **state) {
  (void)state;
  enum { COUNT = 96 };
  const struct blocking ones = blocking_of(COUNT, (int32_t[]){1}, 1);
  struct product_case problem = {.type = SALVO_DOUBLE, .alpha = 1, .eps = 1};
  problem.a = dense_random(&ones, &ones, problem.type, 100, 0);
  problem.b = dense_random(&ones, &ones, problem.type, 100, 0);
  problem.c = dense_empty(&ones, &ones);
  FOR_BLOCKS(problem.a, i, j) {
    *value_at(problem.a, i, j) = j % 4 ? 1e-3 : 1;
    *value_at(problem.b, i, j) = (i % 4 ? 1e-3 : 1.1) / COUNT;
  }
  int64_t flop = 0;
  dense_free(multiply(&problem, true, &flop));
  assert_int_equal(flop, COUNT * COUNT * COUNT / 2);
  dense_free(problem.a), dense_free(problem.b), dense_free(problem.c);
}

/* The count of fine products takes log-norms in windows, which these blocks exceed several times
 * over. Only the flops matter here, so the result need not be symmetric. */
static void flops_are_counted_over_any_range_of_norms(void **state) {
  (void)state;
  const struct blocking blocking = blocking_of(60, (int32_t[]){4, 1, 1, 2, 3, 5, 6, 7, 8, 9}, 10);
  for (int sample = 0; sample < 8; sample++) {
    struct product_case problem = {.type = SALVO_DOUBLE, .alpha = 1, .eps = 0x1p-250};
    problem.a = dense_random(&blocking, &blocking, problem.type, 60, 300);
    problem.b = dense_random(&blocking, &blocking, problem.type, 60, 300);
    problem.c = dense_mirror(dense_empty(&blocking, &blocking),
                             sample % 2 ? SALVO_SYMMETRIC : SALVO_GENERAL);
    int64_t flop[2] = {0, 0};
    for (int coarsens = 0; coarsens < 2; coarsens++)
      dense_free(multiply(&problem, coarsens, &flop[coarsens]));
    CHECK(flop[0] > 0 && flop[0] == flop[1]);
    dense_free(problem.a), dense_free(problem.b), dense_free(problem.c);
  }
}

/* The zeros that stand for missing blocks would spread these. */
static void nans_and_infinities_do_not_spread(void **state) {
  (void)state;
  for (int sample = 0; sample < 24; sample++) {
    struct product_case problem = random_problem(sample % 2 ? 0.02 : 0);
    struct dense *spoiled = sample / 2 % 2 ? problem.a : problem.b;
    struct dense *other = spoiled == problem.a ? problem.b : problem.a;
    *presence(spoiled, 1, 0) = *presence(spoiled, 0, 1) = true;
    *value_at(spoiled, 13, 0) = sample / 4 % 2 ? NAN : INFINITY;
    *value_at(spoiled, 0, 13) = mirrored(*value_at(spoiled, 13, 0), spoiled->symmetry);
    FOR_ELEMENTS(other, i, j, r, c) {
      if (min64(i, j) > 1 || max64(i, j) != 4) continue;
      *presence(other, i, j) = false;
      *value_at(other, r, c) = 0;
    }
    compare_and_free(problem);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(values_and_flops_are_those_of_the_callers_blocks),
      cmocka_unit_test(a_held_result_takes_in_the_old_one_and_drops_small_blocks),
      cmocka_unit_test(a_coarse_product_spends_no_more_than_its_shares),
      cmocka_unit_test(flops_are_counted_where_no_coarse_product_passes),
      cmocka_unit_test(flops_are_counted_over_any_range_of_norms),
      cmocka_unit_test(nans_and_infinities_do_not_spread),
  };
  return RUN_TESTS(tests);
}
