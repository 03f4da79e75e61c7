/* The rate of the CUDA kernels alone, on stacks that lie on the device, beside cuBLAS's batched
 * GEMM.
 *
 * usage: salvo-gpu-kernel-bench [REPEATS [DIVISOR]], where the divisor shrinks the workloads. */
#include "context/context.h"
#include "device/check.h"
#include "device/life_cycle.h"
#include "device/memory.h"
#include "device/transfer.h"
#include "library.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

/* The workload on which DBCSR's kernels are tuned: products drawn at random. The other one is a
 * dense row of A times a strip of B, for as many blocks of C as fill the GPU. */
enum { OPERAND_BLOCKS = 10000, RANDOM_C_BLOCKS = 1000, RANDOM_PRODUCTS = 16005 };
enum { DENSE_ROWS = 256, DENSE_COLS = 32, DENSE_DEPTH = 32 };

struct kernel_case {
  int32_t edge;
  bool is_dense;
  int64_t c_blocks, product_count;
  struct product *products;
  struct tile *tiles;
};

static struct device *device;
static int repeats = 200, divisor = 1;

static void require(bool condition) {
  if (condition) return;
  fprintf(stderr, "salvo-gpu-kernel-bench: %s\n", salvo_error_message());
  exit(3);
}

static struct region *send(const void *data, int64_t bytes) {
  struct region *region = NULL;
  require(device_acquire(device, LABEL_WORK, bytes, &region) == SALVO_SUCCESS);
  device_upload(device, LABEL_WORK, region_memory(region), data, bytes);
  return region;
}

static struct kernel_case make_workload(int32_t edge, bool is_dense) {
  struct kernel_case w = {.edge = edge, .is_dense = is_dense};
  w.c_blocks = is_dense ? max64(DENSE_ROWS / divisor, 1) * DENSE_COLS : RANDOM_C_BLOCKS / divisor;
  w.product_count = is_dense ? w.c_blocks * DENSE_DEPTH : RANDOM_PRODUCTS / divisor;
  w.products = calloc((size_t)w.product_count, sizeof *w.products);
  w.tiles = calloc((size_t)w.c_blocks, sizeof *w.tiles);
  if (!w.products || !w.tiles) abort();
  const int64_t size = (int64_t)edge * edge;
  uint64_t random = 1;
  for (int64_t c = 0; c < w.c_blocks; c++) {
    const int64_t first = w.product_count * c / w.c_blocks,
                  end = w.product_count * (c + 1) / w.c_blocks;
    w.tiles[c] = (struct tile){.offset = c * size,
                               .first = (uint32_t)first,
                               .count = (uint32_t)(end - first),
                               .m = edge,
                               .n = edge,
                               .rows = (uint16_t)edge,
                               .cols = (uint16_t)edge};
    for (int64_t i = first; i < end; i++) {
      random = fingerprint_add(random, i);
      const int64_t a =
          is_dense ? c / DENSE_COLS * DENSE_DEPTH + i - first : (int64_t)(random % OPERAND_BLOCKS);
      const int64_t b = is_dense ? (i - first) * DENSE_COLS + c % DENSE_COLS
                                 : (int64_t)((random >> 32) % OPERAND_BLOCKS);
      w.products[i] =
          (struct product){{(uint32_t)(a * size), (uint32_t)(b * size)}, (uint32_t)edge};
    }
  }
  return w;
}

static double teraflops(const struct kernel_case *w, double start) {
  require(device_wait(device) == SALVO_SUCCESS);
  return 2e-12 * w->edge * w->edge * w->edge * (double)w->product_count * repeats /
         (timer_now() - start);
}

static double our_rate(const struct kernel_case *w, struct acc_tiles *run,
                       enum kernel_family family, bool windowed) {
  run->family = family;
  run->windowed = windowed;
  device->acc->call->run_tiles(device->acc, device->main, run);
  require(device_wait(device) == SALVO_SUCCESS);
  const double start = timer_now();
  for (int i = 0; i < repeats; i++) device->acc->call->run_tiles(device->acc, device->main, run);
  return teraflops(w, start);
}

static struct {
  int (*create)(void **handle);
  int (*set_stream)(void *handle, cudaStream_t stream);
  int (*destroy)(void *handle);
  int (*gemm)(void *handle, int op_a, int op_b, int m, int n, int k, const double *alpha,
              const void *a, int lda, const void *b, int ldb, const double *beta, void *c, int ldc,
              int count);
  void *handle;
} cublas;

/* The back end knows where the library is. */
static void start_cublas(void) {
  if (device->acc->call->load_blas(device->acc) != SALVO_SUCCESS) return;
  char name[32];
  snprintf(name, sizeof name, "libcublas.so.%d", CUDART_VERSION / 1000);
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  set_message("%s lacks a function", name);
  require(library && library_find(library, "cublasCreate_v2", &cublas.create) &&
          library_find(library, "cublasSetStream_v2", &cublas.set_stream) &&
          library_find(library, "cublasDestroy_v2", &cublas.destroy) &&
          library_find(library, "cublasDgemmBatched", &cublas.gemm));
  set_message("cuBLAS did not start");
  require(cudaSetDevice(device->number) == cudaSuccess && cublas.create(&cublas.handle) == 0 &&
          cublas.set_stream(cublas.handle, (cudaStream_t)device->main) == 0);
}

