/* The filter's bound, extreme scales, NaNs and infinities, on every way of multiplying. */
#define _GNU_SOURCE // NOLINT: for feenableexcept
#include "support/variety.h"

#include "base/reduction.h"
#include "base/tuning.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

static uint64_t problems = 100;

enum { THREADS = 3 };

/* Those of `gfortran -ffpe-trap=invalid,zero,overflow`. Threads that start later inherit them. */
static int set_traps(bool on) {
  use_threads(THREADS);
#ifdef __GLIBC__
#pragma omp parallel
  {
    feclearexcept(FE_ALL_EXCEPT);
    (on ? feenableexcept : fedisableexcept)(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
  }
#endif
  (void)on;
  return 0;
}

static int with_traps(void **state) {
  (void)state;
  return set_traps(true);
}

static int without_traps(void **state) {
  (void)state;
  return set_traps(false);
}

/* ---- Products ---- */

enum path { SWEEPS, STACKS, PACKED, COARSENED, PATHS };

/* C = alpha A op(B) + beta C. A symmetric C has A for B, transposed. */
struct product_case {
  int seed;
  salvo_context *context;
  salvo_type type;
  struct blocking blocks;
  bool is_symmetric, scrambles;
  struct dense *a, *b, *c;
  double alpha, beta;
  salvo_multiply_options options;
};

static struct product_case open_problem(uint64_t seed) {
  seed_random(seed);
  struct product_case p = {.seed = (int)seed, .context = varied_context(), .alpha = 1};
  p.type = (salvo_type)(SALVO_FLOAT + random_below(4));
  p.is_symmetric = one_in(3);
  p.scrambles = one_in(2);
  /* With many blocks, the loops over them are threaded. */
  p.blocks = seed % 20 == 19 ? blocking_random(50, 1, 3)
                             : blocking_random(2 + random_below(14), 1, one_in(3) ? 12 : 4);
  const enum path path = (enum path)(seed % PATHS);
  struct cpu *cpu = &p.context->cpu;
  if (path != STACKS && !cpu_may_use_own_kernels(cpu)) OK(cpu_init(cpu, SALVO_KERNELS_AUTO));
  if (path != COARSENED) cpu->sweep_edge = path == SWEEPS ? 1000 : -1;
  cpu->packs = path == PACKED || (path == COARSENED && one_in(2)) ? SALVO_ON : SALVO_OFF;
  cpu->coarsens_at_any_cost = path == COARSENED;
  cpu->coarse_edge = path == COARSENED ? COARSE_EDGE : 0;
  if (one_in(3)) p.context->settings.panel_bytes = 500;
  return p;
}

static void draw_matrices(struct product_case *p, int percent) {
  p->a = dense_mirror(dense_random(&p->blocks, &p->blocks, p->type, percent, 0),
                      one_in(3) ? SALVO_SYMMETRIC : SALVO_GENERAL);
  p->b = p->is_symmetric ? p->a : dense_random(&p->blocks, &p->blocks, p->type, percent, 0);
  p->c = dense_mirror(dense_random(&p->blocks, &p->blocks, p->type, 50, 0),
                      p->is_symmetric ? SALVO_SYMMETRIC : SALVO_GENERAL);
}

static void close_problem(const struct product_case *p) {
  if (p->b != p->a) dense_free(p->b);
  dense_free(p->a), dense_free(p->c);
  close_clean(p->context);
}

/* `prepare`, unless NULL, may change C first. The distributions depend on the seed alone. */
static struct dense *multiply(const struct product_case *p,
                              void (*prepare)(const struct product_case *, salvo_matrix *),
                              int64_t *flop) {
  seed_random(~(uint64_t)p->seed);
  salvo_matrix *a = dense_to_matrix(p->a, p->context, p->type, p->scrambles);
  salvo_matrix *b = p->b == p->a ? a : dense_to_matrix(p->b, p->context, p->type, p->scrambles);
  salvo_matrix *c = dense_to_matrix(p->c, p->context, p->type, p->scrambles);
  if (prepare) prepare(p, c);
  if (one_in(2)) leave_on_device(a), leave_on_device(c);
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_TRANSPOSE, salvo_real(p->alpha), a, b,
                    salvo_real(p->beta), c, &p->options, flop));
  struct dense *result = dense_from_matrix(c, p->context);
  if (b != a) salvo_matrix_destroy(b);
  salvo_matrix_destroy(a), salvo_matrix_destroy(c);
  return result;
}

