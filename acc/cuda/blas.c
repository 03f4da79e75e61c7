/* cuBLAS, loaded on first use: it maps some 600 MB, which most runs never need. */
#include "base/element.h"
#include "cuda/backend.h"
#include "library.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* From cublas_api.h, which not every toolkit has. Its enumerations are ints, and 0 is success. */
enum { CUBLAS_AS_STORED = 0, CUBLAS_TRANSPOSED = 1 };
typedef int gemm_function(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                          const void *a, int lda, const void *b, int ldb, const void *beta, void *c,
                          int ldc);

/* All calls go through one stream: cuBLAS promises reproducible results only then, and each further
 * handle would take a workspace of its own. */
struct blas {
  int (*create)(void **handle);
  int (*destroy)(void *handle);
  int (*set_stream)(void *handle, cudaStream_t stream);
  gemm_function *gemm[SALVO_COMPLEX_DOUBLE + 1];
  void *handle;
  acc_stream *stream;
  acc_event *event;
  pthread_mutex_t lock;
};

static salvo_status find(void *library, const char *name, void *function) {
  if (library_find(library, name, function)) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_UNAVAILABLE, "cuBLAS has no %s", name);
}

/* The library is never closed: it registers exit handlers. */
static salvo_status find_functions(struct blas *blas) {
  char name[32], path[sizeof SALVO_CUDA_LIBRARY_DIR + sizeof name];
  snprintf(name, sizeof name, "libcublas.so.%d", CUDART_VERSION / 1000);
  snprintf(path, sizeof path, "%s/%s", SALVO_CUDA_LIBRARY_DIR, name);
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return FAIL(SALVO_ERROR_UNAVAILABLE, "%s", dlerror());
  TRY(find(library, "cublasCreate_v2", &blas->create));
  TRY(find(library, "cublasDestroy_v2", &blas->destroy));
  TRY(find(library, "cublasSetStream_v2", &blas->set_stream));
  TRY(find(library, "cublasSgemm_v2", &blas->gemm[SALVO_FLOAT]));
  TRY(find(library, "cublasDgemm_v2", &blas->gemm[SALVO_DOUBLE]));
  TRY(find(library, "cublasCgemm_v2", &blas->gemm[SALVO_COMPLEX_FLOAT]));
  return find(library, "cublasZgemm_v2", &blas->gemm[SALVO_COMPLEX_DOUBLE]);
}

static salvo_status start(struct acc *acc, struct blas *blas) {
  TRY(find_functions(blas));
  blas->stream = acc->call->create_stream(acc);
  blas->event = acc->call->create_event(acc);
  if (!blas->stream || !blas->event) return FAIL(SALVO_ERROR_MEMORY, "no memory to load cuBLAS");
  void *const previous = cuda_enter(acc);
  void *handle = NULL;
  int code = blas->create(&handle);
  if (code == 0) blas->handle = handle;
  if (code == 0) code = blas->set_stream(handle, (cudaStream_t)blas->stream);
  cuda_leave(acc, previous);
  if (code != 0) return FAIL(SALVO_ERROR_UNAVAILABLE, "cuBLAS did not start (status %d)", code);
  return SALVO_SUCCESS;
}

salvo_status cuda_load_blas(struct acc *acc) {
  struct cuda *cuda = cuda_of(acc);
  if (cuda->blas) return SALVO_SUCCESS;
  cuda->blas = calloc(1, sizeof *cuda->blas);
  if (!cuda->blas) return FAIL(SALVO_ERROR_MEMORY, "no memory to load cuBLAS");
  pthread_mutex_init(&cuda->blas->lock, NULL);
  const salvo_status status = start(acc, cuda->blas);
  if (status != SALVO_SUCCESS) cuda_unload_blas(cuda);
  return status;
}

void cuda_unload_blas(struct cuda *cuda) {
  struct blas *blas = cuda->blas;
  if (!blas) return;
  void *const previous = cuda_enter(&cuda->acc);
  if (blas->handle) blas->destroy(blas->handle);
  cuda_leave(&cuda->acc, previous);
  cuda->acc.call->destroy_event(&cuda->acc, blas->event);
  cuda->acc.call->destroy_stream(&cuda->acc, blas->stream);
  pthread_mutex_destroy(&blas->lock);
  free(blas);
  cuda->blas = NULL;
}

static void hand_over(struct acc *acc, acc_stream *from, acc_stream *to) {
  acc->call->record(acc, from, cuda_of(acc)->blas->event);
  acc->call->stream_await(acc, to, cuda_of(acc)->blas->event);
}

static void *element_address(salvo_type type, struct acc_memory memory, int64_t offset) {
  return cuda_address(acc_at(memory, offset * type_bytes(type)));
}

static void multiply(struct acc *acc, const struct acc_tiles *blocks, const struct tile *block) {
  const struct blas *blas = cuda_of(acc)->blas;
  const salvo_type type = blocks->type;
  for (uint32_t i = 0; i < block->count && !acc_has_failed(acc); i++) {
    const struct product *product = &blocks->host_products[block->first + i];
    _Alignas(16) double one[2], beta[2];
    element_set(type, one, 0, salvo_real(1));
    element_set(type, beta, 0, salvo_real(block->overwrite && i == 0 ? 0 : 1));
    const int code = blas->gemm[type](
        blas->handle, CUBLAS_AS_STORED, CUBLAS_TRANSPOSED, block->m, block->n, (int)product->k, one,
        element_address(type, blocks->panel[SIDE_A], product->offset[SIDE_A]), block->m,
        element_address(type, blocks->panel[SIDE_B], product->offset[SIDE_B]), block->n, beta,
        element_address(type, blocks->c, block->offset), block->m);
    if (code != 0)
      acc_fail(acc, "cuBLAS failed on a product of %d x %d x %d (status %d)", block->m, block->n,
               (int)product->k, code);
  }
}

void cuda_run_large(struct acc *acc, acc_stream *stream, const struct acc_tiles *blocks) {
  struct blas *blas = cuda_of(acc)->blas;
  if (acc_has_failed(acc)) return;
  void *const previous = cuda_enter(acc);
  pthread_mutex_lock(&blas->lock);
  hand_over(acc, stream, blas->stream);
  for (int64_t i = 0; i < blocks->count; i++) multiply(acc, blocks, &blocks->host_tiles[i]);
  hand_over(acc, blas->stream, stream);
  pthread_mutex_unlock(&blas->lock);
  cuda_leave(acc, previous);
}
