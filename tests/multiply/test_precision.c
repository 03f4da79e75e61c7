/* Mixed precision keeps the filter's bound, on inputs that are made to strain it. The reference is
 * summed in long double. */
#include "support/backend.h"
#include "support/dense.h"

#include "base/tuning.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum values {
  EQUAL,      /* all roundings go the same way */
  CANCELLING, /* neighbouring k nearly cancel, so the result is far below its terms */
  DECAYING,   /* a block's elements span more than the range of floats */
  MIXED_SIGNS,
  KINDS_OF_VALUES
};

struct strain {
  int seed;
  salvo_type type;
  salvo_op op[SIDES];
  salvo_scalar alpha;
  double eps;
  bool coarsens;
  struct dense *operand[SIDES]; /* op(A) and op(B) */
};

static double random_fraction(void) {
  return (double)random_below(INT64_C(1) << 52) * 0x1p-52;
}

static double complex random_phase(salvo_type type) {
  if (type == SALVO_DOUBLE) return 1 + random_fraction();
  return (1 + random_fraction()) + I * (1 + random_fraction());
}

/* Each block gets the norm `scale`, times the factor of its k, and times up to 2^-octaves. */
static struct dense *draw_operand(const struct strain *s, int side, enum values values,
                                  const struct blocking *outer, const struct blocking *inner,
                                  const double *scale_of_k, int octaves) {
  struct dense *dense = dense_empty(outer, inner);
  const double complex constant = random_phase(s->type);
  const bool is_full = !one_in(3);
  FOR_BLOCKS(dense, i, k) {
    if (!is_full && one_in(4)) continue;
    *presence(dense, i, k) = true;
    FOR_BLOCK(dense, i, k, r, c) {
      double complex *x = value_at(dense, r, c);
      *x = values == EQUAL ? constant : random_phase(s->type);
      if (values == CANCELLING) *x = (constant + 1e-4 * *x) * (side == SIDE_A && c % 2 ? -1 : 1);
      if (values == DECAYING) *x *= ldexp(1, -(int)random_below(one_in(2) ? 2 : 200));
      if (values == MIXED_SIGNS && one_in(2)) *x = -*x;
    }
    const double factor = (side == SIDE_A ? scale_of_k[k] : 1 / scale_of_k[k]) /
                          dense_block_norm(dense, i, k) * exp2(-octaves * random_fraction());
    FOR_BLOCK(dense, i, k, r, c) * value_at(dense, r, c) *= factor;
  }
  if (side == SIDE_A) return dense;
  struct dense *turned = dense_apply(dense, SALVO_OP_TRANSPOSE);
  dense_free(dense);
  return turned;
}

static struct blocking inner_blocking(void) {
  static const int32_t kinds[][3] = {
      {300, 1, 3}, {100, 6, 6}, {40, 1, 24}, {3, 200, 700}, {1, 2, 9}};
  const int32_t *kind = kinds[random_below(COUNT_OF(kinds))];
  return blocking_random(kind[0], kind[1], kind[2]);
}

static struct strain draw_strain(int seed) {
  static const double scales[] = {1, 1, 1e45, 1e-45, 1e150, 1e-150};
  seed_random((uint64_t)seed);
  struct strain s = {.seed = seed, .type = one_in(3) ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE};
  const double complex alpha = one_in(2) ? 1 : random_phase(s.type) * scales[random_below(4)];
  s.alpha = (salvo_scalar){creal(alpha), cimag(alpha)};
  const struct blocking inner = inner_blocking();
  const double scale = scales[random_below(COUNT_OF(scales))];
  const bool varies_by_k = one_in(6);
  double scale_of_k[MAX_TEST_BLOCKS] = {0};
  for (int64_t k = 0; k < inner.count; k++)
    scale_of_k[k] = varies_by_k ? scales[random_below(COUNT_OF(scales))] : scale;
  const int octaves = one_in(2) ? 0 : one_in(2) ? 2 : 12;
  for (int side = 0; side < SIDES; side++) {
    const struct blocking outer = blocking_random(1 + random_below(3), 1, one_in(4) ? 20 : 6);
    s.op[side] = (salvo_op)random_below(4);
    s.operand[side] = draw_operand(&s, side, (enum values)(seed % KINDS_OF_VALUES), &outer, &inner,
                                   scale_of_k, octaves);
  }
  /* The largest products are about 2^17 times their share of eps where single precision ends. */
  s.eps = cabs(alpha) * (double)inner.count * exp2(-13 - 10 * random_fraction());
  s.coarsens = one_in(3);
  return s;
}

