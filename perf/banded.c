/* Times the product of two bands with a fixed number of blocks a row, and prints it as JSON. */
#include "program.h"

enum { EDGE = 4, DIAGONALS = 9, REPEATS = 5 };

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

static double median_seconds(salvo_context *context, salvo_matrix *a, salvo_matrix *b,
                             salvo_matrix *c) {
  double sorted[REPEATS];
  for (int i = 0; i < REPEATS; i++) {
    const double before = multiply_seconds(context);
    require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c,
                           NULL, NULL));
    const double seconds = multiply_seconds(context) - before;
    int place = i;
    for (; place > 0 && sorted[place - 1] > seconds; place--) sorted[place] = sorted[place - 1];
    sorted[place] = seconds;
  }
  return sorted[REPEATS / 2];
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
  printf("{\"seconds\": %.6f}\n", median_seconds(context, a, b, band(distribution, rows, 0)));
  require(salvo_context_destroy(context));
  return 0;
}
