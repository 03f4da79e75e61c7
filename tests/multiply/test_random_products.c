/* Seeded random multiplications, over all options, against a dense product computed here. */

#include "support/backend.h"
#include "support/dense.h"

#include "base/tuning.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

struct product_case {
  uint64_t seed;
  salvo_type type;
  salvo_op op[2];
  salvo_scalar alpha, beta;
  struct dense *a, *b, *c; /* as stored; two may be the same */
  salvo_range rows, cols, inner;
  double eps;
  bool retain;
};

struct reference {
  struct dense *exact;     /* its pattern is that without a filter */
  struct dense *magnitude; /* the sum of each element's terms' magnitudes, which scales rounding */
  int64_t flop, flop_above_filter;
};

static salvo_scalar random_scalar(salvo_type type) {
  if (one_in(2)) return salvo_real(one_in(2) ? 0 : 1);
  const double re = 2 * random_signed();
  return (salvo_scalar){re, type >= SALVO_COMPLEX_FLOAT && !one_in(4) ? random_signed() : 0};
}

static salvo_range random_range(const struct blocking *blocking, bool limited) {
  if (!limited || one_in(3)) return (salvo_range){0, extent(blocking)};
  const int64_t x = random_below(extent(blocking) + 1), y = random_below(extent(blocking) + 1);
  return (salvo_range){min64(x, y), max64(x, y)};
}

static struct blocking random_blocking(void) {
  static const int32_t kinds[][3] = {{30, 0, 2}, {14, 0, 9}, {12, 5, 5}, {7, 1, 20}, {3, 15, 45}};
  const int32_t *kind = kinds[random_below(COUNT_OF(kinds))];
  return blocking_random(one_in(40) ? 0 : 1 + random_below(kind[0]), kind[1], kind[2]);
}

static struct dense *random_operand(const struct product_case *problem, const struct blocking *rows,
                                    const struct blocking *cols, salvo_op op) {
  static const int percents[] = {0, 10, 30, 50, 70, 100, 100};
  const bool turns = op & SALVO_OP_TRANSPOSE;
  return dense_random(turns ? cols : rows, turns ? rows : cols, problem->type,
                      percents[random_below(COUNT_OF(percents))], problem->eps > 0 ? 12 : 0);
}

static bool are_equal(const struct blocking *x, const struct blocking *y) {
  return x->count == y->count && memcmp(x->size, y->size, sizeof x->size) == 0;
}

static void give_symmetry(struct dense *dense) {
  if (are_equal(&dense->rows, &dense->cols) && one_in(2))
    dense_mirror(dense, (salvo_symmetry)(1 + random_below(SALVO_ANTIHERMITIAN)));
}

/* A times its transpose or its adjoint is symmetric or Hermitian; times i, the latter is
 * anti-Hermitian. */
static void make_result_symmetric(struct product_case *problem, const struct blocking *m) {
  const bool is_complex = problem->type >= SALVO_COMPLEX_FLOAT;
  const salvo_symmetry symmetry = one_in(2)                 ? SALVO_SYMMETRIC
                                  : is_complex && one_in(2) ? SALVO_ANTIHERMITIAN
                                                            : SALVO_HERMITIAN;
  problem->b = problem->a;
  problem->op[1] = problem->op[0] ^ (symmetry == SALVO_SYMMETRIC ? SALVO_OP_TRANSPOSE
                                                                 : SALVO_OP_CONJUGATE_TRANSPOSE);
  problem->c = dense_mirror(random_operand(problem, m, m, SALVO_OP_NONE), symmetry);
  problem->cols = problem->rows;
  if (symmetry == SALVO_SYMMETRIC) return;
  problem->alpha = symmetry == SALVO_HERMITIAN ? salvo_real(problem->alpha.re)
                                               : (salvo_scalar){0, problem->alpha.re};
  problem->beta.im = 0;
}

