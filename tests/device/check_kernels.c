/* Every size of tile and of block, in every type and family of kernel, against the CPU. The values
 * are small integers, so the two must agree exactly. It needs no test library, as GPU machines may
 * have none. The argument is the back end: cuda or opencl. */
#include "base/element.h"
#include "context/context.h"
#include "device/programs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EDGES = 33, LARGE_EDGE = 75 };

static const int32_t depths[] = {1, 0, 4, 7, 17, 40, 37};

struct variant {
  const char *name;
  enum kernel_family family;
  int edge;
  bool in_layers; /* the summed index is split */
  bool mixes;     /* a filter lets the smaller blocks run in single precision */
};

static void require(salvo_status status) {
  if (status == SALVO_SUCCESS) return;
  fprintf(stderr, "FAILED: %s\n", salvo_error_message());
  exit(1);
}

static void on_warning(const char *text, void *user) {
  (void)user;
  fprintf(stderr, "FAILED: %s\n", text);
  exit(1);
}

/* One block in five is absent. */
static salvo_matrix *make(salvo_grid *grid, salvo_type type, const int32_t *row_sizes, int rows,
                          const int32_t *col_sizes, int cols, uint64_t seed) {
  static double values[2 * LARGE_EDGE * LARGE_EDGE];
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  require(
      salvo_distribution_create(grid, rows, cols, row_sizes, col_sizes, NULL, NULL, &distribution));
  require(salvo_matrix_create(distribution, NULL, type, SALVO_GENERAL, &matrix));
  for (int i = 0; i < rows * cols; i++) {
    for (int e = 0; e < row_sizes[i % rows] * col_sizes[i / rows]; e++) {
      seed = fingerprint_add(seed, e);
      element_set(type, values, e,
                  (salvo_scalar){(double)(seed % 15) - 7, (double)(seed % 11) - 5});
    }
    seed = fingerprint_add(seed, i);
    if (seed % 5) require(salvo_matrix_put_block(matrix, i % rows, i / rows, values));
  }
  require(salvo_matrix_assemble(matrix));
  return matrix;
}

/* The filter drops only zeros. */
static salvo_matrix *product(salvo_context *context, salvo_type type, bool filters) {
  int32_t sizes[EDGES + 1] = {[EDGES] = LARGE_EDGE};
  for (int i = 0; i < EDGES; i++) sizes[i] = i + 1;
  salvo_grid *grid = NULL;
  require(salvo_grid_create(context, 0, 0, NULL, &grid));
  salvo_matrix *a = make(grid, type, sizes, COUNT_OF(sizes), depths, COUNT_OF(depths), 1);
  salvo_matrix *b = make(grid, type, depths, COUNT_OF(depths), sizes, COUNT_OF(sizes), 2);
  salvo_matrix *c = make(grid, type, sizes, COUNT_OF(sizes), sizes, COUNT_OF(sizes), 3);
  require(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(2), a, b, salvo_real(-3), c,
                         &(salvo_multiply_options){.eps = filters ? 0.5 : 0}, NULL));
  return c;
}

static int64_t count_wrong(salvo_matrix *found, salvo_matrix *expected) {
  salvo_matrix_info info = {.size = sizeof info};
  require(salvo_matrix_get_info(expected, &info));
  int64_t wrong = 0;
  for (int64_t i = 0; i < info.local_blocks; i++) {
    salvo_block x, y;
    require(salvo_matrix_block_at(expected, i, SALVO_READ, &x));
    require(salvo_matrix_get_block(found, x.row, x.col, SALVO_READ, &y));
    for (int64_t e = 0; e < (int64_t)x.rows * x.cols; e++) {
      const salvo_scalar wanted = element_get(info.type, x.values, e);
      const salvo_scalar got = y.values ? element_get(info.type, y.values, e) : salvo_real(NAN);
      if ((got.re != wanted.re || got.im != wanted.im) && wrong++ < 4)
        printf("  element (%d, %d) of a block of %d x %d is %g%+gi, not %g%+gi\n",
               (int)(e % x.rows), (int)(e / x.rows), x.rows, x.cols, got.re, got.im, wanted.re,
               wanted.im);
    }
  }
  return wrong;
}

