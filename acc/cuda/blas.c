/* cuBLAS, loaded on first use: it maps some 600 MB, which most runs never need. */
#include "base/element.h"
#include "cuda/backend.h"
#include "library.h"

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

static salvo_status start(struct acc *acc, struct blas *blas, acc_stream *stream) {
  TRY(find_functions(blas));
  void *const previous = cuda_enter(acc);
  void *handle = NULL;
  int code = blas->create(&handle);
  if (code == 0) blas->handle = handle;
  if (code == 0) code = blas->set_stream(handle, (cudaStream_t)stream);
  cuda_leave(acc, previous);
  if (code != 0) return FAIL(SALVO_ERROR_UNAVAILABLE, "cuBLAS did not start (status %d)", code);
  return SALVO_SUCCESS;
}

salvo_status cuda_load_blas(struct acc *acc, acc_stream *stream) {
  struct cuda *cuda = cuda_of(acc);
  if (cuda->blas) return SALVO_SUCCESS;
  cuda->blas = calloc(1, sizeof *cuda->blas);
  if (!cuda->blas) return FAIL(SALVO_ERROR_MEMORY, "no memory to load cuBLAS");
  const salvo_status status = start(acc, cuda->blas, stream);
  if (status != SALVO_SUCCESS) cuda_unload_blas(cuda);
  return status;
}

void cuda_unload_blas(struct cuda *cuda) {
  struct blas *blas = cuda->blas;
  if (!blas) return;
  void *const previous = cuda_enter(&cuda->acc);
  if (blas->handle) blas->destroy(blas->handle);
  cuda_leave(&cuda->acc, previous);
  free(blas);
  cuda->blas = NULL;
}

void cuda_gemm(struct acc *acc, const struct acc_gemm *gemm) {
  const struct blas *blas = cuda_of(acc)->blas;
  if (acc_has_failed(acc)) return;
  _Alignas(16) double one[2];
  element_set(gemm->type, one, 0, salvo_real(1));
  void *const previous = cuda_enter(acc);
  const int code =
      blas->gemm[gemm->type](blas->handle, CUBLAS_AS_STORED, CUBLAS_TRANSPOSED, gemm->m, gemm->n,
                             gemm->k, one, cuda_address(gemm->a), gemm->lda, cuda_address(gemm->b),
                             gemm->ldb, one, cuda_address(gemm->c), gemm->ldc);
  cuda_leave(acc, previous);
  if (code != 0)
    acc_fail(acc, "cuBLAS failed on a product of %d x %d x %d (status %d)", gemm->m, gemm->n,
             gemm->k, code);
}
