/* The solvers on large sparse problems whose answers are known.
 *
 * Layers of plane rotations make sparse unitary matrices U and V. With W = U D V, the problem is
 * H = W E W^H and S = W W^H, for diagonal D and E. Its density matrix has W^H P W = F, the diagonal
 * of the occupations. The test's own products are not filtered. */
#include "support/harness.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_MATRICES_IN_USE = 24 };

static int64_t first_problem, problems, largest_dimension;

struct trial {
  int64_t seed, n, occupied;
  int64_t molecule; /* no rotation joins two runs of this many orbitals */
  salvo_context *context;
  salvo_distribution *distribution;
  salvo_type type;
  salvo_solver_options options;
  salvo_solver_result result;
  double *energies, *values; /* ascending; scratch */
  int64_t *place;            /* of each energy on the diagonal */
  double gap, width, offset, condition;
  salvo_matrix *matrices[MOST_MATRICES_IN_USE];
  int count;
};

static double uniform(double low, double high) {
  return low + (high - low) * (1 + random_signed()) / 2;
}

static double log_uniform(double low, double high) {
  return exp(uniform(log(low), log(high)));
}

/* ---- Matrices ---- */

static salvo_matrix *new_matrix(struct trial *p, salvo_symmetry symmetry) {
  CHECK(p->count < MOST_MATRICES_IN_USE);
  OK(salvo_matrix_create(p->distribution, "M", p->type, symmetry, &p->matrices[p->count]));
  return p->matrices[p->count++];
}

static void multiply(salvo_op op_a, const salvo_matrix *a, salvo_op op_b, const salvo_matrix *b,
                     salvo_matrix *c) {
  OK(salvo_multiply(op_a, op_b, salvo_real(1), a, b, salvo_real(0), c, NULL, NULL));
}

static void store(salvo_type type, void *array, int64_t i, double complex value) {
  element_set(type, array, i, (salvo_scalar){creal(value), cimag(value)});
}

static salvo_matrix *diagonal(struct trial *p, const double *values) {
  salvo_matrix *matrix = new_matrix(p, SALVO_GENERAL);
  void *vector = allocate(p->n, sizeof(double complex));
  for (int64_t i = 0; i < p->n; i++) store(p->type, vector, p->place[i], values[i]);
  OK(salvo_matrix_set_diagonal(matrix, vector));
  free(vector);
  return matrix;
}

/* Rotates each orbital with the one that is `stride` further, in every second run of that many. */
static void fill_layer(struct trial *p, int64_t stride, salvo_matrix *layer) {
  const int64_t n = p->n, offset = random_below(2 * stride);
  const double largest_angle = log_uniform(0.02, 1.5);
  int64_t *start = allocate(n + 1, sizeof *start), *cols = allocate(2 * n, sizeof *cols);
  void *values = allocate(2 * n, sizeof(double complex));
  for (int64_t i = 0; i < n; i++) {
    start[i + 1] = 2 * (i + 1);
    cols[2 * i] = cols[2 * i + 1] = i;
    store(p->type, values, 2 * i, 1);
  }
  for (int64_t i = 0, j = stride; j < n; i++, j++) {
    if ((i + offset) / stride % 2 || i / p->molecule != j / p->molecule) continue;
    const double angle = largest_angle * random_signed();
    const double complex sine =
        sin(angle) * (p->type == SALVO_DOUBLE ? 1 : cexp(3 * I * random_signed()));
    cols[2 * i + 1] = j, cols[2 * j + 1] = i;
    store(p->type, values, 2 * i, cos(angle)), store(p->type, values, 2 * i + 1, sine);
    store(p->type, values, 2 * j, cos(angle)), store(p->type, values, 2 * j + 1, -conj(sine));
  }
  const salvo_range rows = {0, salvo_context_rank(p->context) == 0 ? n : 0};
  OK(salvo_matrix_from_csr(layer, rows, start, cols, values));
  free(start), free(cols), free(values);
}

