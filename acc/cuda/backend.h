/* What the files of the CUDA back end share. */
#ifndef SALVO_ACC_CUDA_BACKEND_H
#define SALVO_ACC_CUDA_BACKEND_H

#include "acc.h"

#include <cuda_runtime_api.h>

struct cuda {
  struct acc acc;
  int number;
  cudaMemPool_t pool;
  struct blas *blas;
  void *context; /* the device's primary one */
  /* From the driver, which is not linked. Its devices are ints, and 0 is success. */
  int (*get_context)(void **context);
  int (*set_context)(void *context);
  int (*release_context)(int device);
  int driver_device;
};

static inline struct cuda *cuda_of(struct acc *acc) {
  return (struct cuda *)acc;
}

static inline void *cuda_address(struct acc_memory memory) {
  return (char *)memory.handle + memory.offset;
}

/* Make our context the thread's, and give it back the one that it had, or none. */
void *cuda_enter(struct acc *acc);
void cuda_leave(struct acc *acc, void *previous);

/* Notes an error as the device's failure. Returns whether there was none. */
bool cuda_check(struct cuda *cuda, cudaError_t error, const char *action);

/* For a refusal that the caller can live with: sets the message, and returns whether all is
 * well. */
bool cuda_try(cudaError_t error);

/* One call of the runtime on our device. */
#define CUDA_CALL(acc, action, call)                                                               \
  do {                                                                                             \
    void *const previous = cuda_enter(acc);                                                        \
    cuda_check(cuda_of(acc), call, action);                                                        \
    cuda_leave(acc, previous);                                                                     \
  } while (0)

/* device.c */
salvo_status cuda_count(int *count);
int cuda_hosts_choice(int count);
salvo_status cuda_describe(int number, struct acc_info *info);
salvo_status cuda_open(int number, struct acc **acc);
void cuda_close(struct acc *acc);

/* launch.c */
void cuda_launch(struct acc *acc, acc_stream *stream, const struct acc_launch *launch);

/* blas.c */
salvo_status cuda_load_blas(struct acc *acc, acc_stream *stream);
void cuda_gemm(struct acc *acc, const struct acc_gemm *gemm);
void cuda_unload_blas(struct cuda *cuda);

#endif