/* ---- The filter's bound ---- */

/* The worst case for the bound: each block is a constant of one phase, so that the norm of a
 * product is the product of the norms, and nothing cancels. */
static void make_blocks_constant(struct dense *dense, salvo_type type, double norm,
                                 double octaves) {
  const double complex phase = type_is_complex(type) ? 0.6 + 0.8 * I : 1;
  FOR_BLOCKS(dense, i, j) {
    if (!*presence(dense, i, j)) continue;
    const double value =
        norm * exp2(octaves * random_signed()) / sqrt(dense->rows.size[i] * dense->cols.size[j]);
    FOR_BLOCK(dense, i, j, r, c) * value_at(dense, r, c) = phase * value;
  }
  dense_mirror(dense, dense->symmetry);
}

static double complex constant_of(const struct dense *dense, int64_t i, int64_t j) {
  return *value_at(dense, dense->rows.first[i], dense->cols.first[j]);
}

/* What a block of C should be, and the flops that the filter must and may spend on it. */
struct due {
  double complex value;
  double magnitude; /* of its terms */
  int64_t fewest_flop, most_flop;
};

static struct due due_for(const struct product_case *p, int64_t i, int64_t j) {
  /* Both levels and the floor are each rounded by up to an eighth of an octave. */
  const double coarseness = exp2(3.01 / 8);
  const int32_t *size = p->blocks.size;
  struct due due = {.value = p->beta * constant_of(p->c, i, j)};
  due.magnitude = cabs(due.value);
  double in_row = 0;
  for (int64_t k = 0; k < p->blocks.count; k++) in_row += *presence(p->a, i, k);
  for (int64_t k = 0; k < p->blocks.count; k++) {
    if (!*presence(p->a, i, k) || !*presence(p->b, j, k)) continue;
    const double complex term =
        size[k] * constant_of(p->a, i, k) * (p->alpha * constant_of(p->b, j, k));
    const double share = cabs(term) * sqrt(size[i] * size[j]) / p->options.eps * in_row;
    const int64_t flop = 2 * (int64_t)size[i] * size[j] * size[k];
    due.value += term;
    due.magnitude += cabs(term);
    due.fewest_flop += share >= 1 + 1e-6 ? flop : 0;
    due.most_flop += share * coarseness >= 1 ? flop : 0;
  }
  return due;
}

/* Returns the largest error of a block that was kept, in units of eps. */
static double check_bound(const struct product_case *p, const struct dense *found, int64_t flop) {
  const double eps = p->options.eps;
  const double rounding =
      (type_is_double(p->type) ? DBL_EPSILON : FLT_EPSILON) * (double)(extent(&p->blocks) + 8);
  double worst = 0;
  int64_t fewest_flop = 0, most_flop = 0;
  FOR_BLOCKS(found, i, j) {
    const struct due due = due_for(p, i, j);
    fewest_flop += due.fewest_flop, most_flop += due.most_flop;
    double error = 0;
    FOR_BLOCK(found, i, j, r, c) {
      const double beyond = cabs(*value_at(found, r, c) - due.value) - rounding * due.magnitude;
      if (!islessequal(beyond, 0)) error = hypot(error, beyond / eps);
    }
    const bool is_kept = *presence(found, i, j);
    if (!isless(error, is_kept ? 1 : 2))
      FAIL_TEST("seed %d: block (%d, %d) is off by %g eps", p->seed, (int)i, (int)j, error);
    if (is_kept && dense_block_norm(found, i, j) < eps * (1 - 1e-12))
      FAIL_TEST("seed %d: block (%d, %d) is below eps", p->seed, (int)i, (int)j);
    if (is_kept) worst = fmax(worst, error);
  }
  if (!p->is_symmetric && (flop < fewest_flop || flop > most_flop))
    FAIL_TEST("seed %d: %" PRId64 " flops, not %" PRId64 " to %" PRId64, p->seed, flop, fewest_flop,
              most_flop);
  return worst;
}

