/* The few calls of cuBLAS that the back end makes. The linker
 * sends the back end's dlopen() and dlsym() here. */
#include "base/element.h"
#include "sim/internal.h"

#include <stdlib.h>

enum { STATUS_INVALID_VALUE = 7, OP_NONE = 0, OP_TRANSPOSE = 1 };

struct handle {
  cudaStream_t stream;
};

struct gemm {
  salvo_type type;
  int op_b;
  int64_t m, n, k, lda, ldb, ldc;
  salvo_scalar alpha, beta;
  const void *a, *b;
  void *c;
};

static salvo_scalar times_plus(salvo_scalar x, salvo_scalar y, salvo_scalar z) {
  return (salvo_scalar){z.re + x.re * y.re - x.im * y.im, z.im + x.re * y.im + x.im * y.re};
}

static void run_gemm(const void *data) {
  const struct gemm *g = data;
  for (int64_t j = 0; j < g->n && sim_sticky_error == cudaSuccess && !sim.breaks_cublas; j++)
    for (int64_t i = 0; i < g->m; i++) {
      salvo_scalar sum = {0, 0}, old = {0, 0};
      for (int64_t p = 0; p < g->k; p++)
        sum = times_plus(
            element_get(g->type, g->a, i + p * g->lda),
            element_get(g->type, g->b, g->op_b == OP_NONE ? p + j * g->ldb : j + p * g->ldb), sum);
      if (!scalar_equals(g->beta, 0))
        old = times_plus(g->beta, element_get(g->type, g->c, i + j * g->ldc), old);
      element_set(g->type, g->c, i + j * g->ldc, times_plus(g->alpha, sum, old));
    }
}

static int enqueue(const struct handle *handle, int op_a, struct gemm gemm) {
  if (op_a != OP_NONE || gemm.op_b > OP_TRANSPOSE || gemm.lda < gemm.m || gemm.ldc < gemm.m ||
      gemm.ldb < (gemm.op_b == OP_NONE ? gemm.k : gemm.n))
    return STATUS_INVALID_VALUE;
  sim_lock();
  sim_enqueue(handle->stream, run_gemm, &gemm, sizeof gemm);
  sim_unlock(cudaSuccess);
  return 0;
}

#define GEMM(name, type)                                                                           \
  static int name(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,        \
                  const void *a, int lda, const void *b, int ldb, const void *beta, void *c,       \
                  int ldc) {                                                                       \
    return enqueue(handle, op_a,                                                                   \
                   (struct gemm){type, op_b, m, n, k, lda, ldb, ldc, element_get(type, alpha, 0),  \
                                 element_get(type, beta, 0), a, b, c});                            \
  }

GEMM(sgemm, SALVO_FLOAT)
GEMM(dgemm, SALVO_DOUBLE)
GEMM(cgemm, SALVO_COMPLEX_FLOAT)
GEMM(zgemm, SALVO_COMPLEX_DOUBLE)

static int create(void **handle) {
  *handle = sim_new(sizeof(struct handle));
  return 0;
}

static int destroy(void *handle) {
  free(handle);
  return 0;
}

static int set_stream(void *handle, cudaStream_t stream) {
  ((struct handle *)handle)->stream = stream;
  return 0;
}

static const struct sim_symbol symbols[] = {{"cublasCreate_v2", (sim_function)create},
                                            {"cublasDestroy_v2", (sim_function)destroy},
                                            {"cublasSetStream_v2", (sim_function)set_stream},
                                            {"cublasSgemm_v2", (sim_function)sgemm},
                                            {"cublasDgemm_v2", (sim_function)dgemm},
                                            {"cublasCgemm_v2", (sim_function)cgemm},
                                            {"cublasZgemm_v2", (sim_function)zgemm},

                                            {NULL, NULL}};

static int initialise_driver(unsigned flags) {
  (void)flags;
  return sim.driver_lacks_device ? cudaErrorNoDevice : cudaSuccess;
}

static const struct sim_symbol driver[] = {{"cuInit", (sim_function)initialise_driver},
                                           {NULL, NULL}};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_dlopen(const char *path, int flags);
void *__real_dlsym(void *library, const char *name);
void *__wrap_dlopen(const char *path, int flags);
void *__wrap_dlsym(void *library, const char *name);

void *__wrap_dlopen(const char *path, int flags) {
  if (path && strcmp(path, "libcuda.so.1") == 0) return (void *)driver;
  if (!path || !strstr(path, "libcublas")) return __real_dlopen(path, flags);
  sim_counters.cublas_loads++;
  return sim.lacks_cublas ? __real_dlopen("libcublas-absent.so", flags) : (void *)symbols;
}

void *__wrap_dlsym(void *library, const char *name) {
  return library == symbols || library == driver ? sim_look_up(library, name)
                                                 : __real_dlsym(library, name);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
