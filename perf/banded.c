/* Times the product of two bands with a fixed number of blocks in each row, and prints it as JSON.
 */
#include <salvo.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { EDGE = 4, DIAGONALS = 9, REPEATS = 5 };

static void require(salvo_status status) {
  if (status == SALVO_SUCCESS) return;
  fprintf(stderr, "salvo-banded: %s\n", salvo_error_message());
  exit(3);
}

/* The band wraps round, as a periodic system's does. */
static salvo_matrix *band(salvo_distribution *distribution, long rows, int diagonals) {
  double block[EDGE * EDGE];
  for (int i = 0; i < EDGE * EDGE; i++) block[i] = 1.0 / (1 + i);
  salvo_matrix *matrix = NULL;
  require(salvo_matrix_create(distribution, "band", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  for (long row = 0; row < rows; row++)
    for (long d = 0; d < diagonals; d++)
      require(salvo_matrix_put_block(matrix, row, (row + rows + d - diagonals / 2) % rows, block));
  require(salvo_matrix_assemble(matrix));
  return matrix;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_seconds(salvo_matrix *a, salvo_matrix *b, salvo_matrix *c) {
  double seconds[REPEATS];
  for (int i = 0; i < REPEATS; i++) {
    struct timespec start, stop;
    clock_gettime(CLOCK_MONOTONIC, &start);
    require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c,
                           NULL, NULL));
    clock_gettime(CLOCK_MONOTONIC, &stop);
    seconds[i] =
        (double)(stop.tv_sec - start.tv_sec) + 1e-9 * (double)(stop.tv_nsec - start.tv_nsec);
  }
  qsort(seconds, REPEATS, sizeof *seconds, ascending);
  return seconds[REPEATS / 2];
}

int main(int argc, char **argv) {
  const long rows = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  int32_t *sizes = rows >= DIAGONALS ? calloc((size_t)rows, sizeof *sizes) : NULL;
  if (!sizes) {
    fprintf(stderr, "usage: salvo-banded BLOCK_ROWS, at least %d\n", DIAGONALS);
    return 2;
  }
  for (long i = 0; i < rows; i++) sizes[i] = EDGE;
  salvo_context *context = NULL;
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  require(salvo_context_create(NULL, &context));
  require(salvo_grid_create(context, 0, 0, NULL, &grid));
  require(salvo_distribution_create(grid, rows, rows, sizes, sizes, NULL, NULL, &distribution));
  free(sizes);
  salvo_matrix *a = band(distribution, rows, DIAGONALS), *b = band(distribution, rows, DIAGONALS);
  printf("{\"seconds\": %.6f}\n", median_seconds(a, b, band(distribution, rows, 0)));
  require(salvo_context_destroy(context));
  return 0;
}