static struct product_case random_problem(uint64_t seed) {
  seed_random(seed);
  struct product_case problem = {.seed = seed, .type = (salvo_type)(SALVO_FLOAT + random_below(4))};
  for (int side = 0; side < 2; side++) problem.op[side] = one_in(3) ? 0 : (salvo_op)random_below(4);
  problem.alpha = one_in(3) ? salvo_real(1) : random_scalar(problem.type);
  problem.beta = random_scalar(problem.type);
  problem.eps = one_in(3) ? ldexp(1, -(int)random_below(14)) : 0;
  problem.retain = one_in(5);
  const bool shares = one_in(3), limited = one_in(3);
  const struct blocking m = random_blocking();
  const struct blocking n = shares ? m : random_blocking(), k = shares ? m : random_blocking();
  problem.rows = random_range(&m, limited);
  problem.cols = random_range(&n, limited);
  problem.inner = random_range(&k, limited);
  problem.a = random_operand(&problem, &m, &k, problem.op[0]);
  if (one_in(4)) {
    give_symmetry(problem.a);
    make_result_symmetric(&problem, &m);
    return problem;
  }
  problem.b = shares && one_in(2) ? problem.a : random_operand(&problem, &k, &n, problem.op[1]);
  if (shares && one_in(2))
    problem.c = one_in(3) ? problem.b : problem.a;
  else
    problem.c = random_operand(&problem, &m, &n, SALVO_OP_NONE);
  if (problem.a != problem.c) give_symmetry(problem.a);
  if (problem.b != problem.c) give_symmetry(problem.b);
  return problem;
}

static void free_problem(const struct product_case *problem) {
  if (problem->c != problem->a && problem->c != problem->b) dense_free(problem->c);
  if (problem->b != problem->a) dense_free(problem->b);
  dense_free(problem->a);
}

static bool within(salvo_range range, int64_t index) {
  return index >= range.begin && index < range.end;
}

/* How many of a block's elements the range holds. An empty block counts as one element, which is
 * held when it lies in the range or at either end of it. */
static int64_t held(const struct blocking *blocking, int64_t block, salvo_range range) {
  const int64_t begin = blocking->first[block], end = blocking->first[block + 1];
  if (begin < end) return max64(0, min64(end, range.end) - max64(begin, range.begin));
  return extent(blocking) == 0 ||
         (range.begin < range.end && begin >= range.begin && end <= range.end);
}

static bool wholly_held(const struct blocking *blocking, int64_t block, salvo_range range) {
  return held(blocking, block, range) == max64(blocking->size[block], 1);
}

static void start_from_c(const struct product_case *problem, struct reference *reference) {
  const struct dense *c = problem->c;
  const double complex beta = problem->beta.re + I * problem->beta.im;
  FOR_BLOCKS(c, i, j) {
    const bool replaced = beta == 0 && !problem->retain &&
                          wholly_held(&c->rows, i, problem->rows) &&
                          wholly_held(&c->cols, j, problem->cols);
    *presence(reference->exact, i, j) = *presence(c, i, j) && !replaced;
    FOR_BLOCK(c, i, j, r, s) {
      const bool inside = within(problem->rows, r) && within(problem->cols, s);
      *value_at(reference->exact, r, s) = (inside ? beta : 1) * *value_at(c, r, s);
      *value_at(reference->magnitude, r, s) = inside ? cabs(beta * *value_at(c, r, s)) : 0;
    }
  }
}

static void add_product(const struct product_case *problem, const struct dense *a,
                        const struct dense *b, const int64_t block[3],
                        struct reference *reference) {
  const double complex alpha = problem->alpha.re + I * problem->alpha.im;
  FOR_BLOCK(reference->exact, block[0], block[1], r, s) {
    if (!within(problem->rows, r) || !within(problem->cols, s)) continue;
    for (int64_t p = a->cols.first[block[2]]; p < a->cols.first[block[2] + 1]; p++) {
      if (!within(problem->inner, p)) continue;
      const double complex term = alpha * *value_at(a, r, p) * *value_at(b, p, s);
      *value_at(reference->exact, r, s) += term;
      *value_at(reference->magnitude, r, s) += fabs(creal(term)) + fabs(cimag(term));
    }
  }
}

