/* Works on matrices that are too large for the tests, and checks every value. They are single
 * precision, of rank two, and hold small integers, so each result is exact and cheap to predict. */
#include "program.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <time.h>

static const char usage[] =
    "usage: salvo-full-size CASE [N]\n"
    "  elements  an N x N matrix. The default, 46400, has over 2^31 elements and takes 8.5 GiB.\n"
    "  message   on 2 ranks, one N x N block. The default, 23200, has over 2 GiB and takes 8.5.\n"
    "  rows      a band of N block rows. The default, 3000000, takes 2 GiB.\n";

static salvo_context *context;
static salvo_grid *grid;

static _Noreturn void stop(int status, const char *why) {
  fprintf(stderr, "salvo-full-size: %s\n", why);
  exit(status);
}

static void *allocate(int64_t count, size_t each) {
  void *memory = calloc((size_t)count, each);
  if (!memory) stop(3, "out of memory");
  return memory;
}

static double seconds_since_last_call(void) {
  static struct timespec last;
  const struct timespec before = last;
  clock_gettime(CLOCK_MONOTONIC, &last);
  return (double)(last.tv_sec - before.tv_sec) + 1e-9 * (double)(last.tv_nsec - before.tv_nsec);
}

static void verdict(const char *step, bool is_right) {
  if (salvo_context_rank(context) == 0 || !is_right)
    printf("%-40s %s %7.2f s\n", step, is_right ? "right" : "WRONG", seconds_since_last_call());
  fflush(stdout);
  if (!is_right) stop(1, "a result is wrong");
}

/* ---- Matrices of rank two ---- */

/* A matrix of two columns, and how a matrix's axis of that length is cut and placed. */
struct factor {
  int64_t length;
  int32_t edge;
  const int32_t *owners;
  float (*values)[2];
};

static struct factor factor_of(int64_t length, int32_t edge, uint32_t seed) {
  const struct factor factor = {length, edge, NULL, allocate(length, sizeof *factor.values)};
  for (int64_t i = 0; i < 2 * length; i++) {
    seed = seed * 1664525 + 1013904223;
    factor.values[i / 2][i % 2] = (float)(seed >> 30) - 1;
  }
  return factor;
}

static float identity_values[2][2] = {{1, 0}, {0, 1}};
static const struct factor identity = {2, 2, NULL, identity_values};

/* x^T y. */
static struct factor overlap(struct factor x, struct factor y, float values[2][2]) {
  for (int i = 0; i < 4; i++) {
    values[i / 2][i % 2] = 0;
    for (int64_t k = 0; k < x.length; k++)
      values[i / 2][i % 2] += x.values[k][i / 2] * y.values[k][i % 2];
  }
  return (struct factor){2, 2, NULL, values};
}

static inline float element_of(struct factor left, struct factor right, int64_t row, int64_t col) {
  return left.values[row][0] * right.values[col][0] + left.values[row][1] * right.values[col][1];
}

static int64_t blocks_in(struct factor factor) {
  return (factor.length + factor.edge - 1) / factor.edge;
}

static int32_t *sizes_in(struct factor factor) {
  int32_t *sizes = allocate(blocks_in(factor), sizeof *sizes);
  for (int64_t i = 0; i < factor.length; i++) sizes[i / factor.edge]++;
  return sizes;
}

static salvo_matrix *create(struct factor left, struct factor right, salvo_symmetry symmetry) {
  int32_t *heights = sizes_in(left), *widths = sizes_in(right);
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  require(salvo_distribution_create(grid, blocks_in(left), blocks_in(right), heights, widths,
                                    left.owners, right.owners, &distribution));
  require(salvo_matrix_create(distribution, "large", SALVO_FLOAT, symmetry, &matrix));
  salvo_distribution_destroy(distribution);
  free(heights), free(widths);
  return matrix;
}

static salvo_matrix_info info_of(const salvo_matrix *matrix) {
  salvo_matrix_info info = {.size = sizeof info};
  require(salvo_matrix_get_info(matrix, &info));
  return info;
}