/* The products lie around the threshold, where skipping them costs the most. */
static void the_filter_keeps_its_bound_at_any_scale(void **state) {
  (void)state;
  /* The powers of the extreme in A, in B and in alpha. */
  static const int powers[][3] = {{0, 0, 0},  {1, 1, 0},  {-1, -1, 0}, {1, 1, -1}, {-1, -1, 1},
                                  {1, -1, 0}, {-1, 1, 0}, {2, -2, 0},  {0, 1, 1},  {0, -1, -1}};
  static const double spreads[] = {0.02, 0.02, 0.5, 4};
  double worst = 0;
  for (uint64_t seed = 0; seed < problems; seed++) {
    struct product_case p = open_problem(seed);
    const int percent = one_in(2) ? 100 : 60;
    draw_matrices(&p, percent);
    const double extreme = type_is_double(p.type) ? 1e150 : 1e15;
    const int *power = powers[random_below(p.is_symmetric ? 5 : COUNT_OF(powers))];
    const double spread = spreads[random_below(COUNT_OF(spreads))];
    p.alpha = pow(extreme, power[2]) * (one_in(2) ? 1 : 0.375);
    p.beta = (double)random_below(2);
    const double product = pow(extreme, power[0]) * (pow(extreme, power[1]) * p.alpha);
    p.options.eps = product * (double)p.blocks.count * percent / 100 * exp2(0.6 * random_signed());
    make_blocks_constant(p.a, p.type, pow(extreme, power[0]), spread);
    if (p.b != p.a) make_blocks_constant(p.b, p.type, pow(extreme, power[1]), spread);
    make_blocks_constant(p.c, p.type, p.options.eps, 2);
    int64_t flop = 0;
    struct dense *found = multiply(&p, NULL, &flop);
    worst = fmax(worst, check_bound(&p, found, flop));
    dense_free(found);
    close_problem(&p);
  }
  /* Otherwise a filter that skips too much could pass. */
  if (worst < 0.6) FAIL_TEST("no error is above %g eps", worst);
}

/* ---- NaNs and infinities ---- */

static bool is_finite(double complex value) {
  return isfinite(creal(value)) && isfinite(cimag(value));
}

static void plant(struct dense *dense, double special) {
  const int64_t i = random_below(dense->rows.count), j = random_below(dense->cols.count);
  const int64_t r = dense->rows.first[i] + random_below(dense->rows.size[i]);
  const int64_t c = dense->cols.first[j] + random_below(dense->cols.size[j]);
  *presence(dense, i, j) = true;
  *value_at(dense, r, c) = special;
  if (dense->symmetry == SALVO_GENERAL) return;
  *presence(dense, j, i) = true;
  *value_at(dense, c, r) = special;
}

/* Whether that row of `x` has a special number in a block that meets one in block row j of `y`. */
static bool meets_special(const struct dense *x, int64_t row, const struct dense *y, int64_t j) {
  for (int64_t k = 0; k < x->cols.count; k++)
    for (int64_t c = x->cols.first[k]; *presence(y, j, k) && c < x->cols.first[k + 1]; c++)
      if (!is_finite(*value_at(x, row, c))) return true;
  return false;
}

static double random_special(void) {
  return one_in(2) ? NAN : one_in(2) ? INFINITY : -INFINITY;
}

/* The largest threshold would skip and drop all that is finite. */
static void specials_reach_exactly_the_elements_that_depend_on_them(void **state) {
  (void)state;
  static const double thresholds[] = {0, 0.5, 1e300};
  for (uint64_t seed = 0; seed < problems; seed++) {
    struct product_case p = open_problem(seed);
    draw_matrices(&p, 60);
    p.alpha = (double)random_below(3);
    p.beta = (double)random_below(3);
    p.options.eps = thresholds[random_below(COUNT_OF(thresholds))];
    if (one_in(3)) FOR_ELEMENTS(p.b, i, j, r, c) * value_at(p.b, r, c) = 0;
    plant(one_in(4) ? p.c : one_in(2) ? p.a : p.b, random_special());
    struct dense *found = multiply(&p, NULL, NULL);
    FOR_ELEMENTS(found, i, j, r, c) {
      const bool is_spoiled = meets_special(p.a, r, p.b, j) || meets_special(p.b, c, p.a, i) ||
                              (p.beta != 0 && !is_finite(*value_at(p.c, r, c)));
      if (is_finite(*value_at(found, r, c)) == is_spoiled)
        FAIL_TEST("seed %d: element (%d, %d) is %g", p.seed, (int)r, (int)c,
                  creal(*value_at(found, r, c)));
    }
    dense_free(found);
    close_problem(&p);
  }
}

