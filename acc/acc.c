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

#define ARRAYS_OF(name) (offsetof(struct name##_arguments, count) / sizeof(struct acc_memory))
#define WORDS_OF(name) (sizeof(struct name##_arguments) / sizeof(int64_t) - ARRAYS_OF(name))
#define CHECK_SIZE(name)                                                                           \
  _Static_assert(ARRAYS_OF(name) <= MOST_ARRAYS && WORDS_OF(name) <= MOST_WORDS, #name);
INDEX_KERNELS(CHECK_SIZE)
VALUE_KERNELS(CHECK_SIZE)

/* Many devices count a launch's threads in 32 bits. Beyond this, each takes several items. */
#define MOST_THREADS ((int64_t)1 << 30)

struct acc_words acc_words_of(const struct acc_launch *launch) {
#define SHAPE(name) [KERNEL_##name] = {ARRAYS_OF(name), WORDS_OF(name)},
  static const struct { int arrays, words; } shapes[] = {INDEX_KERNELS(SHAPE) VALUE_KERNELS(SHAPE)};
  const enum kernel kernel = launch->kernel == KERNEL_tensor ? KERNEL_multiply : launch->kernel;
  const struct acc_memory *arrays = launch->arguments;
  struct acc_words words = {.arrays = shapes[kernel].arrays};
  for (int i = 0; i < words.arrays; i++) {
    words.handles[i] = arrays[i].handle;
    words.words[i] = arrays[i].handle ? arrays[i].offset : 0;
  }
  copy_bytes(words.words + words.arrays, arrays + words.arrays,
             (shapes[kernel].words - words.arrays) * SIZEOF(int64_t));
  words.threads = min64(words.words[words.arrays], MOST_THREADS);
  return words;
}

void acc_fail(struct acc *acc, const char *format, ...) {
  int none = 0;
  if (!atomic_compare_exchange_strong(&acc->failures, &none, 1)) return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(acc->failure, sizeof acc->failure, format, arguments);
  va_end(arguments);
}