static bool exists(const struct variant *variant, salvo_type type, const struct device *device) {
  if (type_is_complex(type) && variant->edge > LONGEST_COMPLEX_EDGE) return false;
  if (variant->mixes) return type_is_double(type);
  if (variant->family == FAMILY_LARGE) return device->acc->call->gemm;
  return variant->family != FAMILY_TENSOR ||
         (type_is_double(type) && device->info.has_tensor_cores);
}

static bool check(salvo_backend backend, const struct variant *variant, salvo_type type,
                  salvo_matrix *expected) {
  const salvo_context_options options = {
      .size = sizeof options, .backend = backend, .on_warning = on_warning};
  salvo_context *context = NULL;
  require(salvo_context_create(&options, &context));
  struct device *device = &context->device;
  bool passed = true;
  if (exists(variant, type, device)) {
    device->info.has_tensor_cores = variant->family == FAMILY_TENSOR;
    /* The self-check would only hide a wrong kernel from the better diagnosis here. */
    require(device_load_kernels(device, type, FAMILY_FMA));
    device->verdicts[type][FAMILY_FMA] = TRUSTED;
    if (variant->family == FAMILY_TENSOR) device->verdicts[type][FAMILY_TENSOR] = TRUSTED;
    context->settings.tile_edge = variant->edge;
    context->settings.spans_per_layer = variant->in_layers ? 2 : INT32_MAX;
    if (variant->family == FAMILY_LARGE) {
      /* Small panels and slots, so that both streams are at work. */
      context->settings.panel_bytes = context->settings.slot_bytes = 8 * KIB;
      context->settings.device_large_edge = EDGES - 4;
    }
    const int64_t wrong = count_wrong(product(context, type, variant->mixes), expected);
    const bool has_run = context->statistics.flop[KERNEL_CHOICES + variant->family] > 0 &&
                         (!variant->mixes || context->statistics.single_flop > 0);
    printf("%-15s %-26s %" PRId64 " wrong%s\n", type_name(type), variant->name, wrong,
           has_run ? "" : ", but it did not run");
    passed = wrong == 0 && has_run;
  }
  require(salvo_context_destroy(context));
  return passed;
}

int main(int argc, char **argv) {
  static const struct variant variants[] = {
      {"FMA, tiles of 8", FAMILY_FMA, 8, true, false},
      {"FMA, tiles of 24", FAMILY_FMA, 24, false, false},
      {"mixed, tiles of 8", FAMILY_FMA, 8, false, true},
      {"mixed, tiles of 24", FAMILY_FMA, 24, true, true},
      {"tensor cores, tiles of 8", FAMILY_TENSOR, 8, false, false},
      {"tensor cores, tiles of 16", FAMILY_TENSOR, 16, true, false},
      {"tensor cores, tiles of 24", FAMILY_TENSOR, 24, true, false},
      {"tensor cores, tiles of 32", FAMILY_TENSOR, 32, false, false},
      {"large blocks", FAMILY_LARGE, 16, false, false}};
  salvo_backend backend = SALVO_BACKEND_CUDA;
  while (argc == 2 && backend <= SALVO_BACKEND_OPENCL &&
         strcmp(argv[1], backend_name(backend)) != 0)
    backend++;
  if (argc != 2 || backend > SALVO_BACKEND_OPENCL)
    on_warning("usage: check_kernels cuda|opencl", NULL);
  setvbuf(stdout, NULL, _IOLBF, 0);
  const salvo_context_options on_cpu = {
      .size = sizeof on_cpu, .backend = SALVO_BACKEND_CPU, .mixed_precision = SALVO_OFF};
  bool passed = true;
  if (getenv("SALVO_BACKEND")) on_warning("SALVO_BACKEND would override the two back ends", NULL);
  for (salvo_type type = SALVO_FLOAT; type <= SALVO_COMPLEX_DOUBLE; type++) {
    salvo_context *cpu = NULL;
    require(salvo_context_create(&on_cpu, &cpu));
    salvo_matrix *expected[] = {product(cpu, type, false), product(cpu, type, true)};
    for (int i = 0; i < COUNT_OF(variants); i++)
      passed &= check(backend, &variants[i], type, expected[variants[i].mixes]);
    require(salvo_context_destroy(cpu));
  }
  return !passed;
}
