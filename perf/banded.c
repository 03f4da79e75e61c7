/* Times the product of two bands with a fixed number of blocks a row, and prints it as JSON with
 * the most that any rank's pool has held. With `domains`, the bands lie on a derived distribution.
 */
#include "program.h"

#include <inttypes.h>
#include <stdbool.h>

enum { EDGE = 4, DIAGONALS = 9, REPEATS = 5 };

/* The band wraps round, as a periodic system's does. */
static salvo_matrix *band(const salvo_context *context, salvo_distribution *distribution, long rows,
                          int diagonals) {
  double block[EDGE * EDGE];
  for (int i = 0; i < EDGE * EDGE; i++) block[i] = 1.0 / (1 + i);
  salvo_matrix *matrix = NULL;
  require(salvo_matrix_create(distribution, "band", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  for (long row = salvo_context_rank(context); row < rows; row += salvo_context_ranks(context))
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
  const bool has_domains = argc == 3 && strcmp(argv[2], "domains") == 0;
  const long rows = argc == 2 || has_domains ? strtol(argv[1], NULL, 10) : 0;
  int32_t *sizes = rows >= DIAGONALS ? calloc((size_t)rows, sizeof *sizes) : NULL;
  if (!sizes) {
    fprintf(stderr, "usage: salvo-banded BLOCK_ROWS [domains], with at least %d rows\n", DIAGONALS);
    return 2;
  }
  for (long i = 0; i < rows; i++) sizes[i] = EDGE;
  salvo_context *context = open_context();
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  require(salvo_grid_create(context, 0, 0, NULL, &grid));
  require(salvo_distribution_create(grid, rows, rows, sizes, sizes, NULL, NULL, &distribution));
  free(sizes);
  if (has_domains) {
    salvo_matrix *pattern = band(context, distribution, rows, DIAGONALS);
    salvo_distribution_destroy(distribution);
    require(salvo_distribution_derive(pattern, 0, &distribution, NULL));
    salvo_matrix_destroy(pattern);
  }
  salvo_matrix *a = band(context, distribution, rows, DIAGONALS),
               *b = band(context, distribution, rows, DIAGONALS);
  const double seconds = median_seconds(context, a, b, band(context, distribution, rows, 0));
  salvo_memory_stats memory = {.size = sizeof memory};
  require(salvo_context_get_memory(context, SALVO_MEMORY_HOST, &memory));
#if USE_MPI
  MPI_Allreduce(MPI_IN_PLACE, &memory.peak_used, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
#endif
  if (salvo_context_rank(context) == 0)
    printf("{\"seconds\": %.6f, \"peak_used\": %" PRId64 "}\n", seconds, memory.peak_used);
  close_context(context);
  return 0;
}
