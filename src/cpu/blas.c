/* One GEMM per product, through the Fortran interface, which every BLAS has. */
#include "base/element.h"
#include "cpu/providers.h"

#include <pthread.h>

/* The last two arguments are the lengths of the first two. */
typedef void gemm(const char *op_a, const char *op_b, const int *m, const int *n, const int *k,
                  const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
                  const void *beta, void *c, const int *ldc, size_t, size_t);
extern gemm sgemm_, dgemm_, cgemm_, zgemm_;

/* Each is NULL with any other BLAS. Of these three, only the presence matters. */
extern void MKL_Get_Version(void) __attribute__((weak));
extern void bli_info_get_version_str(void) __attribute__((weak));
extern void armplversion(void) __attribute__((weak));
extern int openblas_get_parallel(void) __attribute__((weak));
extern int openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int threads) __attribute__((weak));

bool blas_multiply(const struct cpu_operands *operands, const struct stack_block *block,
                   const struct product *products) {
  static gemm *const gemms[2][2] = {{sgemm_, cgemm_}, {dgemm_, zgemm_}};
  static const float float_one[2] = {1, 0};
  static const double double_one[2] = {1, 0};
  const salvo_type type = operands->type;
  const void *one = type_is_double(type) ? (const void *)double_one : float_one;
  const int64_t element = type_bytes(type);
  void *c = (char *)operands->c + block->offset * element;
  if (block->overwrite) zero_bytes(c, element * block->m * block->n);
  for (const struct product *p = products; p < products + block->count; p++) {
    const int m = block->m, n = block->n, k = (int)p->k;
    const char *a = (const char *)operands->panel[SIDE_A] + element * p->offset[SIDE_A];
    const char *b = (const char *)operands->panel[SIDE_B] + element * p->offset[SIDE_B];
    if (k == 0) continue;
    gemms[type_is_double(type)][type_is_complex(type)](
        "N", operands->b_is_column_major ? "N" : "T", &m, &n, &k, one, a, &m, b,
        operands->b_is_column_major ? &k : &n, one, c, &m, 1, 1);
  }
  return true;
}

bool blas_is_tuned(void) {
  return openblas_get_parallel || MKL_Get_Version || bli_info_get_version_str || armplversion;
}

/* OpenBLAS's thread count belongs to the process, so contexts that multiply at once share this. */
static struct {
  pthread_mutex_t lock;
  int holders, threads_before;
} single_threaded = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A BLAS that is threaded with OpenMP runs on one thread in our parallel regions by itself.
 * OpenBLAS on POSIX threads, Debian's default, has to be told. */
void blas_hold_to_one_thread(bool hold) {
  enum { POSIX_THREADS = 1 };
  if (!openblas_get_parallel || openblas_get_parallel() != POSIX_THREADS) return;
  pthread_mutex_lock(&single_threaded.lock);
  if (hold && single_threaded.holders++ == 0) {
    single_threaded.threads_before = openblas_get_num_threads();
    openblas_set_num_threads(1);
  }
  if (!hold && --single_threaded.holders == 0)
    openblas_set_num_threads(single_threaded.threads_before);
  pthread_mutex_unlock(&single_threaded.lock);
}