static bool has_special(const salvo_matrix *matrix) {
  bool is_special[SALVO_NORM_GERSHGORIN + 1];
  for (int which = 0; which < COUNT_OF(is_special); which++) {
    double norm = 0;
    OK(salvo_matrix_norm(matrix, (salvo_norm)which, &norm));
    is_special[which] = !isfinite(norm);
    CHECK(is_special[which] == is_special[0]);
  }
  return is_special[0];
}

static void a_special_factor_passes_the_filter(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < problems / 10; seed++) {
    struct product_case p = open_problem(seed);
    draw_matrices(&p, 100);
    const bool is_alpha = one_in(2);
    *(is_alpha ? &p.alpha : &p.beta) = random_special();
    p.options.eps = 1e300;
    struct dense *found = multiply(&p, NULL, NULL);
    FOR_ELEMENTS(found, i, j, r, c)
    CHECK(is_finite(*value_at(found, r, c)) != (is_alpha || *presence(p.c, i, j)));
    dense_free(found);
    close_problem(&p);
  }
}

static void pass_through_conversions(const struct product_case *p, salvo_matrix *a,
                                     salvo_matrix *c) {
  const int64_t n = extent(&p->blocks);
  const salvo_range rows = {0, salvo_context_rank(p->context) == 0 ? n : 0};
  void *values = allocate(n * n, sizeof(double complex));
  int64_t *row_start = allocate(n + 1, sizeof *row_start), *cols = allocate(n * n, sizeof *cols);
  OK(salvo_matrix_reblock(a, c));
  OK(salvo_matrix_to_dense(c, values, n));
  OK(salvo_matrix_from_dense(c, values, n));
  OK(salvo_matrix_to_csr(c, rows, row_start, n * n, cols, values));
  OK(salvo_matrix_from_csr(c, rows, row_start, cols, values));
  CHECK(has_special(c));
  zero_bytes(values, n * type_bytes(p->type));
  OK(salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), a, values, salvo_real(0), values));
  CHECK(!isfinite(norm_value(block_norm(p->type, values, n))));
  free(values), free(row_start), free(cols);
}

/* The special number is alone among zeros, which several operations leave out. */
static void no_operation_loses_a_special(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < problems / 10; seed++) {
    struct product_case p = open_problem(seed);
    p.is_symmetric = false;
    draw_matrices(&p, 100);
    FOR_ELEMENTS(p.a, i, j, r, c) * value_at(p.a, r, c) = *value_at(p.b, r, c) = 0;
    plant(p.a, random_special());
    salvo_matrix *a = dense_to_matrix(p.a, p.context, p.type, p.scrambles);
    salvo_matrix *zeros = dense_to_matrix(p.b, p.context, p.type, p.scrambles);
    salvo_matrix *c = dense_to_matrix(p.c, p.context, p.type, p.scrambles);
    leave_on_device(a);
    CHECK(has_special(a) && !has_special(c));
    OK(salvo_matrix_add(salvo_real(0), a, salvo_real(1), c));
    OK(salvo_matrix_transpose(SALVO_OP_CONJUGATE_TRANSPOSE, c, c));
    OK(salvo_matrix_symmetrize(SALVO_HERMITIAN, c, c));
    OK(salvo_matrix_scale(c, salvo_real(0)));
    OK(salvo_matrix_filter(c, 0));
    CHECK(has_special(c));
    OK(salvo_matrix_hadamard(zeros, a, c));
    OK(salvo_matrix_filter(c, DBL_MAX));
    CHECK(has_special(c));
    salvo_scalar dot;
    OK(salvo_matrix_dot(zeros, a, &dot));
    CHECK(isnan(dot.re));
    pass_through_conversions(&p, a, c);
    salvo_matrix_destroy(a), salvo_matrix_destroy(zeros), salvo_matrix_destroy(c);
    close_problem(&p);
  }
}