static salvo_context *strained_context(const struct strain *s, salvo_switch mixed_precision) {
  salvo_context *context = varied_context();
  struct cpu *cpu = &context->cpu;
  if (!cpu_may_use_own_kernels(cpu)) OK(cpu_init(cpu, SALVO_KERNELS_AUTO));
  cpu->packs = SALVO_ON;
  cpu->coarsens_at_any_cost = true;
  cpu->coarse_edge = s->coarsens ? COARSE_EDGE : 0;
  context->settings.options.mixed_precision = mixed_precision;
  context->device.info.has_tensor_cores = false;
  if (one_in(4)) context->settings.panel_bytes = 2000;
  if (one_in(4)) context->settings.stack_products = 1 + random_below(40);
  return context;
}

struct outcome {
  struct dense *c;
  double single_flop; /* on all ranks */
};

/* The seed fixes the context and the distributions. */
static struct outcome multiply(const struct strain *s, salvo_switch mixed_precision, int threads) {
  seed_random(~(uint64_t)s->seed);
  use_threads(threads);
  salvo_context *context = strained_context(s, mixed_precision);
  salvo_matrix *operand[SIDES];
  for (int side = 0; side < SIDES; side++) {
    struct dense *stored = dense_apply(s->operand[side], s->op[side]);
    operand[side] = dense_to_matrix(stored, context, s->type, false);
    dense_free(stored);
  }
  struct dense *empty = dense_empty(&s->operand[SIDE_A]->rows, &s->operand[SIDE_B]->cols);
  salvo_matrix *c = dense_to_matrix(empty, context, s->type, false);
  feclearexcept(FE_ALL_EXCEPT);
  OK(salvo_multiply(s->op[SIDE_A], s->op[SIDE_B], s->alpha, operand[SIDE_A], operand[SIDE_B],
                    salvo_real(0), c, &(salvo_multiply_options){.eps = s->eps}, NULL));
  if (backend_under_test == SALVO_BACKEND_CPU && fetestexcept(FE_OVERFLOW | FE_INVALID))
    FAIL_TEST("seed %d raises an exception", s->seed);
  struct outcome outcome = {dense_from_matrix(c, context), context->statistics.single_flop};
  OK(comm_reduce_reals(&context->comm, REDUCE_SUM, &outcome.single_flop, 1));
  dense_free(empty);
  OK(salvo_context_destroy(context));
  return outcome;
}

static long double complex exact_element(const struct strain *s, int64_t row, int64_t col) {
  long double re = 0, im = 0;
  for (int64_t k = 0; k < extent(&s->operand[SIDE_A]->cols); k++) {
    const long double complex a = *value_at(s->operand[SIDE_A], row, k);
    const long double complex b = *value_at(s->operand[SIDE_B], k, col);
    re += creall(a) * creall(b) - cimagl(a) * cimagl(b);
    im += creall(a) * cimagl(b) + cimagl(a) * creall(b);
  }
  return (re + I * im) * (s->alpha.re + I * s->alpha.im);
}

/* Returns the largest error of a block that was kept, over eps. There is no allowance for rounding
 * in double precision, as that is below a millionth of eps here. */
