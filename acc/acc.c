#include "acc.h"

#include <stdarg.h>
#include <stdio.h>

extern const struct acc_backend acc_cuda, acc_opencl;

const struct acc_backend *acc_backend(salvo_backend id) {
#if SALVO_WITH_CUDA
  if (id == SALVO_BACKEND_CUDA) return &acc_cuda;
#endif
#if SALVO_WITH_OPENCL
  if (id == SALVO_BACKEND_OPENCL) return &acc_opencl;
#endif
  (void)id;
  return NULL;
}

void acc_fail(struct acc *acc, const char *format, ...) {
  int none = 0;
  if (!atomic_compare_exchange_strong(&acc->failures, &none, 1)) return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(acc->failure, sizeof acc->failure, format, arguments);
  va_end(arguments);
}
