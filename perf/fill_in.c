/* What device allocation costs while a product fills in, by allocator and resize factor. */
#include "program.h"

#include <stdbool.h>

static const char usage[] =
    "usage: salvo-fill-in [BLOCK_ROWS [EDGE [DEPTH]]] [--defaults]\n"
    "Multiplies two bands of EDGE x EDGE blocks. They widen, so that C's occupancy rises from\n"
    "2 % to 40 % over 30 multiplies, and then stays level for 30. A's band stops at DEPTH blocks.\n"
    "--defaults runs the default settings only. The sizes default to 1000, 23 and no limit.\n";

enum { RISING = 30, LEVEL = 30, SIZES = 3 };
static const double first_occupancy = 0.02, last_occupancy = 0.4, mib = 1 << 20;

struct problem {
  long rows, edge, depth;
  int32_t *sizes;
  double *block;
};

struct configuration {
  const char *name;
  salvo_allocator allocator;
  double resize_factor;
};

static salvo_memory_stats memory(const salvo_context *context, salvo_memory_space space) {
  salvo_memory_stats stats = {.size = sizeof stats};
  require(salvo_context_get_memory(context, space, &stats));
  return stats;
}

/* Adds the diagonals from *width up to the new one; the band wraps round. */
static void widen(const struct problem *problem, salvo_matrix *matrix, long *width, long wider) {
  for (; *width < wider; ++*width)
    for (long row = 0; row < problem->rows; row++)
      require(salvo_matrix_put_block(matrix, row, (row + *width) % problem->rows, problem->block));
  require(salvo_matrix_assemble(matrix));
}

static double data_bytes(salvo_matrix *const matrices[3]) {
  double bytes = 0;
  for (int i = 0; i < 3; i++) {
    salvo_matrix_info info = {.size = sizeof info};
    require(salvo_matrix_get_info(matrices[i], &info));
    bytes += (double)info.local_elements * sizeof(double);
  }
  return bytes;
}

static void on_warning(const char *text, void *lacks_async) {
  fprintf(stderr, "salvo-fill-in: %s\n", text);
  if (strstr(text, "instead of async")) *(bool *)lacks_async = true;
}

static void require_device(const salvo_context *context) {
  salvo_counters counters = {.size = sizeof counters};
  require(salvo_context_get_counters(context, &counters));
  if (strcmp(counters.backend, "cpu") != 0) return;
  fputs("salvo-fill-in: there is no device; see salvo devices\n", stderr);
  exit(2);
}

static void run(const struct problem *problem, const struct configuration *configuration) {
  bool lacks_async = false;
  const salvo_context_options options = {.size = sizeof options,
                                         .device_allocator = configuration->allocator,
                                         .resize_factor = configuration->resize_factor,
                                         .on_warning = on_warning,
                                         .user = &lacks_async};
  salvo_context *context = NULL;
  require(salvo_context_create(&options, &context));
  require_device(context);
  /* The device has taken the pool, which has its own row. */
  if (lacks_async) {
    require(salvo_context_destroy(context));
    return;
  }
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrices[3];
  require(salvo_grid_create(context, 0, 0, NULL, &grid));
  require(salvo_distribution_create(grid, problem->rows, problem->rows, problem->sizes,
                                    problem->sizes, NULL, NULL, &distribution));
  for (int i = 0; i < 3; i++)
    require(salvo_matrix_create(distribution, NULL, SALVO_DOUBLE, SALVO_GENERAL, &matrices[i]));
  require(salvo_matrix_place(matrices[0], SALVO_MEMORY_DEVICE));
  const salvo_memory_stats start = memory(context, SALVO_MEMORY_DEVICE);

  salvo_memory_stats risen = start;
  long widths[2] = {0, 0};
  for (int step = 0; step < RISING + LEVEL; step++) {
    const double progress = step < RISING ? step / (RISING - 1.0) : 1;
    const double occupancy = first_occupancy + progress * (last_occupancy - first_occupancy);
    const long c_width = (long)(occupancy * (double)problem->rows + 0.5);
    const long a_width = c_width / 2 + 1 < problem->depth ? c_width / 2 + 1 : problem->depth;
    widen(problem, matrices[0], &widths[0], a_width);
    widen(problem, matrices[1], &widths[1], c_width + 1 - a_width);
    require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), matrices[0], matrices[1],
                           salvo_real(0), matrices[2], NULL, NULL));
    if (step < RISING) risen = memory(context, SALVO_MEMORY_DEVICE);
  }

  require_device(context);
  const salvo_memory_stats end = memory(context, SALVO_MEMORY_DEVICE);
  const double driver = end.system_seconds + memory(context, SALVO_MEMORY_PINNED).system_seconds;
  printf("| %s | %g | %lld | %lld | %lld | %.4f | %.3f | %.2f | %.1f | %.1f | %.1f | %.1f |\n",
         configuration->name, configuration->resize_factor, (long long)end.system_allocations,
         (long long)(end.system_allocations - risen.system_allocations),
         (long long)end.system_frees, driver, multiply_seconds(context),
         100 * driver / multiply_seconds(context), (double)start.peak_reserved / mib,
         data_bytes(matrices) / mib, (double)end.peak_used / mib, (double)end.peak_reserved / mib);
  fflush(stdout);
  require(salvo_context_destroy(context));
}

int main(int argc, char **argv) {
  static const struct configuration configurations[] = {
      {"pool", SALVO_ALLOCATOR_POOL, 1.5},   {"pool", SALVO_ALLOCATOR_POOL, 1},
      {"pool", SALVO_ALLOCATOR_POOL, 1.2},   {"pool", SALVO_ALLOCATOR_POOL, 2},
      {"async", SALVO_ALLOCATOR_ASYNC, 1.5}, {"direct", SALVO_ALLOCATOR_DIRECT, 1}};
  const bool defaults_only = argc > 1 && strcmp(argv[argc - 1], "--defaults") == 0;
  long sizes[SIZES] = {1000, 23, INT32_MAX};
  for (int i = 1; i < argc - defaults_only; i++) {
    char *end = NULL;
    const long size = strtol(argv[i], &end, 10);
    if (i > SIZES || *end || size < 1 || size > INT16_MAX) return fputs(usage, stderr), 2;
    sizes[i - 1] = size;
  }
  /* These would override what the rows say. */
  unsetenv("SALVO_DEVICE_ALLOCATOR");
  unsetenv("SALVO_RESIZE_FACTOR");
  const struct problem problem = {sizes[0], sizes[1], sizes[2],
                                  calloc((size_t)sizes[0], sizeof(int32_t)),
                                  calloc((size_t)(sizes[1] * sizes[1]), sizeof(double))};
  if (!problem.sizes || !problem.block) abort();
  for (long i = 0; i < problem.rows; i++) problem.sizes[i] = (int32_t)problem.edge;
  for (long i = 0; i < problem.edge * problem.edge; i++) problem.block[i] = 1.0 / (double)(i + 1);

  puts("| allocator | factor | device allocations | on the plateau | frees | driver s | multiply s "
       "| driver % | first slab MiB | final data MiB | peak asked MiB | peak reserved MiB |");
  puts("|---|---|---|---|---|---|---|---|---|---|---|---|");
  for (size_t i = 0; i < (defaults_only ? 1 : sizeof configurations / sizeof *configurations); i++)
    run(&problem, &configurations[i]);
  free(problem.sizes);
  free(problem.block);
  return 0;
}