static struct reference solve(const struct product_case *problem) {
  const struct dense *c = problem->c;
  struct dense *a = dense_apply(problem->a, problem->op[0]);
  struct dense *b = dense_apply(problem->b, problem->op[1]);
  struct reference reference = {dense_empty(&c->rows, &c->cols), dense_empty(&c->rows, &c->cols), 0,
                                0};
  start_from_c(problem, &reference);
  FOR_BLOCKS(c, i, j) {
    if (!held(&c->rows, i, problem->rows) || !held(&c->cols, j, problem->cols)) continue;
    if (problem->retain && !*presence(c, i, j)) continue;
    for (int64_t k = 0; k < a->cols.count; k++) {
      if (!*presence(a, i, k) || !*presence(b, k, j) || !held(&a->cols, k, problem->inner))
        continue;
      *presence(reference.exact, i, j) = true;
      add_product(problem, a, b, (int64_t[]){i, j, k}, &reference);
      const bool is_image = c->symmetry != SALVO_GENERAL && i > j;
      const int64_t flop =
          is_image ? 0 : 2 * (int64_t)c->rows.size[i] * c->cols.size[j] * a->cols.size[k];
      reference.flop += flop;
      if (problem->eps > 0 && hypot(problem->alpha.re, problem->alpha.im) *
                                      dense_block_norm(a, i, k) * dense_block_norm(b, k, j) >=
                                  problem->eps)
        reference.flop_above_filter += flop;
    }
  }
  dense_free(a);
  dense_free(b);
  return reference;
}

static void check_block(const struct product_case *problem, const struct reference *reference,
                        const struct dense *found, int64_t i, int64_t j) {
  const bool single = problem->type == SALVO_FLOAT || problem->type == SALVO_COMPLEX_FLOAT;
  /* The worst case of a sum of this many terms, on both sides of the comparison. */
  const double rounding =
      (single ? FLT_EPSILON : DBL_EPSILON) * 2 * (double)(problem->inner.end + 4);
  const bool has = *presence(found, i, j), should = *presence(reference->exact, i, j);
  const bool drops = problem->eps > 0 && !problem->retain;
  if (drops ? has && (!should || dense_block_norm(found, i, j) < problem->eps * (1 - 1e-12))
            : has != should)
    FAIL_TEST("seed %d: block (%d, %d) is wrongly %s", (int)problem->seed, (int)i, (int)j,
              has ? "present" : "absent");
  double excess = 0;
  FOR_BLOCK(found, i, j, r, c) {
    CHECK(found->symmetry == SALVO_GENERAL ||
          *value_at(found, r, c) == mirrored(*value_at(found, c, r), found->symmetry));
    const double error = cabs(*value_at(found, r, c) - *value_at(reference->exact, r, c));
    const double beyond = error - rounding * creal(*value_at(reference->magnitude, r, c));
    if (!(beyond <= 0)) excess = hypot(excess, beyond);
  }
  /* Skipped products cost up to eps, and dropping the block another. */
  if (!(excess <= (has ? 1 : 2) * problem->eps))
    FAIL_TEST("seed %d: block (%d, %d) is off by %g", (int)problem->seed, (int)i, (int)j, excess);
}

/* Lowers the constants that large matrices exceed, and takes stacks or sweeps whatever the sizes.
 */
static salvo_context *random_context(void) {
  salvo_context *context = varied_context();
  if (one_in(2)) context->cpu.sweep_edge = one_in(2) ? -1 : 1000;
  context->cpu.packs = (salvo_switch)random_below(SALVO_OFF + 1);
  context->cpu.coarsens_at_any_cost = one_in(2);
  if (one_in(2)) context->cpu.coarse_edge = (int)random_below(COARSE_EDGE);
  if (one_in(3)) context->settings.panel_bytes = 1 + random_below(2000);
  if (one_in(2)) context->settings.strip_bytes = 1 + random_below(3000);
  if (one_in(2)) context->settings.stack_products = 1 + random_below(40);
  if (one_in(2)) context->settings.row_strip_products = 1 + random_below(200);
  context->settings.strip_bytes_per_row = 1 + random_below(100);

  if (one_in(4)) context->settings.device_large_edge = 1 + random_below(20);
  if (one_in(4)) context->device.info.has_tensor_cores = false;
  context->settings.tile_edge = FRAGMENT * random_below(1 + LONGEST_EDGE / FRAGMENT);
  if (one_in(2)) context->settings.spans_per_layer = 1 + random_below(2);
  return context;
}