/* Returns how many of this rank's elements differ from left right^T, after writing that or not. */
static int64_t differences(salvo_matrix *matrix, struct factor left, struct factor right,
                           salvo_access access) {
  const int64_t blocks = info_of(matrix).local_blocks;
  int64_t wrong = 0;
#pragma omp parallel for schedule(static) reduction(+ : wrong)
  for (int64_t index = 0; index < blocks; index++) {
    salvo_block block;
    require(salvo_matrix_block_at(matrix, index, access, &block));
    float *value = block.values;
    for (int64_t col = block.first_col; col < block.first_col + block.cols; col++)
      for (int64_t row = block.first_row; row < block.first_row + block.rows; row++, value++) {
        if (access == SALVO_READ_WRITE) *value = element_of(left, right, row, col);
        wrong += *value != element_of(left, right, row, col);
      }
  }
  return wrong;
}

/* left right^T. Reserving its blocks needs no second copy of the values, as putting them would. */
static salvo_matrix *assemble(struct factor left, struct factor right) {
  salvo_matrix *matrix = create(left, right, SALVO_GENERAL);
  for (int64_t i = salvo_context_rank(context); i < blocks_in(left);
       i += salvo_context_ranks(context))
    for (int64_t j = 0; j < blocks_in(right); j++)
      require(salvo_matrix_reserve_block(matrix, i, j));
  require(salvo_matrix_assemble(matrix));
  differences(matrix, left, right, SALVO_READ_WRITE);
  return matrix;
}

static double occupancy_of(const salvo_matrix *matrix) {
  double occupancy = 0;
  require(salvo_matrix_occupancy(matrix, &occupancy));
  return occupancy;
}

static bool equals(salvo_matrix *matrix, struct factor left, struct factor right) {
  return occupancy_of(matrix) == 1 && differences(matrix, left, right, SALVO_READ) == 0;
}

static void multiply(salvo_op op_a, const salvo_matrix *a, salvo_op op_b, const salvo_matrix *b,
                     double eps, salvo_matrix *c) {
  require(salvo_multiply(op_a, op_b, salvo_real(1), a, b, salvo_real(0), c,
                         &(salvo_multiply_options){.eps = eps}, NULL));
}

/* ---- Over 2^31 elements ---- */

/* Of A = u v^T. */
static void check_products(const salvo_matrix *a, struct factor u, struct factor v) {
  const struct factor x = factor_of(u.length, u.edge, 3);
  salvo_matrix *thin = assemble(x, identity), *tall = create(u, identity, SALVO_GENERAL),
               *wide = create(identity, v, SALVO_GENERAL);
  float small[2][2];
  multiply(SALVO_OP_NONE, a, SALVO_OP_NONE, thin, 0, tall);
  verdict("A X", equals(tall, u, overlap(x, v, small)));
  multiply(SALVO_OP_TRANSPOSE, a, SALVO_OP_NONE, thin, 1e-3, tall);
  verdict("A^T X, with a filter", equals(tall, v, overlap(x, u, small)));
  multiply(SALVO_OP_TRANSPOSE, thin, SALVO_OP_NONE, a, 0, wide);
  verdict("X^T A", equals(wide, overlap(x, u, small), v));

  float *vector = allocate(x.length, sizeof *vector);
  for (int64_t i = 0; i < x.length; i++) vector[i] = x.values[i][0];
  require(
      salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), a, vector, salvo_real(0), vector));
  const struct factor right = overlap(x, v, small);
  int64_t wrong = 0;
  for (int64_t i = 0; i < x.length; i++) wrong += vector[i] != element_of(u, right, i, 0);
  verdict("A times a vector", wrong == 0);
  free(vector), free(x.values);
}