/* ---- Beta = 0 ---- */

/* Fills C, within the limits, with NaNs that trap in any arithmetic or comparison. */
static void mine(const struct product_case *p, salvo_matrix *c) {
  const uint64_t signalling_double = INFINITE_BITS | 1;
  const uint32_t signalling_float = 0x7f800001;
  const int64_t parts = type_parts(p->type), real = type_bytes(p->type) / parts;
  const salvo_range limit = *p->options.rows;
  salvo_matrix_info info = {.size = sizeof info};
  OK(salvo_matrix_get_info(c, &info));
  for (int64_t index = 0; index < info.local_blocks; index++) {
    salvo_block block;
    OK(salvo_matrix_block_at(c, index, SALVO_READ_WRITE, &block));
    for (int64_t i = 0; i < parts * block.rows * block.cols; i++) {
      const int64_t row = block.first_row + i / parts % block.rows;
      const int64_t col = block.first_col + i / parts / block.rows;
      if (min64(row, col) < limit.begin || max64(row, col) >= limit.end) continue;
      copy_bytes((char *)block.values + i * real,
                 type_is_double(p->type) ? (const void *)&signalling_double : &signalling_float,
                 real);
    }
  }
}

static void beta_zero_never_reads_c(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < problems / 2; seed++) {
    struct product_case p = open_problem(seed);
    draw_matrices(&p, one_in(2) ? 20 : 80);
    const int64_t n = extent(&p.blocks), margin = one_in(3) ? random_below(n / 2 + 1) : 0;
    const salvo_range limit = {margin, n - margin};
    p.alpha = (double)random_below(3);
    p.beta = one_in(2) ? 0.0 : -0.0;
    p.options.rows = p.options.cols = &limit;
    p.options.eps = one_in(2) ? 0 : 1;
    p.options.retain_sparsity = one_in(2);
    struct dense *plain = multiply(&p, NULL, NULL), *mined = multiply(&p, mine, NULL);
    if (!dense_identical(plain, mined)) FAIL_TEST("seed %d: the old C shows", p.seed);
    dense_free(plain), dense_free(mined);
    close_problem(&p);
  }
}

/* ---- Both extremes in one matrix ---- */

/* A block is huge, tiny, zero, or tiny but for a huge last element. The largest have several
 * segments. */
static struct dense *mixed_extremes(const struct variety *v, double huge) {
  const struct blocking blocks = blocking_of(6, (int32_t[]){1, 5, 47, 2}, 4);
  struct dense *dense = dense_random(&blocks, &blocks, v->type, 80, 0);
  const double tiny = type_is_double(v->type) ? 1e-150 : 1e-30;
  FOR_BLOCKS(dense, i, j) {
    const int64_t kind = random_below(4);
    FOR_BLOCK(dense, i, j, r, c) {
      const bool is_last = r + 1 == blocks.first[i + 1] && c + 1 == blocks.first[j + 1];
      *value_at(dense, r, c) *= kind == 0 ? 0 : kind == 1 || (kind == 2 && is_last) ? huge : tiny;
    }
  }
  return dense_mirror(dense, v->symmetry);
}

static void check_norms(const struct variety *v, struct sample sample) {
  double wanted[SALVO_NORM_GERSHGORIN + 1] = {0};
  for (int64_t r = 0; r < extent(&sample.model->rows); r++) {
    double sum = 0, length = 0;
    for (int64_t c = 0; c < extent(&sample.model->cols); c++) {
      const double size = cabs(*value_at(sample.model, r, c));
      wanted[SALVO_NORM_MAX] = fmax(wanted[SALVO_NORM_MAX], size);
      sum += size, length = hypot(length, size);
    }
    wanted[SALVO_NORM_FROBENIUS] = hypot(wanted[SALVO_NORM_FROBENIUS], length);
    wanted[SALVO_NORM_GERSHGORIN] = fmax(wanted[SALVO_NORM_GERSHGORIN], sum);
  }
  for (int which = 0; which < COUNT_OF(wanted); which++) {
    double norm = 0;
    OK(salvo_matrix_norm(sample.matrix, (salvo_norm)which, &norm));
    expect_near(v, norm, wanted[which], 10 * wanted[which]);
  }
}