/* The same seed gives the same distributions. With several threads, some matrices borrow their
 * memory. */
static struct dense *multiply(const struct product_case *problem, salvo_context *context,
                              int threads, int64_t *flop) {
  seed_random(~problem->seed);
  use_threads(1 + threads % 3);
  const bool scramble = one_in(2);
  salvo_matrix *a = dense_to_matrix(problem->a, context, problem->type, scramble);
  salvo_matrix *b =
      problem->b == problem->a ? a : dense_to_matrix(problem->b, context, problem->type, scramble);
  salvo_matrix *c = problem->c == problem->a ? a
                    : problem->c == problem->b
                        ? b
                        : dense_to_matrix(problem->c, context, problem->type, scramble);
  const salvo_multiply_options options = {.size = sizeof options,
                                          .eps = problem->eps,
                                          .rows = &problem->rows,
                                          .cols = &problem->cols,
                                          .inner = &problem->inner,
                                          .retain_sparsity = problem->retain};
  void *lent[3] = {NULL};
  for (int i = 0; i < 3; i++) {
    salvo_matrix *matrix = i == 0 ? a : i == 1 ? b : c;
    if (one_in(2))
      leave_on_device(matrix);
    else if (threads > 1)
      lent[i] = lend_copy(matrix, (threads + i) % 3);
  }
  use_threads(threads);
  OK(salvo_multiply(problem->op[0], problem->op[1], problem->alpha, a, b, problem->beta, c,
                    &options, flop));
  if (c != a) CHECK(matrix_equals(a, context, problem->a));
  if (c != b) CHECK(matrix_equals(b, context, problem->b));
  struct dense *result = dense_from_matrix(c, context);
  if (c != a && c != b) salvo_matrix_destroy(c);
  if (b != a) salvo_matrix_destroy(b);
  salvo_matrix_destroy(a);
  for (int i = 0; i < 3; i++) free(lent[i]);
  return result;
}

/* So that a product which fitted the device is cut into pieces, and the other way round. Only
 * cuBLAS may round differently for that. */
static void change_what_fits(salvo_context *context) {
  if (!context->device.acc || context->settings.device_large_edge < CUBLAS_EDGE) return;
  OK(salvo_context_trim(context));
  context->settings.options.device_limit =
      context->statistics.streamed > 0 ? 0 : SMALLEST_DEVICE_LIMIT;
}

/* The symbolic phase on a device finds just the products that the CPU's does. */
static void check_flop_against_cpu(const struct product_case *problem, int64_t flop) {
  salvo_context *context = new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU});
  int64_t on_cpu = 0;
  dense_free(multiply(problem, context, 1, &on_cpu));
  assert_int_equal(flop, on_cpu);
  close_clean(context);
}

static int64_t cut_once; /* the problems of which just one run was in pieces */
static int64_t reduced, on_several_ranks;

static void check_problem(const struct product_case *problem) {
  salvo_context *context = random_context();
  const int threads = 2 + (int)random_below(4);
  int64_t flop = 0, threaded_flop = 0;
  struct dense *found = multiply(problem, context, 1, &flop);
  change_what_fits(context);
  struct dense *threaded = multiply(problem, context, threads, &threaded_flop);
  cut_once += context->statistics.streamed == 1;
  reduced += context->statistics.reductions > 0;
  on_several_ranks += context->comm.size > 1;
  if (context->device.acc) check_flop_against_cpu(problem, flop);
  if (!dense_identical(found, threaded) || flop != threaded_flop)
    FAIL_TEST("seed %d: %d threads or another limit change the result", (int)problem->seed,
              threads);

  const struct reference reference = solve(problem);
  FOR_BLOCKS(found, i, j) check_block(problem, &reference, found, i, j);
  const int64_t least = problem->eps > 0 ? reference.flop_above_filter : reference.flop;
  if (flop < least || flop > reference.flop)
    FAIL_TEST("seed %d: %" PRId64 " flops, not %" PRId64 " to %" PRId64, (int)problem->seed, flop,
              least, reference.flop);
  close_clean(context);
  dense_free(found), dense_free(threaded);
  dense_free(reference.exact), dense_free(reference.magnitude);
}