static void check_reductions(const salvo_matrix *a, struct factor u, struct factor v) {
  float uu[2][2], vv[2][2], uv[2][2];
  overlap(u, u, uu), overlap(v, v, vv), overlap(u, v, uv);
  double squares = 0, norm = 0;
  for (int i = 0; i < 4; i++) squares += (double)uu[i / 2][i % 2] * (double)vv[i / 2][i % 2];
  salvo_scalar trace;
  require(salvo_matrix_trace(a, &trace));
  require(salvo_matrix_norm(a, SALVO_NORM_FROBENIUS, &norm));
  verdict("trace and norm", trace.re == (double)(uv[0][0] + uv[1][1]) && norm == sqrt(squares));
}

static void check_elements(int64_t n) {
  enum { EDGE = 32 };
  const struct factor u = factor_of(n, EDGE, 1), v = factor_of(n, EDGE, 2);
  salvo_matrix *a = assemble(u, v);
  printf("rank %d has %" PRId64 " elements\n", salvo_context_rank(context),
         info_of(a).local_elements);
  verdict("assembling A", occupancy_of(a) == 1);
  check_products(a, u, v);
  check_reductions(a, u, v);

  /* The filter drops the first block column, so nearly every value moves. */
  memset(v.values, 0, EDGE * sizeof *v.values);
  multiply(SALVO_OP_NONE, assemble(u, identity), SALVO_OP_NONE, assemble(identity, v), 0, a);
  require(salvo_matrix_scale(a, salvo_real(-1)));
  require(salvo_matrix_filter(a, 1e-3));
  for (int64_t i = 0; i < 2 * n; i++) u.values[i / 2][i % 2] *= -1;
  verdict("A as a product, scaled and filtered",
          occupancy_of(a) == (double)(n - EDGE) / (double)n &&
              differences(a, u, v, SALVO_READ) == 0);
  free(u.values), free(v.values);
}

/* ---- A message over 2 GiB: salvo never cuts a block, so A travels in one piece ---- */

static void check_message(int64_t n) {
  static const int32_t owners[] = {0, 1};
  struct factor u = factor_of(n, (int32_t)n, 1), v = factor_of(n, (int32_t)n, 2);
  const struct factor x = factor_of(n, (int32_t)n, 3), split = {2, 1, owners, identity_values};
  v.owners = &owners[0];
  salvo_matrix *a = assemble(u, v), *c = assemble(u, split);
  verdict("assembling A on rank 0", occupancy_of(a) == 1);
  /* Retaining C's sparsity rules out the reduction, which would leave A in place. */
  require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, assemble(x, split),
                         salvo_real(0), c, &(salvo_multiply_options){.retain_sparsity = 1}, NULL));
  salvo_counters counters = {.size = sizeof counters};
  require(salvo_context_get_counters(context, &counters));
  const bool is_sender = salvo_context_rank(context) == 0;
  if (is_sender) printf("rank 0 has sent %" PRId64 " bytes\n", counters.bytes_sent);
  float small[2][2];
  verdict("A X on both ranks",
          equals(c, u, overlap(x, v, small)) && (!is_sender || counters.bytes_sent > 4 * n * n));
  require(salvo_context_trim(context));
  v.owners = &owners[1];
  salvo_matrix *copy = create(u, v, SALVO_GENERAL);
  require(salvo_matrix_copy(a, copy));
  verdict("copying A to rank 1", equals(copy, u, v) && info_of(copy).local_blocks == !is_sender);
  free(u.values), free(v.values), free(x.values);
}

/* ---- Millions of block rows ---- */

/* A is u v^T on three diagonals, which wrap round. The third lies far from the others. */
enum { LINKS = 3 };

static int64_t linked(int64_t row, int link, int64_t n) {
  return (row + (link == 2 ? n / 3 : link)) % n;
}

