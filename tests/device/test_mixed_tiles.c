/* Which products of tiles run in single precision, and what must not depend on that. */
#include "base/tuning.h"
#include "support/backend.h"
#include "support/rig.h"

#include <math.h>

static const salvo_type types[] = {SALVO_DOUBLE, SALVO_COMPLEX_DOUBLE};

struct setup {
  salvo_type type;
  int edge;
  const struct dense *a, *b;
  salvo_scalar alpha;
  double eps;
  const salvo_range *inner;
  salvo_switch mixed_precision;
  bool in_pieces;
};

struct outcome {
  struct dense *c;
  double flop, single_flop;
};

static void on_warning(const char *text, void *user) {
  (void)user;
  FAIL_TEST("warning: %s", text);
}

static struct outcome multiply(struct setup setup) {
  backend_reset();
  salvo_context *context = new_context(
      &(salvo_context_options){.size = sizeof(salvo_context_options),
                               .backend = backend_under_test,
                               .device_limit = setup.in_pieces ? SMALLEST_DEVICE_LIMIT : 0,
                               .mixed_precision = setup.mixed_precision,
                               .on_warning = on_warning});
  context->device.info.has_tensor_cores = false;
  context->settings.tile_edge = setup.edge;
  struct dense *empty = dense_empty(&setup.a->rows, &setup.b->cols);
  salvo_matrix *a = dense_to_matrix(setup.a, context, setup.type, false);
  salvo_matrix *b = dense_to_matrix(setup.b, context, setup.type, false);
  salvo_matrix *c = dense_to_matrix(empty, context, setup.type, false);
  dense_free(empty);
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, setup.alpha, a, b, salvo_real(0), c,
                    &(salvo_multiply_options){.eps = setup.eps, .inner = setup.inner}, NULL));
  assert_int_equal(context->statistics.streamed, setup.in_pieces);
  const salvo_counters counters = counters_of(context);
  const struct outcome outcome = {dense_from_matrix(c, context), counters.flop,
                                  counters.single_flop};
  OK(salvo_context_destroy(context));
  return outcome;
}

static struct outcome multiply_in_double(struct setup setup) {
  setup.mixed_precision = SALVO_OFF;
  const struct outcome outcome = multiply(setup);
  CHECK(outcome.single_flop == 0);
  return outcome;
}

/* Both skip the same products, so they differ by rounding alone. */
static void check_rounding(const struct dense *mixed, const struct dense *plain, double most) {
  CHECK(!dense_identical(mixed, plain));
  FOR_ELEMENTS(plain, i, j, r, c) {
    const double complex x = *value_at(mixed, r, c), y = *value_at(plain, r, c);
    CHECK(isfinite(cabs(y)) ? cabs(x - y) <= most
                            : isnan(creal(x)) == isnan(creal(y)) && !isfinite(cabs(x)));
  }
}

static void scale_block(const struct dense *dense, int64_t i, int64_t j, double factor) {
  FOR_BLOCK(dense, i, j, r, c) {
    *value_at(dense, r, c) *= factor;
  }
}

static struct dense *full(const struct blocking *rows, const struct blocking *cols, salvo_type type,
                          double factor) {
  struct dense *dense = dense_random(rows, cols, type, 100, 0);
  FOR_BLOCKS(dense, i, j) scale_block(dense, i, j, factor);
  return dense;
}

static void operands_of_any_scale_get_single_precision(void **state) {
  (void)state;
  static const struct {
    double a, b, alpha;
    bool is_single;
  } cases[] = {{1, 1, 1, true},          {1e45, 1e-45, 1, true},    {1e-45, 1e45, -3, true},
               {1e120, 1e100, 1, true},  {1e-100, 1e-120, 1, true}, {1e-90, 1e-60, 1e150, true},
               {1e250, 1, 1e-250, true}, {1e290, 1e-290, 1, false}};
  const struct blocking lines = blocking_of(5, (int32_t[]){5, 13, 3, 20}, 4);
  for (int i = 0; i < COUNT_OF(cases) * COUNT_OF(types); i++) {
    const salvo_type type = types[i % COUNT_OF(types)];
    const int number = i / COUNT_OF(types);
    seed_random((uint64_t)i);
    struct dense *a = full(&lines, &lines, type, cases[number].a);
    struct dense *b = full(&lines, &lines, type, cases[number].b);
    const double alpha = cases[number].alpha,
                 unit = fabs(cases[number].a * cases[number].b * alpha);
    const struct setup setup = {type,
                                FRAGMENT * (1 + number % 4),
                                a,
                                b,
                                {alpha, type_is_complex(type) ? alpha / 2 : 0},
                                .eps = 0.1 * unit};
    const struct outcome mixed = multiply(setup), plain = multiply_in_double(setup);
    CHECK(mixed.flop > 0 && mixed.flop == plain.flop);
    CHECK(mixed.single_flop == (cases[number].is_single ? mixed.flop : 0));
    if (cases[number].is_single)
      check_rounding(mixed.c, plain.c, 1e-4 * unit);
    else
      CHECK(dense_identical(mixed.c, plain.c));
    dense_free(a), dense_free(b), dense_free(mixed.c), dense_free(plain.c);
  }
}

