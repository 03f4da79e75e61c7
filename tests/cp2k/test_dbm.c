/* test_dbm [small]: random calls of dbm_multiply against a dense product. It knows nothing of
 * salvo. tools/cp2k-check also runs it on CP2K's own DBM, which shows that it expects what DBM
 * does. */
#include "dbm_calls.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 14, LARGEST = 13, EDGE = BLOCKS * LARGEST, CASES = 48 };

struct axis {
  int count, sizes[BLOCKS];
};

/* Block (i, j) has its corner at (i, j) times LARGEST. */
struct sample {
  const struct axis *rows, *cols;
  int owners[2][BLOCKS];
  bool has[BLOCKS][BLOCKS];
  double values[EDGE][EDGE];
  struct dbm *matrix;
};

struct options {
  bool transposes_a, transposes_b, retains_sparsity;
  double alpha, beta, eps;
};

static int pick(int count) {
  static uint64_t state = 1;
  state = state * 48271 % 2147483647;
  return (int)(state % (uint64_t)count);
}

static void expect(bool holds, const char *what, int number) {
  if (holds) return;
  fprintf(stderr, "FAILED: %s in case %d\n", what, number);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static struct axis random_axis(int count) {
  struct axis axis = {.count = count};
  for (int i = 0; i < count; i++) axis.sizes[i] = LARGEST - pick(4);
  return axis;
}

/* A fifth of the blocks are far below the filter, and the others far above it. */
static void fill(struct sample *sample, int rank, int percent) {
  double block[LARGEST * LARGEST];
  for (int i = 0; i < sample->rows->count; i++)
    for (int j = 0; j < sample->cols->count; j++) {
      sample->has[i][j] = pick(100) < percent;
      const double scale = !sample->has[i][j] ? 0 : pick(5) ? 1 : 1e-14;
      for (int c = 0, next = 0; c < sample->cols->sizes[j]; c++)
        for (int r = 0; r < sample->rows->sizes[i]; r++)
          block[next++] = sample->values[i * LARGEST + r][j * LARGEST + c] = scale * (pick(9) - 4);
      if (sample->has[i][j] && dbm_get_stored_coordinates(sample->matrix, i, j) == rank)
        dbm_put_block(sample->matrix, i, j, false, block);
    }
}

static struct sample *random_sample(MPI_Comm grid, const struct axis *rows, const struct axis *cols,
                                    int percent) {
  struct sample *sample = calloc(1, sizeof *sample);
  if (!sample) abort();
  int sizes[2], periods[2], mine[2], rank = 0;
  MPI_Cart_get(grid, 2, sizes, periods, mine);
  MPI_Comm_rank(grid, &rank);
  sample->rows = rows, sample->cols = cols;
  for (int i = 0; i < 2 * BLOCKS; i++) sample->owners[i % 2][i / 2] = pick(sizes[i % 2]);
  struct dbm_distribution *distribution = NULL;
  dbm_distribution_new(&distribution, MPI_Comm_c2f(grid), rows->count, cols->count,
                       sample->owners[0], sample->owners[1]);
  dbm_create(&sample->matrix, distribution, "sample", rows->count, cols->count, rows->sizes,
             cols->sizes);
  dbm_distribution_release(distribution);
  fill(sample, rank, percent);
  return sample;
}

static void release(struct sample *sample) {
  dbm_release(sample->matrix);
  free(sample);
}

static double exact(const struct sample *const samples[3], struct options o, int r, int c) {
  double sum = 0;
  for (int k = 0; k < EDGE; k++)
    sum += (o.transposes_a ? samples[0]->values[k][r] : samples[0]->values[r][k]) *
           (o.transposes_b ? samples[1]->values[c][k] : samples[1]->values[k][c]);
  return o.alpha * sum + o.beta * samples[2]->values[r][c];
}

/* Returns the flops of block (i, j) without a filter. */
static int64_t count_flop(const struct sample *const samples[3], struct options o, int i, int j) {
  const struct sample *a = samples[0], *b = samples[1], *c = samples[2];
  const struct axis *inner = o.transposes_a ? a->rows : a->cols;
  int64_t flop = 0;
  for (int k = 0; (c->has[i][j] || !o.retains_sparsity) && k < inner->count; k++)
    if ((o.transposes_a ? a->has[k][i] : a->has[i][k]) &&
        (o.transposes_b ? b->has[j][k] : b->has[k][j]))
      flop += INT64_C(2) * c->rows->sizes[i] * c->cols->sizes[j] * inner->sizes[k];
  return flop;
}

static void check_block(const struct sample *const samples[3], struct options o, int i, int j,
                        int number) {
  const struct sample *c = samples[2];
  const bool exists = c->has[i][j] || count_flop(samples, o, i, j) > 0;
  double *found = NULL, squares = 0;
  int rows = 0, cols = 0;
  dbm_get_block_p(c->matrix, i, j, &found, &rows, &cols);
  for (int s = 0; exists && s < c->cols->sizes[j]; s++)
    for (int r = 0; r < c->rows->sizes[i]; r++) {
      const double wanted = exact(samples, o, i * LARGEST + r, j * LARGEST + s);
      squares += wanted * wanted;
      expect(fabs((found ? found[r + s * rows] : 0) - wanted) <= 1e-12 + o.eps, "a value", number);
    }
  expect((found != NULL) == (exists && sqrt(squares) >= o.eps), "the pattern", number);
}

static void check_case(MPI_Comm grid, int number) {
  const struct options o = {number & 1,         number & 2,    pick(3) == 0,
                            pick(2) ? 1 : -0.5, pick(3) * 0.5, pick(2) * 1e-8};
  const struct axis m = random_axis(BLOCKS), n = random_axis(BLOCKS - pick(3)),
                    k = random_axis(BLOCKS - pick(3));
  struct sample *a = random_sample(grid, o.transposes_a ? &k : &m, o.transposes_a ? &m : &k, 100),
                *b = random_sample(grid, o.transposes_b ? &n : &k, o.transposes_b ? &k : &n, 15),
                *c = random_sample(grid, &m, &n, 50);
  const struct sample *const samples[3] = {a, b, c};
  int rank = 0, ranks = 0;
  MPI_Comm_rank(grid, &rank);
  MPI_Comm_size(grid, &ranks);
  int64_t flop = 0, all_flop = 0;
  dbm_multiply(o.transposes_a, o.transposes_b, o.alpha, a->matrix, b->matrix, o.beta, c->matrix,
               o.retains_sparsity, o.eps, &flop);
  for (int i = 0; i < m.count; i++)
    for (int j = 0; j < n.count; j++) {
      all_flop += count_flop(samples, o, i, j);
      if (dbm_get_stored_coordinates(c->matrix, i, j) == rank)
        check_block(samples, o, i, j, number);
    }
  MPI_Allreduce(MPI_IN_PLACE, &flop, 1, MPI_INT64_T, MPI_SUM, grid);
  expect(o.eps > 0 || (flop >= all_flop && flop < all_flop + ranks), "the flops", number);
  release(a), release(b), release(c);
}

/* For the mock, which prints the arguments that have reached it. */
static void call_with_little(MPI_Comm grid) {
  const struct axis m = random_axis(2);
  struct sample *a = random_sample(grid, &m, &m, 100), *c = random_sample(grid, &m, &m, 100);
  int64_t flop = 0;
  dbm_multiply(true, false, 2, a->matrix, a->matrix, 0.5, c->matrix, true, 1e-9, &flop);
  expect(flop == -1, "passing on", 0);
  release(a), release(c);
}

/* The later cases run in halves of the ranks, as CP2K's tensors do. */
int main(int argc, char **argv) {
  int provided = 0, world_rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  dbm_library_init();
  for (int round = 0; round < 2; round++) {
    MPI_Comm part = MPI_COMM_NULL, grid = MPI_COMM_NULL;
    int sizes[2] = {0, 0};
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % (round + 1), world_rank, &part);
    MPI_Comm_size(part, &ranks);
    MPI_Dims_create(ranks, 2, sizes);
    MPI_Cart_create(part, 2, sizes, (int[]){1, 1}, false, &grid);
    if (argc > 1) call_with_little(grid);
    for (int i = 0; argc == 1 && i < CASES / 2; i++) check_case(grid, round * CASES / 2 + i);
    MPI_Comm_free(&grid);
    MPI_Comm_free(&part);
  }
  MPI_Finalize();
  return 0;
}