/* matrix = (some layers) matrix. One stride in four is long, as in a crystal of two dimensions. */
static void rotate(struct trial *p, int64_t layers, salvo_matrix *matrix) {
  salvo_matrix *layer = new_matrix(p, SALVO_GENERAL);
  while (layers-- > 0) {
    fill_layer(p, 1 + random_below(one_in(4) ? (int64_t)sqrt((double)p->n) : 3), layer);
    multiply(SALVO_OP_NONE, layer, SALVO_OP_NONE, matrix, matrix);
  }
}

/* w diag(values) w^H. */
static salvo_matrix *compose(struct trial *p, const salvo_matrix *w, const double *values) {
  salvo_matrix *half = diagonal(p, values), *whole = new_matrix(p, SALVO_HERMITIAN);
  multiply(SALVO_OP_NONE, w, SALVO_OP_NONE, half, half);
  multiply(SALVO_OP_NONE, half, SALVO_OP_CONJUGATE_TRANSPOSE, w, whole);
  return whole;
}

/* From below, by the power method. */
static double two_norm(struct trial *p, const salvo_matrix *matrix) {
  enum { STEPS = 12 };
  const int64_t reals = p->n * type_parts(p->type);
  salvo_matrix *adjoint = new_matrix(p, SALVO_GENERAL);
  double *x = allocate(reals, sizeof *x), length = 1;
  OK(salvo_matrix_transpose(SALVO_OP_CONJUGATE_TRANSPOSE, matrix, adjoint));
  for (int64_t i = 0; i < reals; i++) x[i] = copysign(uniform(1, 2), random_signed());
  for (int step = 0; step < 2 * STEPS && length > 0; step++) {
    OK(salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1 / length),
                                    step % 2 ? adjoint : matrix, x, salvo_real(0), x));
    length = norm_value(block_norm(p->type, x, p->n));
  }
  free(x);
  return length;
}

static double frobenius_norm(const salvo_matrix *matrix) {
  double norm = 0;
  OK(salvo_matrix_norm(matrix, SALVO_NORM_FROBENIUS, &norm));
  return norm;
}

/* ---- Problems ---- */