/* A batch cannot add to one block twice, so each product gets a C of its own, and is not summed. */
static double cublas_rate(const struct kernel_case *w, const struct acc_tiles *run) {
  if (!cublas.handle) return 0;
  const int64_t count = w->product_count, element = SIZEOF(double),
                bytes = element * w->edge * w->edge;
  void *(*address)(struct acc_memory) = device->acc->call->address;
  struct region *c = NULL;
  void **pointers = calloc(3 * (size_t)count, sizeof *pointers);
  require(pointers && device_acquire(device, LABEL_WORK, count * bytes, &c) == SALVO_SUCCESS);
  for (int64_t i = 0; i < count; i++) {
    for (int side = 0; side < SIDES; side++)
      pointers[side * count + i] =
          address(acc_at(run->panel[side], w->products[i].offset[side] * element));
    pointers[2 * count + i] = address(acc_at(region_memory(c), i * bytes));
  }
  struct region *arrays = send(pointers, 3 * count * SIZEOF(void *));
  void **array = address(region_memory(arrays));
  const double one = 1, zero = 0;
  double start = 0;
  for (int i = -1; i < repeats; i++) {
    if (i == 0) start = (device_wait(device), timer_now());
    set_message("cuBLAS failed");
    require(cublas.gemm(cublas.handle, 0, 1, w->edge, w->edge, w->edge, &one, array, w->edge,
                        array + count, w->edge, &zero, array + 2 * count, w->edge,
                        (int)count) == 0);
  }
  const double rate = teraflops(w, start);
  pool_release(&device->pool, arrays);
  pool_release(&device->pool, c);
  free(pointers);
  return rate;
}

static void measure(int32_t edge, bool is_dense) {
  const struct kernel_case w = make_workload(edge, is_dense);
  const int64_t size = (int64_t)edge * edge, elements = OPERAND_BLOCKS * size;
  double *values = calloc((size_t)elements, sizeof *values);
  if (!values) abort();
  for (int64_t i = 0; i < elements; i++) values[i] = 1.0 / (double)(1 + i % 97);
  struct region *regions[] = {send(values, elements * SIZEOF(double)),
                              send(values, elements * SIZEOF(double)),
                              send(values, w.c_blocks * size * SIZEOF(double)),
                              send(w.tiles, w.c_blocks * SIZEOF(struct tile)),
                              send(w.products, w.product_count * SIZEOF(struct product))};
  struct acc_tiles run = {.type = SALVO_DOUBLE,
                          .row_fragments = (int)ceil_div(edge, FRAGMENT),
                          .col_fragments = (int)ceil_div(edge, FRAGMENT),
                          .count = w.c_blocks,
                          .panel = {region_memory(regions[0]), region_memory(regions[1])},
                          .c = region_memory(regions[2]),
                          .tiles = region_memory(regions[3]),
                          .products = region_memory(regions[4])};
  const enum kernel_family family = device_family(device, SALVO_DOUBLE);
  const double direct = our_rate(&w, &run, family, false);
  printf("| %s | %d | %.3g | ", is_dense ? "dense rows" : "random", edge, direct);
  is_dense ? printf("%.3g", our_rate(&w, &run, family, true)) : printf("-");
  printf(" | %.3g", our_rate(&w, &run, FAMILY_FMA, false));
  printf(" | %.3g |\n", cublas_rate(&w, &run));
  for (int i = 0; i < COUNT_OF(regions); i++) pool_release(&device->pool, regions[i]);
  free(values), free(w.products), free(w.tiles);
}

int main(int argc, char **argv) {
  static const int32_t edges[] = {5, 13, 23, 32};
  if (argc > 1) repeats = (int)max64(strtol(argv[1], NULL, 10), 1);
  if (argc > 2) divisor = (int)min64(max64(strtol(argv[2], NULL, 10), 1), RANDOM_C_BLOCKS);
  const salvo_context_options options = {.size = sizeof options, .backend = SALVO_BACKEND_CUDA};
  salvo_context *context = NULL;
  require(salvo_context_create(&options, &context) == SALVO_SUCCESS);
  device = &context->device;
  require(device_begin(device, SALVO_DOUBLE, 1) == SALVO_SUCCESS && device_is_usable(device));
  start_cublas();
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("%s, double precision, %s, TFLOP/s\n\n", device->info.name,
         device_family(device, SALVO_DOUBLE) == FAMILY_TENSOR ? "tensor cores"
                                                              : "WITHOUT tensor cores");
  puts("| workload | edge | salvo | windowed | FMA only | cuBLAS batched |");
  puts("|---|---|---|---|---|---|");
  for (int is_dense = 0; is_dense < 2; is_dense++)
    for (int i = 0; i < COUNT_OF(edges); i++) measure(edges[i], is_dense);
  if (cublas.handle) cublas.destroy(cublas.handle);
  return salvo_context_destroy(context) != SALVO_SUCCESS;
}
