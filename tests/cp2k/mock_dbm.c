/* DBM's storage, as a table of blocks. It keeps the caller's lists, and ends the program where DBM
 * would assert. Its product only prints its arguments. */
#include "dbm_calls.h"
#include "mock_host.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct dbm {
  struct dbm_distribution distribution;
  const int *row_sizes, *col_sizes;
  double **blocks; /* column by column, so that they come in another order than salvo's */
};

struct dbm_iterator {
  const struct dbm *matrix;
  int next;
};

static void *zeroed(size_t count, size_t each) {
  void *memory = calloc(count + 1, each);
  if (!memory) abort();
  return memory;
}

static int places(const struct dbm *matrix) {
  return matrix->distribution.rows.count * matrix->distribution.cols.count;
}

static size_t elements_at(const struct dbm *matrix, int place) {
  const int rows = matrix->distribution.rows.count;
  return (size_t)matrix->row_sizes[place % rows] * (size_t)matrix->col_sizes[place / rows];
}

static void require_all_threads(void) {
  if (omp_get_level() != 1 || omp_get_num_threads() != omp_get_max_threads()) abort();
}

void dbm_library_init(void) {
  if (mock_open_timers() != 0) abort();
}

void dbm_distribution_new(struct dbm_distribution **distribution, int communicator, int rows,
                          int cols, const int *row_owners, const int *col_owners) {
  int sizes[2], periods[2], mine[2];
  MPI_Comm comm = MPI_Comm_f2c(communicator);
  MPI_Cart_get(comm, 2, sizes, periods, mine);
  *distribution = zeroed(1, sizeof **distribution);
  **distribution =
      (struct dbm_distribution){.rows = {rows, row_owners, .ranks = sizes[0], .rank = mine[0]},
                                .cols = {cols, col_owners, .ranks = sizes[1], .rank = mine[1]},
                                .comm = comm,
                                .ranks = sizes[0] * sizes[1]};
  MPI_Comm_rank(comm, &(*distribution)->rank);
}

void dbm_distribution_release(struct dbm_distribution *distribution) {
  free(distribution);
}

void dbm_distribution_row_dist(const struct dbm_distribution *distribution, int *count,
                               const int **owners) {
  *count = distribution->rows.count;
  *owners = distribution->rows.owners;
}

void dbm_distribution_col_dist(const struct dbm_distribution *distribution, int *count,
                               const int **owners) {
  *count = distribution->cols.count;
  *owners = distribution->cols.owners;
}

void dbm_create(struct dbm **matrix, struct dbm_distribution *distribution, const char *name,
                int rows, int cols, const int *row_sizes, const int *col_sizes) {
  (void)name;
  *matrix = zeroed(1, sizeof **matrix);
  **matrix = (struct dbm){*distribution, row_sizes, col_sizes,
                          (double **)zeroed((size_t)rows * (size_t)cols, sizeof(double *))};
}

void dbm_release(struct dbm *matrix) {
  dbm_clear(matrix);
  free((void *)matrix->blocks);
  free(matrix);
}

const struct dbm_distribution *dbm_get_distribution(const struct dbm *matrix) {
  return &matrix->distribution;
}

void dbm_get_row_sizes(const struct dbm *matrix, int *count, const int **sizes) {
  *count = matrix->distribution.rows.count;
  *sizes = matrix->row_sizes;
}

void dbm_get_col_sizes(const struct dbm *matrix, int *count, const int **sizes) {
  *count = matrix->distribution.cols.count;
  *sizes = matrix->col_sizes;
}

int dbm_get_stored_coordinates(const struct dbm *matrix, int row, int col) {
  const struct dbm_distribution *distribution = &matrix->distribution;
  return distribution->rows.owners[row] * distribution->cols.ranks + distribution->cols.owners[col];
}

int dbm_get_num_blocks(const struct dbm *matrix) {
  int count = 0;
  for (int place = 0; place < places(matrix); place++) count += matrix->blocks[place] != NULL;
  return count;
}

int dbm_get_nze(const struct dbm *matrix) {
  size_t count = 0;
  for (int place = 0; place < places(matrix); place++)
    count += matrix->blocks[place] ? elements_at(matrix, place) : 0;
  return (int)count;
}

static double *reserved_block(struct dbm *matrix, int row, int col) {
  const int place = row + col * matrix->distribution.rows.count;
  if (dbm_get_stored_coordinates(matrix, row, col) != matrix->distribution.rank) abort();
  if (!matrix->blocks[place])
    matrix->blocks[place] = zeroed(elements_at(matrix, place), sizeof(double));
  return matrix->blocks[place];
}

void dbm_put_block(struct dbm *matrix, int row, int col, bool adds, const double *values) {
  (void)adds;
  memcpy(reserved_block(matrix, row, col), values,
         sizeof *values * elements_at(matrix, row + col * matrix->distribution.rows.count));
}

void dbm_reserve_blocks(struct dbm *matrix, int count, const int *rows, const int *cols) {
  require_all_threads();
  for (int i = 0; i < count; i++) reserved_block(matrix, rows[i], cols[i]);
}

void dbm_get_block_p(struct dbm *matrix, int row, int col, double **values, int *rows, int *cols) {
  *values = matrix->blocks[row + col * matrix->distribution.rows.count];
  *rows = matrix->row_sizes[row];
  *cols = matrix->col_sizes[col];
}

void dbm_clear(struct dbm *matrix) {
  for (int place = 0; place < places(matrix); place++) {
    free(matrix->blocks[place]);
    matrix->blocks[place] = NULL;
  }
}

void dbm_zero(struct dbm *matrix) {
  for (int place = 0; place < places(matrix); place++)
    if (matrix->blocks[place])
      memset(matrix->blocks[place], 0, sizeof(double) * elements_at(matrix, place));
}

/* The threads take the places in turn. */
void dbm_iterator_start(struct dbm_iterator **iterator, const struct dbm *matrix) {
  require_all_threads();
  *iterator = zeroed(1, sizeof **iterator);
  **iterator = (struct dbm_iterator){matrix, omp_get_thread_num()};
}

int dbm_iterator_num_blocks(const struct dbm_iterator *iterator) {
  int count = 0;
  for (int place = omp_get_thread_num(); place < places(iterator->matrix);
       place += omp_get_num_threads())
    count += iterator->matrix->blocks[place] != NULL;
  return count;
}

void dbm_iterator_next_block(struct dbm_iterator *iterator, int *row, int *col, double **values,
                             int *rows, int *cols) {
  const struct dbm *matrix = iterator->matrix;
  while (!matrix->blocks[iterator->next]) iterator->next += omp_get_num_threads();
  *row = iterator->next % matrix->distribution.rows.count;
  *col = iterator->next / matrix->distribution.rows.count;
  dbm_get_block_p((struct dbm *)matrix, *row, *col, values, rows, cols);
  iterator->next += omp_get_num_threads();
}

void dbm_iterator_stop(struct dbm_iterator *iterator) {
  free(iterator);
}

void dbm_multiply(bool transposes_a, bool transposes_b, double alpha, const struct dbm *a,
                  const struct dbm *b, double beta, struct dbm *c, bool retains_sparsity,
                  double eps, int64_t *flop) {
  printf("DBM's own: %d %d %g %d %g %d %g\n", transposes_a, transposes_b, alpha, a == b && b != c,
         beta, retains_sparsity, eps);
  *flop = -1;
}