/* Adds up a block of A A, or of A A^T, and returns whether it exists. */
static bool predict(struct factor u, struct factor v, bool transposes, salvo_block block,
                    float *value) {
  bool exists = false;
  for (int pair = 0; pair < LINKS * LINKS; pair++) {
    const int64_t k = linked(block.row, pair / LINKS, u.length);
    const int64_t row = transposes ? block.col : k, col = transposes ? k : block.col;
    if (linked(row, pair % LINKS, u.length) != col) continue;
    *value += element_of(u, v, block.row, k) * element_of(u, v, row, col);
    exists = true;
  }
  return exists;
}

static bool is_square_of_band(salvo_matrix *c, struct factor u, struct factor v, bool transposes) {
  const int64_t blocks = info_of(c).local_blocks;
  const int per_row = transposes ? 7 : 6; /* the links' distinct differences, or sums */
  int64_t wrong = 0;
#pragma omp parallel for schedule(static) reduction(+ : wrong)
  for (int64_t index = 0; index < blocks; index++) {
    salvo_block block;
    float value = 0;
    require(salvo_matrix_block_at(c, index, SALVO_READ, &block));
    wrong += !predict(u, v, transposes, block, &value) || value != *(const float *)block.values;
  }
  return occupancy_of(c) == (double)per_row / (double)u.length && wrong == 0;
}

static void check_rows(int64_t n) {
  const struct factor u = factor_of(n, 1, 1), v = factor_of(n, 1, 2);
  /* Positive factors leave nothing for the filter to drop. */
  for (int64_t i = 0; i < 2 * n; i++) u.values[i / 2][i % 2] += 2, v.values[i / 2][i % 2] += 2;
  salvo_matrix *a = create(u, v, SALVO_GENERAL), *c = create(u, v, SALVO_GENERAL);
  for (int64_t i = salvo_context_rank(context); i < n; i += salvo_context_ranks(context))
    for (int link = 0; link < LINKS; link++) {
      const float value = element_of(u, v, i, linked(i, link, n));
      require(salvo_matrix_put_block(a, i, linked(i, link, n), &value));
    }
  require(salvo_matrix_assemble(a));
  verdict("assembling A",
          occupancy_of(a) == LINKS / (double)n && differences(a, u, v, SALVO_READ) == 0);
  multiply(SALVO_OP_NONE, a, SALVO_OP_NONE, a, 0, c);
  verdict("A A", is_square_of_band(c, u, v, false));
  salvo_matrix_destroy(c);
  c = create(u, u, SALVO_SYMMETRIC);
  multiply(SALVO_OP_NONE, a, SALVO_OP_TRANSPOSE, a, 1e-3, c);
  verdict("A A^T, symmetric and with a filter", is_square_of_band(c, u, v, true));
  free(u.values), free(v.values);
}

static const struct check {
  const char *name;
  void (*run)(int64_t n);
  int64_t usual_n, largest_n; /* up to which the sums are exact, or the block is allowed */
  int ranks;                  /* 0 for any */
} checks[] = {{"elements", check_elements, 46400, 1000000, 0},
              {"message", check_message, 23200, 46340, 2},
              {"rows", check_rows, 3000000, 90000000, 0}};

int main(int argc, char **argv) {
  context = open_context();
  const struct check *check = NULL;
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
    if ((argc == 2 || argc == 3) && strcmp(argv[1], checks[i].name) == 0) check = &checks[i];
  if (!check || (check->ranks && check->ranks != salvo_context_ranks(context))) stop(2, usage);
  const int64_t n = argc == 3 ? strtoll(argv[2], NULL, 10) : check->usual_n;
  if (n < 100 || n > check->largest_n) stop(2, "N is below 100, or too large to check exactly");
  require(salvo_grid_create(context, check->ranks ? 1 : 0, 0, NULL, &grid));
  seconds_since_last_call();
  check->run(n);

  salvo_memory_stats memory = {.size = sizeof memory};
  require(salvo_context_get_memory(context, SALVO_MEMORY_HOST, &memory));
  printf("rank %d used at most %.2f GiB\n", salvo_context_rank(context),
         (double)memory.peak_used * 0x1p-30);
  close_context(context);
  return 0;
}