static void filters_and_norms_take_both_extremes_at_once(void **state) {
  (void)state;
  static const double thresholds[] = {0, 1e-300, 1e-150, 1e-149, 1e-30,
                                      1, 1e30,   1e150,  1e151,  1e300};
  static const double huge[2][3] = {{1e-30, 1e30, 1e30}, {1e-150, 1e150, 1e300}};
  for (uint64_t seed = 0; seed < problems / 20; seed++) {
    seed_random(seed);
    struct variety v = {.context = varied_context(),
                        .type = seed % 4 == 3 ? SALVO_FLOAT
                                : one_in(2)   ? SALVO_DOUBLE
                                              : SALVO_COMPLEX_DOUBLE,
                        .symmetry = one_in(2) ? SALVO_GENERAL : SALVO_HERMITIAN};
    const struct sample sample =
        sample_of(&v, mixed_extremes(&v, huge[type_is_double(v.type)][seed % 3]));
    check_norms(&v, sample);
    for (int t = 0; t < COUNT_OF(thresholds); t++) {
      OK(salvo_matrix_filter(sample.matrix, thresholds[t]));
      struct dense *found = dense_from_matrix(sample.matrix, v.context);
      FOR_BLOCKS(found, i, j) {
        const double norm = dense_block_norm(sample.model, i, j);
        CHECK(*presence(found, i, j) == (norm > 0 && norm >= thresholds[t]));
      }
      dense_free(found);
    }
    dense_free(sample.model);
    salvo_matrix_destroy(sample.matrix);
    close_clean(v.context);
  }
}

/* ---- Solvers ---- */

enum solver { INVERSE, GENERAL_INVERSE, ROOT, INVERSE_ROOT, SIGN, DENSITY };

/* The eigenvalues are near the scale, or half of them near its negative. */
static salvo_matrix *near_diagonal(salvo_context *context, double scale, bool is_definite,
                                   salvo_symmetry symmetry) {
  seed_random(is_definite);
  const struct blocking blocks = blocking_of(4, (int32_t[]){1, 3}, 2);
  struct dense *dense =
      dense_mirror(dense_random(&blocks, &blocks, SALVO_DOUBLE, 100, 12), SALVO_SYMMETRIC);
  FOR_ELEMENTS(dense, i, j, r, c) {
    const double diagonal = r != c ? 0 : is_definite || r % 2 ? 1 : -1;
    *value_at(dense, r, c) = scale * (diagonal + *value_at(dense, r, c) / 16);
  }
  dense->symmetry = symmetry;
  salvo_matrix *matrix = dense_to_matrix(dense, context, SALVO_DOUBLE, false);
  dense_free(dense);
  return matrix;
}

/* Returns the result, brought back to scale 1. Each method for the density counts as a solver. */
static struct dense *solve_at(salvo_context *context, int solver, double scale) {
  const salvo_symmetry symmetry = solver == GENERAL_INVERSE ? SALVO_GENERAL : SALVO_SYMMETRIC;
  salvo_matrix *s = near_diagonal(context, scale, true, symmetry), *x = NULL;
  salvo_matrix *h = near_diagonal(context, scale, false, symmetry);
  const salvo_solver_options options = {.eps = 1e-9,
                                        .method = (salvo_method)max64(solver - DENSITY, 0)};
  OK(salvo_matrix_create_like(s, "result", &x));
  if (solver <= GENERAL_INVERSE) OK(salvo_inverse(s, x, &options, NULL));
  if (solver == ROOT) OK(salvo_sqrt(s, x, NULL, &options, NULL));
  if (solver == INVERSE_ROOT) OK(salvo_sqrt(s, NULL, x, &options, NULL));
  if (solver == SIGN) OK(salvo_sign(h, x, &options, NULL));
  if (solver >= DENSITY) OK(salvo_density_matrix(h, s, NULL, 4, x, &options, NULL));
  const double power = solver == ROOT ? -0.5 : solver == INVERSE_ROOT ? 0.5 : solver != SIGN;
  OK(salvo_matrix_scale(x, salvo_real(pow(scale, power))));
  struct dense *result = dense_from_matrix(x, context);
  salvo_matrix_destroy(s), salvo_matrix_destroy(h), salvo_matrix_destroy(x);
  return result;
}