static double check_bound(const struct strain *s, const struct dense *c) {
  double worst = 0;
  FOR_BLOCKS(c, i, j) {
    long double squares = 0;
    FOR_BLOCK(c, i, j, r, col) {
      const long double error = cabsl(*value_at(c, r, col) - exact_element(s, r, col)) / s->eps;
      squares += error * error;
    }
    const double error = (double)sqrtl(squares);
    if (!(error <= (*presence(c, i, j) ? 1 : 2)))
      FAIL_TEST("seed %d: block (%d, %d) is off by %g eps", s->seed, (int)i, (int)j, error);
    if (*presence(c, i, j)) worst = fmax(worst, error);
  }
  return worst;
}

static void free_strain(const struct strain *s) {
  for (int side = 0; side < SIDES; side++) dense_free(s->operand[side]);
}

static int samples = 100;

static void every_block_keeps_the_bound(void **state) {
  (void)state;
  int in_single = 0;
  double worst_rounding = 0;
  for (int seed = 0; seed < samples; seed++) {
    const struct strain s = draw_strain(seed);
    const struct outcome mixed = multiply(&s, SALVO_AUTO, 1), again = multiply(&s, SALVO_AUTO, 3);
    const struct outcome off = multiply(&s, SALVO_OFF, 1);
    if (!dense_identical(mixed.c, again.c) || mixed.single_flop != again.single_flop)
      FAIL_TEST("seed %d: threads change the result", seed);
    CHECK(off.single_flop == 0);
    worst_rounding = fmax(worst_rounding, check_bound(&s, mixed.c) - check_bound(&s, off.c));
    in_single += mixed.single_flop > 0;
    dense_free(mixed.c), dense_free(again.c), dense_free(off.c);
    free_strain(&s);
  }
  /* Otherwise these inputs would not strain anything. */
  print_message("%d of %d used single precision, which added up to %.3f eps\n", in_single, samples,
                worst_rounding);
  CHECK(in_single > samples / 4 && worst_rounding > 0.01);
}

/* All blocks have one norm, so all products lie on the same side of the margin. */
static void precision_follows_the_filter_at_any_scale(void **state) {
  (void)state;
  static const double scales[] = {1, 1e45, 1e-45, 1e150};
  static const struct {
    double share; /* of eps, over a product's norm */
    bool is_single;
  } filters[] = {{0x1p-10, true}, {0x1p-24, false}, {0, false}};
  const struct blocking outer = blocking_of(4, (int32_t[]){6}, 1);
  const struct blocking inner = blocking_of(8, (int32_t[]){5}, 1);
  for (int sample = 0; sample < COUNT_OF(scales) * COUNT_OF(filters); sample++) {
    const int filter = sample % COUNT_OF(filters);
    double scale_of_k[MAX_TEST_BLOCKS];
    for (int k = 0; k < COUNT_OF(scale_of_k); k++)
      scale_of_k[k] = scales[sample / COUNT_OF(filters)];
    seed_random((uint64_t)sample);
    struct strain s = {sample, SALVO_DOUBLE, .alpha = salvo_real(1),
                       .eps = 8 * filters[filter].share};
    for (int side = 0; side < SIDES; side++)
      s.operand[side] = draw_operand(&s, side, EQUAL, &outer, &inner, scale_of_k, 0);
    double flop = 0;
    FOR_BLOCKS(s.operand[SIDE_A], i, k) {
      for (int64_t j = 0; j < outer.count; j++)
        flop += 2 * 6 * 5 * 6 *
                (*presence(s.operand[SIDE_A], i, k) && *presence(s.operand[SIDE_B], k, j));
    }
    const struct outcome mixed = multiply(&s, SALVO_AUTO, 2), off = multiply(&s, SALVO_OFF, 2);
    CHECK(mixed.single_flop == (filters[filter].is_single ? flop : 0));
    CHECK(dense_identical(mixed.c, off.c) != filters[filter].is_single);
    if (s.eps > 0) check_bound(&s, mixed.c);
    dense_free(mixed.c), dense_free(off.c);
    free_strain(&s);
  }
}

/* The argument is the number of random products. */
int main(int argc, char **argv) {
  if (argc > 1) samples = (int)strtol(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_block_keeps_the_bound),
      cmocka_unit_test(precision_follows_the_filter_at_any_scale),
  };
  return RUN_TESTS(tests);
}