/* In each dimension, the last third of a block of 12 shares a tile with a block of 4. */
static void the_flops_of_a_cut_block_follow_its_tiles(void **state) {
  (void)state;
  const struct blocking lines = blocking_of(2, (int32_t[]){12, 4}, 2);
  seed_random(1);
  struct dense *a = full(&lines, &lines, SALVO_DOUBLE, 1),
               *b = full(&lines, &lines, SALVO_DOUBLE, 1);
  scale_block(a, 1, 1, 1e6);
  scale_block(b, 1, 1, 1e6);
  /* Three of the eight products of tiles have one of those two blocks. The limit's first span has
   * a part of 8 and counts for 9, and its second counts for the other 7. */
  const salvo_range limit = {1, 16};
  for (int is_limited = 0; is_limited < 2; is_limited++) {
    const struct outcome mixed = multiply((struct setup){
        SALVO_DOUBLE, FRAGMENT, a, b, {1, 0}, 0.01, .inner = is_limited ? &limit : NULL});
    CHECK(mixed.flop == 2 * 16 * 16 * 16);
    CHECK(mixed.single_flop == 2 * 8 * 8 * (is_limited ? 4 * 9 + 7 : 5 * 8));
    dense_free(mixed.c);
  }
  dense_free(a), dense_free(b);
}

/* The blocks fall off from the diagonal, so that some tiles run in each precision. */
static struct dense *decaying(const struct blocking *lines, salvo_type type, int percent) {
  struct dense *dense = dense_random(lines, lines, type, percent, 2);
  FOR_BLOCKS(dense, i, j) {
    scale_block(dense, i, j, exp2(-fabs((double)(lines->first[i] - lines->first[j])) / 3));
  }
  return dense;
}

/* Full tiles of the smallest blocks leave a piece the least room for its floats. A NaN or an
 * infinity raises the flag in some pieces only. */
static void pieces_give_the_same_bits(void **state) {
  (void)state;
  static const struct {
    int edge, blocks, size, percent;
    double odd_value;
  } cases[] = {{LONGEST_EDGE, 48, 2, 100, 1},
               {FRAGMENT, 40, 3, 70, NAN},
               {2 * FRAGMENT, 6, 21, 80, INFINITY}};
  for (int i = 0; i < COUNT_OF(cases) * COUNT_OF(types); i++) {
    const salvo_type type = types[i % COUNT_OF(types)];
    const int number = i / COUNT_OF(types);
    const int32_t size = cases[number].size;
    const struct blocking lines = blocking_of(
        cases[number].blocks, (int32_t[]){size, size, type == SALVO_DOUBLE ? size + 1 : size}, 3);
    seed_random((uint64_t)i);
    struct dense *a = decaying(&lines, type, cases[number].percent);
    struct dense *b = decaying(&lines, type, cases[number].percent);
    *presence(a, 0, 0) = true;
    *value_at(a, 0, 0) = cases[number].odd_value;
    struct setup setup = {type, cases[number].edge, a, b, {0.7, 0}, .eps = 1e-5};
    const struct outcome whole = multiply(setup), plain = multiply_in_double(setup);
    CHECK(whole.single_flop > 0 && whole.single_flop < whole.flop);
    check_rounding(whole.c, plain.c, setup.eps);
    setup.in_pieces = true;
    const struct outcome cut = multiply(setup);
    CHECK(dense_identical(cut.c, whole.c));
    CHECK(cut.flop == whole.flop && cut.single_flop == whole.single_flop);
    dense_free(a), dense_free(b), dense_free(whole.c), dense_free(plain.c), dense_free(cut.c);
  }
}

static void without_a_filter_all_is_double(void **state) {
  (void)state;
  const struct blocking lines = blocking_of(4, (int32_t[]){6}, 1);
  seed_random(1);
  struct dense *a = full(&lines, &lines, SALVO_DOUBLE, 1);
  const struct setup setup = {SALVO_DOUBLE, FRAGMENT, a, a, {1, 0}, .eps = 0};
  const struct outcome found = multiply(setup), plain = multiply_in_double(setup);
  CHECK(found.flop > 0 && found.single_flop == 0 && dense_identical(found.c, plain.c));
  dense_free(a), dense_free(found.c), dense_free(plain.c);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(operands_of_any_scale_get_single_precision),
                                     cmocka_unit_test(the_flops_of_a_cut_block_follow_its_tiles),
                                     cmocka_unit_test(pieces_give_the_same_bits),
                                     cmocka_unit_test(without_a_filter_all_is_double)};
  return RUN_TESTS(tests);
}