static void solvers_and_the_report_work_at_any_scale(void **state) {
  (void)state;
  seed_random(0);
  salvo_context *context = varied_context();
  OK(salvo_context_report(context, scratch_path(0, "idle")));
  for (int solver = 0; solver <= DENSITY + SALVO_METHOD_SIGN; solver++) {
    struct dense *plain = solve_at(context, solver, 1);
    CHECK(dense_block_norm(plain, 0, 0) + dense_block_norm(plain, 1, 1) > 0.5);
    for (int sign = -1; sign <= 1; sign += 2) {
      struct dense *scaled = solve_at(context, solver, pow(1e150, sign));
      FOR_ELEMENTS(plain, i, j, r, c)
      if (!isless(cabs(*value_at(scaled, r, c) - *value_at(plain, r, c)), 1e-7))
        FAIL_TEST("solver %d is off at the scale %g", solver, pow(1e150, sign));
      dense_free(scaled);
    }
    dense_free(plain);
  }
  OK(salvo_context_report(context, scratch_path(0, "busy")));
  close_clean(context);
}

/* The second call has a warm start, and an S that has changed. */
static double free_energy_at(salvo_context *context, double h_scale, double s_scale) {
  salvo_matrix *h = near_diagonal(context, h_scale, false, SALVO_GENERAL), *p = NULL, *w = NULL;
  salvo_matrix *s = near_diagonal(context, s_scale, true, SALVO_SYMMETRIC);
  const double unit = h_scale / s_scale, kt = 0.01 * unit;
  salvo_warm_start warm = {0};
  const salvo_solver_options options = {.size = sizeof options, .eps = 1e-9, .warm_start = &warm};
  salvo_solver_result result = {.size = sizeof result};
  int64_t products[2];
  OK(salvo_matrix_create_like(h, "P", &p));
  OK(salvo_matrix_create_like(h, "W", &w));
  OK(salvo_matrix_create_like(h, "Z", &warm.inverse_factor));
  for (int call = 0; call < 2; call++) {
    const int64_t before = counters_of(context).multiplies;
    OK(salvo_matrix_scale(s, salvo_real(1.001)));
    OK(salvo_fermi_dirac(h, s, NULL, kt, SALVO_GIVEN_OCCUPIED, 2.5, p, w, &options, &result));
    products[call] = counters_of(context).multiplies - before;
  }
  CHECK(products[1] < products[0] - 10);
  salvo_matrix_destroy(h), salvo_matrix_destroy(s), salvo_matrix_destroy(p),
      salvo_matrix_destroy(w);
  salvo_matrix_destroy(warm.inverse_factor);
  return (result.band_energy - kt * result.entropy) / unit;
}

static void a_temperature_works_at_any_scale(void **state) {
  (void)state;
  seed_random(0);
  salvo_context *context = varied_context();
  const double plain = free_energy_at(context, 1, 1);
  CHECK(plain < -2);
  for (int sign = -1; sign <= 1; sign += 2) {
    const double scale = pow(1e150, sign);
    CHECK(fabs(free_energy_at(context, scale, 1) - plain) < 1e-7);
    CHECK(fabs(free_energy_at(context, scale, scale) - plain) < 1e-7);
  }
  close_clean(context);
}

#define TRAPPED_TEST(test) cmocka_unit_test_setup_teardown(test, with_traps, without_traps)

/* The argument is the number of problems in the largest tests. */
int main(int argc, char **argv) {
  if (argc > 1) problems = strtoull(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {
      TRAPPED_TEST(the_filter_keeps_its_bound_at_any_scale),
      cmocka_unit_test(specials_reach_exactly_the_elements_that_depend_on_them),
      cmocka_unit_test(a_special_factor_passes_the_filter),
      cmocka_unit_test(no_operation_loses_a_special),
      TRAPPED_TEST(beta_zero_never_reads_c),
      TRAPPED_TEST(filters_and_norms_take_both_extremes_at_once),
      TRAPPED_TEST(solvers_and_the_report_work_at_any_scale),
      TRAPPED_TEST(a_temperature_works_at_any_scale),
  };
  return RUN_TESTS(tests);
}