static uint64_t problems = 300;

static void small_products_match_the_dense_one(void **state) {
  (void)state;
  for (uint64_t seed = 1; seed <= problems; seed++) {
    const struct product_case problem = random_problem(seed);
    check_problem(&problem);
    free_problem(&problem);
  }
  CHECK(backend_under_test == SALVO_BACKEND_CPU || cut_once > (int64_t)problems / 4);
  CHECK(reduced >= on_several_ranks / 30);
}

/* Large enough for every loop to be threaded, and for both ways of forming the pattern. */
static void products_of_many_blocks_match_the_dense_one(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 8; seed++) {
    seed_random(seed);
    const bool sparse = seed % 2, filtered = seed / 2 % 2;
    const struct blocking m = blocking_random(sparse ? 400 : 90, 1, sparse ? 2 : 6);
    struct product_case problem = {.seed = seed,
                                   .type = SALVO_DOUBLE,
                                   .op = {seed >= 4 ? SALVO_OP_TRANSPOSE : SALVO_OP_NONE},
                                   .alpha = salvo_real(1),
                                   .beta = salvo_real(seed % 3 ? 0 : 0.5),
                                   .eps = filtered ? 0.02 : 0};
    const struct blocking k = sparse ? blocking_random(100, 1, 2) : m;
    const int percent = sparse ? 1 : 45, octaves = filtered ? 10 : 0;
    problem.a =
        dense_random(seed >= 4 ? &k : &m, seed >= 4 ? &m : &k, SALVO_DOUBLE, percent, octaves);
    problem.b = dense_random(&k, &m, SALVO_DOUBLE, 3 * percent / 2 + 4, octaves);
    problem.c = dense_random(&m, &m, SALVO_DOUBLE, percent, octaves);
    problem.rows = problem.cols = random_range(&m, false);
    problem.inner = random_range(&k, false);
    check_problem(&problem);
    free_problem(&problem);
  }
}

/* Tensors have such blocks. On the CPU, a transposed A then runs as dot products. */
static void products_of_deep_blocks_match_the_dense_one(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 12; seed++) {
    seed_random(seed);
    const struct blocking m = blocking_random(4, 0, DOTS_EDGE),
                          n = blocking_random(3, 1, DOTS_EDGE),
                          k = blocking_of(5, (int32_t[]){LARGEST_PACKED_EDGE + 41, 3, 0, 190}, 4);
    struct product_case problem = {
        .seed = seed,
        .type = seed % 3 ? SALVO_DOUBLE : SALVO_FLOAT,
        .op = {SALVO_OP_TRANSPOSE, seed % 4 ? SALVO_OP_NONE : SALVO_OP_TRANSPOSE},
        .alpha = salvo_real(one_in(2) ? 1 : -0.5),
        .beta = salvo_real(one_in(2) ? 0 : 0.5),
        .eps = one_in(2) ? 1e-3 : 0,
        .rows = random_range(&m, seed % 5 == 0),
        .cols = random_range(&n, false),
        .inner = random_range(&k, seed % 2)};
    problem.a = dense_random(&k, &m, problem.type, 80, problem.eps > 0 ? 12 : 0);
    problem.b = random_operand(&problem, &k, &n, problem.op[1]);
    problem.c = random_operand(&problem, &m, &n, SALVO_OP_NONE);
    check_problem(&problem);
    free_problem(&problem);
  }
}

/* The argument is the number of small problems. */
int main(int argc, char **argv) {
  if (argc > 1) problems = strtoull(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(small_products_match_the_dense_one),
      cmocka_unit_test(products_of_many_blocks_match_the_dense_one),
      cmocka_unit_test(products_of_deep_blocks_match_the_dense_one),
  };
  return RUN_TESTS(tests);
}