static void draw_blocks(struct trial *p) {
  static const int32_t patterns[][3] = {{1, 1, 1}, {4, 1, 1}, {13, 5, 5}, {4, 4, 4}};
  const int32_t *pattern = patterns[random_below(COUNT_OF(patterns))];
  int32_t *sizes = allocate(p->n, sizeof *sizes);
  int64_t count = 0;
  for (int64_t left = p->n; left > 0; left -= sizes[count++])
    sizes[count] = (int32_t)min64(pattern[count % 3], left);
  /* Without a filter, a large solid would fill in. */
  const bool is_solid = p->options.eps > 0 || p->n < 500 ? !one_in(4) : false;
  p->molecule = is_solid ? p->n : 4 * (int64_t)(pattern[0] + pattern[1] + pattern[2]);
  salvo_grid *grid = NULL;
  OK(salvo_grid_create(p->context, 0, 0, NULL, &grid));
  OK(salvo_distribution_create(grid, count, count, sizes, sizes, NULL, NULL, &p->distribution));
  salvo_grid_destroy(grid);
  free(sizes);
  for (int64_t i = 0; i < p->n; i++) {
    const int64_t other = random_below(i + 1);
    p->place[i] = p->place[other];
    p->place[other] = i;
  }
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Two bands, which may be flat. A few states may lie nearer to the gap, and a few far below. The
 * gap is as narrow as the manual calls clear. */
static void draw_energies(struct trial *p) {
  const int64_t n = p->n, near = random_below(4), deep = one_in(2) ? 0 : 1 + random_below(3);
  const int64_t few = 1 + random_below(min64(n - 1, 10));
  const double depth = deep ? log_uniform(1.02, 100) : 1, top = log_uniform(1, 10);
  const double clear = fmax(fmax(p->options.eps, 1e-8), 1e-12 * p->condition) * (depth + top);
  const double edge = one_in(4) ? fmin(clear, 0.9) : log_uniform(fmin(fmax(clear, 1e-3), 0.9), 0.9);
  const double bands = near ? uniform(edge, 0.95) : edge, spread = one_in(5) ? 0 : 1;
  p->occupied = one_in(5) ? (one_in(2) ? few : n - few) : 1 + random_below(n - 1);
  for (int64_t i = 0; i < n; i++) {
    const bool is_full = i < p->occupied;
    const int64_t rank = is_full ? p->occupied - 1 - i : i - p->occupied;
    const double in_band = bands + spread * uniform(0, (is_full ? 1 : top) - bands);
    const double size = rank == 0 ? edge : rank < near ? uniform(edge, bands) : in_band;
    p->energies[i] = !is_full ? size : rank > 0 && i < deep ? -depth : -size;
  }
  qsort(p->energies, (size_t)n, sizeof *p->energies, ascending);
  p->gap = 2 * edge;
  p->width = p->energies[n - 1] - p->energies[0];
}

/* What rounding in building the problem leaves uncertain of its answer. */
static double uncertainty(const struct trial *p) {
  return 100 * DBL_EPSILON * p->condition * (p->width + fabs(p->offset)) / p->gap;
}

/* With `condition`, D has a few small elements, or is spread evenly in the logarithm. */
static salvo_matrix *draw_basis(struct trial *p) {
  const int64_t most_layers = p->n > 10000 ? 2 : p->n > 1000 ? 3 : 5;
  const bool is_spread = one_in(2);
  const int64_t smallest = random_below(p->n);
  for (int64_t i = 0; i < p->n; i++) p->values[i] = 1;
  salvo_matrix *w = diagonal(p, p->values);
  rotate(p, random_below(most_layers + 1), w);
  if (p->condition == 1) return w;
  for (int64_t i = 0; i < p->n; i++)
    p->values[i] = log_uniform(1 / sqrt(is_spread || one_in(50) ? p->condition : 2), 1);
  p->values[smallest] = 1 / sqrt(p->condition);
  multiply(SALVO_OP_NONE, diagonal(p, p->values), SALVO_OP_NONE, w, w);
  rotate(p, 1 + random_below(most_layers), w);
  return w;
}

/* ---- Checks ---- */

static void require(const struct trial *p, bool holds, const char *what, double found,
                    double wanted) {
  if (holds) return;
  FAIL_TEST("problem %" PRId64 " (n %" PRId64 ", %" PRId64 " occupied, gap %g of %g, condition %g, "
            "eps %g, method %d): %s: %g against %g",
            p->seed, p->n, p->occupied, p->gap, p->width, p->condition, p->options.eps,
            (int)p->options.method, what, found, wanted);
}

static void require_success(const struct trial *p, salvo_status status) {
  require(p, status == SALVO_SUCCESS, salvo_error_message(), status, 0);
}

/* The error is within the reported bound, and that within the manual's. */
static void check_error(struct trial *p, const salvo_matrix *difference, double rounding) {
  const double eps = p->options.eps, error = two_norm(p, difference), bound = p->result.error_bound;
  const double promised = fmin(fmax(fmax(1000 * eps, sqrt(eps)), 10 * rounding), 0.1);
  require(p, error <= bound + rounding, "the error exceeds its bound", error, bound);
  require(p, bound <= promised, "the bound exceeds the manual's", bound, promised);
  if (salvo_context_rank(p->context) == 0)
    print_message("%" PRId64 " n %" PRId64
                  " eps %g filter %g gap %g condition %g error %g bound %g\n",
                  p->seed, p->n, eps, p->result.eps, p->gap / p->width, p->condition, error, bound);
}

static void check_residual(const struct trial *p, const salvo_matrix *residual) {
  const double found = frobenius_norm(residual), reported = p->result.residual;
  const double rounding = 10 * DBL_EPSILON * p->condition * sqrt((double)p->n);
  require(p, found <= 1.5 * reported + rounding && reported <= 1.5 * found + rounding,
          "the residual is not the one reported", found, reported);
}

static void check_density(struct trial *p, const salvo_matrix *w) {
  const double unit = log_uniform(1e-6, 1e6);
  p->offset = one_in(2) ? 0 : uniform(-2, 2);
  for (int64_t i = 0; i < p->n; i++) p->values[i] = unit * (p->energies[i] + p->offset);
  const salvo_matrix *h = compose(p, w, p->values);
  salvo_matrix *s = NULL, *root = NULL, *density = new_matrix(p, SALVO_HERMITIAN),
               *x = new_matrix(p, SALVO_GENERAL), *square = new_matrix(p, SALVO_GENERAL);
  if (p->condition > 1)
    multiply(SALVO_OP_NONE, w, SALVO_OP_CONJUGATE_TRANSPOSE, w, s = new_matrix(p, SALVO_HERMITIAN));
  if (s && one_in(2))
    require_success(p,
                    salvo_sqrt(s, NULL, root = new_matrix(p, SALVO_HERMITIAN), &p->options, NULL));
  require_success(p,
                  salvo_density_matrix(h, s, root, p->occupied, density, &p->options, &p->result));
  const double mu = p->result.chemical_potential / unit - p->offset;
  require(p, fabs(mu) < p->gap / 2, "mu is not in the gap", mu, p->gap / 2);
  multiply(SALVO_OP_CONJUGATE_TRANSPOSE, w, SALVO_OP_NONE, density, x);
  multiply(SALVO_OP_NONE, x, SALVO_OP_NONE, w, x);
  salvo_scalar trace;
  OK(salvo_matrix_trace(x, &trace));
  require(p, fabs(trace.re - (double)p->occupied) <= 1e-14 * p->condition * (double)p->n,
          "the trace is off", trace.re, (double)p->occupied);
  multiply(SALVO_OP_NONE, x, SALVO_OP_NONE, x, square);
  OK(salvo_matrix_add(salvo_real(-1), x, salvo_real(1), square));
  check_residual(p, square);
  for (int64_t i = 0; i < p->n; i++) p->values[i] = i < p->occupied;
  OK(salvo_matrix_add(salvo_real(-1), diagonal(p, p->values), salvo_real(1), x));
  check_error(p, x, uncertainty(p));
}

static double fermi(double energy) {
  return energy > 0 ? exp(-energy) / (1 + exp(-energy)) : 1 / (1 + exp(energy));
}

/* The holes are summed apart from the electrons, so that their tails do not drown. */
static double exact_mu(const struct trial *p, double kt, double occupied) {
  double below = p->energies[0] - 100 * kt, above = p->energies[p->n - 1] + 100 * kt;
  for (int halving = 0; halving < 100; halving++) {
    const double mu = (below + above) / 2;
    double excess = round(occupied) - occupied;
    for (int64_t i = 0; i < p->n; i++)
      excess += (double)i < round(occupied) ? -fermi((mu - p->energies[i]) / kt)
                                            : fermi((p->energies[i] - mu) / kt);
    *(excess > 0 ? &above : &below) = mu;
  }
  return below;
}

/* The count may be whole, or nearly so, or anything. Half of the problems have no gap, and one in
 * three has a warm start that is wrong. */
static void check_thermal_state(struct trial *p, const salvo_matrix *w) {
  const double unit = log_uniform(1e-6, 1e6), n = (double)p->n;
  const double kt = p->width / log_uniform(0.1, 1e4), more = one_in(2) ? 0 : log_uniform(1e-4, 1);
  const double occupied =
      one_in(4) ? uniform(0, n) : (double)p->occupied + (one_in(2) ? more : -more);
  const bool is_metal = one_in(2), has_mu = one_in(3);
  for (int64_t i = 0; is_metal && i < p->n; i++)
    p->energies[i] -= copysign(p->gap / 2, p->energies[i]);
  const double mu = exact_mu(p, kt, occupied);
  p->gap = kt;
  p->offset = one_in(2) ? 0 : uniform(-2, 2);
  for (int64_t i = 0; i < p->n; i++) p->values[i] = unit * (p->energies[i] + p->offset);
  const salvo_matrix *h = compose(p, w, p->values);
  salvo_matrix *s = NULL, *x = new_matrix(p, SALVO_GENERAL);
  if (p->condition > 1)
    multiply(SALVO_OP_NONE, w, SALVO_OP_CONJUGATE_TRANSPOSE, w, s = new_matrix(p, SALVO_HERMITIAN));
  salvo_warm_start wrong = {
      .calls = 1,
      .chemical_potential = unit * (mu + p->offset + kt * random_signed() * log_uniform(1, 1e3)),
      .gap = one_in(2) ? 0 : unit * p->width * log_uniform(1e-3, 1),
      .lowest = p->values[0] * uniform(0.9, 1.1),
      .highest = p->values[p->n - 1] * uniform(0.9, 1.1)};
  p->options.warm_start = one_in(3) ? &wrong : NULL;
  require_success(p, salvo_fermi_dirac(h, s, NULL, unit * kt,
                                       has_mu ? SALVO_GIVEN_MU : SALVO_GIVEN_OCCUPIED,
                                       has_mu ? unit * (mu + p->offset) : occupied, x, NULL,
                                       &p->options, &p->result));
  p->options.warm_start = NULL;
  /* In a wide gap, even the tails underflow, and any mu in it is as good. */
  double entropy = 0, count = 0;
  for (int64_t i = 0; i < p->n; i++) {
    const double distance = fabs(p->energies[i] - mu) / kt;
    p->values[i] = fermi((p->energies[i] - mu) / kt);
    entropy += log1p(exp(-distance)) + distance * fermi(distance);
    count += fermi((p->energies[i] + p->offset - p->result.chemical_potential / unit) / kt);
  }
  const double slack = n * (p->result.error_bound + uncertainty(p));
  require(p, fabs(p->result.entropy - entropy) <= 20 * slack, "the entropy is off",
          p->result.entropy, entropy);
  require(p, fabs(count - occupied) <= slack, "mu gives another count", count, occupied);
  multiply(SALVO_OP_CONJUGATE_TRANSPOSE, w, SALVO_OP_NONE, x, x);
  multiply(SALVO_OP_NONE, x, SALVO_OP_NONE, w, x);
  OK(salvo_matrix_add(salvo_real(-1), diagonal(p, p->values), salvo_real(1), x));
  check_error(p, x, uncertainty(p) + 1e-13 * n);
}

static void check_sign_and_bounds(struct trial *p, const salvo_matrix *u) {
  const salvo_matrix *a = compose(p, u, p->energies);
  const double lowest = p->energies[0], highest = p->energies[p->n - 1];
  const double rounding = 1e-14 * p->width, slack = 1.001e-3 * p->width;
  require_success(p, salvo_spectral_bounds(a, NULL, &p->result));
  require(p, p->result.lowest <= lowest + rounding && p->result.lowest >= lowest - slack,
          "the lower bound is off", p->result.lowest, lowest);
  require(p, p->result.highest >= highest - rounding && p->result.highest <= highest + slack,
          "the upper bound is off", p->result.highest, highest);
  const salvo_solver_options rough = {.tolerance = fmin(1e-4 * p->width, 0.05)};
  require_success(p, salvo_spectral_estimate(a, &rough, &p->result));
  require(p, p->result.residual <= rough.tolerance, "the estimate has stopped early",
          p->result.residual, rough.tolerance);
  require(p, p->result.lowest >= lowest - rounding && p->result.lowest <= lowest + 10 * slack,
          "the lowest estimate is off", p->result.lowest, lowest);
  require(p, p->result.highest <= highest + rounding && p->result.highest >= highest - 10 * slack,
          "the highest estimate is off", p->result.highest, highest);
  salvo_matrix *sign = new_matrix(p, SALVO_GENERAL), *square = new_matrix(p, SALVO_GENERAL);
  require_success(p, salvo_sign(a, sign, &p->options, &p->result));
  multiply(SALVO_OP_NONE, sign, SALVO_OP_NONE, sign, square);
  OK(salvo_matrix_add_to_diagonal(square, salvo_real(-1)));
  check_residual(p, square);
  for (int64_t i = 0; i < p->n; i++) p->values[i] = i < p->occupied ? -1 : 1;
  OK(salvo_matrix_add(salvo_real(-1), compose(p, u, p->values), salvo_real(1), sign));
  check_error(p, sign, uncertainty(p));
}

static void check_inverse_and_root(struct trial *p, const salvo_matrix *w) {
  salvo_matrix *s = new_matrix(p, SALVO_HERMITIAN), *error = new_matrix(p, SALVO_GENERAL),
               *x = new_matrix(p, one_in(2) ? SALVO_GENERAL : SALVO_HERMITIAN);
  multiply(SALVO_OP_NONE, w, SALVO_OP_CONJUGATE_TRANSPOSE, w, s);
  for (int is_root = 0; is_root < 2; is_root++) {
    require_success(p, is_root ? salvo_sqrt(s, NULL, x, &p->options, &p->result)
                               : salvo_inverse(s, x, &p->options, &p->result));
    multiply(SALVO_OP_NONE, s, SALVO_OP_NONE, x, error);
    if (is_root) multiply(SALVO_OP_NONE, x, SALVO_OP_NONE, error, error);
    OK(salvo_matrix_add_to_diagonal(error, salvo_real(-1)));
    check_residual(p, error);
    check_error(p, error, 10 * DBL_EPSILON * p->condition);
  }
}

/* Of every eight problems, six are density matrices, by each method in turn, or else all have a
 * temperature. */
static void check_problem(salvo_context *context, int64_t seed, bool is_thermal) {
  static const double filters[] = {1e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12, 0};
  enum { SIGN = 6, INVERSE = 7, KINDS };
  seed_random((uint64_t)seed);
  const int64_t kind = is_thermal ? 0 : seed % KINDS;
  const int64_t n =
      one_in(8) ? largest_dimension : (int64_t)log_uniform(2, (double)largest_dimension);
  struct trial p = {.seed = seed,
                    .n = n,
                    .context = context,
                    .type = one_in(4) ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE,
                    .options = {.method = (salvo_method)(kind % 3)},
                    .result = {.size = sizeof p.result},
                    .energies = allocate(n, sizeof(double)),
                    .values = allocate(n, sizeof(double)),
                    .place = allocate(n, sizeof(int64_t))};
  p.options.eps = filters[random_below(COUNT_OF(filters))];
  p.condition = kind == SIGN || (kind != INVERSE && one_in(3)) ? 1 : log_uniform(2, 1e10);
  draw_blocks(&p);
  draw_energies(&p);
  const salvo_matrix *w = draw_basis(&p);
  (is_thermal        ? check_thermal_state
   : kind == SIGN    ? check_sign_and_bounds
   : kind == INVERSE ? check_inverse_and_root
                     : check_density)(&p, w);
  while (p.count > 0) salvo_matrix_destroy(p.matrices[--p.count]);
  salvo_distribution_destroy(p.distribution);
  free(p.energies), free(p.values), free(p.place);
}

static void each_success_is_right_and_no_clear_gap_is_refused(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  for (int64_t seed = first_problem; seed < first_problem + problems; seed++)
    check_problem(context, seed, false);
  close_clean(context);
}

static void each_thermal_state_is_within_its_bound(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  for (int64_t seed = first_problem; seed < first_problem + problems; seed++)
    check_problem(context, seed, true);
  close_clean(context);
}

/* By Sturm's sequence, for a chain with these energies and hops of 1. */
static int64_t levels_below(const struct trial *p, double energy) {
  int64_t count = 0;
  double pivot = 0;
  for (int64_t i = 0; i < p->n; i++) {
    pivot = p->energies[i] - energy - (i > 0 ? 1 / pivot : 0);
    count += pivot < 0;
  }
  return count;
}

/* A chain's extreme states lie on few sites, and have near neighbours in energy. */
static void bounds_enclose_the_spectra_of_random_chains(void **state) {
  enum { SITES = 600 };
  (void)state;
  double energies[SITES], values[3 * SITES];
  int64_t place[SITES] = {0}, start[SITES + 1] = {0}, cols[3 * SITES];
  salvo_context *context = new_context(NULL);
  for (int64_t seed = first_problem; seed < first_problem + problems; seed++) {
    struct trial p = {
        seed,          SITES, .context = context, .type = SALVO_DOUBLE, .energies = energies,
        .place = place};
    seed_random((uint64_t)seed);
    draw_blocks(&p);
    for (int64_t i = 0, count = 0; i < SITES; start[++i] = count) {
      energies[i] = random_signed();
      for (int64_t j = max64(i - 1, 0); j < min64(i + 2, SITES); j++, count++)
        cols[count] = j, values[count] = i == j ? energies[i] : 1;
    }
    salvo_matrix *chain = new_matrix(&p, SALVO_GENERAL);
    const salvo_range rows = {0, salvo_context_rank(context) == 0 ? SITES : 0};
    OK(salvo_matrix_from_csr(chain, rows, start, cols, values));
    require_success(&p, salvo_spectral_bounds(chain, NULL, &p.result));
    const int64_t inside = levels_below(&p, p.result.highest) - levels_below(&p, p.result.lowest);
    require(&p, inside == SITES, "the bounds miss a level", (double)inside, SITES);
    salvo_matrix_destroy(chain);
    salvo_distribution_destroy(p.distribution);
  }
  close_clean(context);
}

/* The root's error swaps two levels, whose gap is too narrow for Lanczos to resolve. */
static void a_rough_root_does_not_swap_two_levels(void **state) {
  enum { STATES = 400, OCCUPIED = 100 };
  (void)state;
  const double error = 3e-7;
  double values[STATES];
  int64_t place[STATES] = {0};
  struct trial p = {
      0, STATES, OCCUPIED, .context = new_context(NULL), .type = SALVO_DOUBLE, .place = place};
  seed_random(0);
  draw_blocks(&p);
  for (int i = 0; i < STATES; i++) values[i] = 1;
  const salvo_matrix *s = diagonal(&p, values);
  values[0] = 1 - error / 2, values[1] = 1 + error / 2;
  const salvo_matrix *root = diagonal(&p, values);
  values[0] = 0, values[1] = error / 12;
  for (int i = 2; i < STATES; i++)
    values[i] = i <= OCCUPIED ? -log_uniform(error, 0.2) : i % 2 ? log_uniform(error, 1) : 0.9;
  const salvo_matrix *h = diagonal(&p, values);
  salvo_matrix *density = new_matrix(&p, SALVO_GENERAL);
  OK(salvo_density_matrix(h, s, root, OCCUPIED, density,
                          &(salvo_solver_options){.tolerance = error}, NULL));
  OK(salvo_matrix_get_diagonal(density, values));
  CHECK(fabs(values[place[0]] - 1) < 1e-5 && fabs(values[place[1]]) < 1e-5);
  OK(salvo_context_destroy(p.context));
}

/* The arguments are the first problem, the number of problems, and their largest dimension. */
int main(int argc, char **argv) {
  if (argc != 4) return 2;
  first_problem = strtoll(argv[1], NULL, 10);
  problems = strtoll(argv[2], NULL, 10);
  largest_dimension = strtoll(argv[3], NULL, 10);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bounds_enclose_the_spectra_of_random_chains),
      cmocka_unit_test(a_rough_root_does_not_swap_two_levels),
      cmocka_unit_test(each_thermal_state_is_within_its_bound),
      cmocka_unit_test(each_success_is_right_and_no_clear_gap_is_refused)};
  return RUN_TESTS(tests);
}
