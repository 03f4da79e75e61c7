/* What the host's C sees of the kernels: handles for cudaLaunchKernel. */
#ifndef SALVO_ACC_CUDA_KERNELS_H
#define SALVO_ACC_CUDA_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WARP = 32, BLOCK_THREADS = 128 };

/* Each takes a kernel's place in its list in arguments.h. */
const void *cuda_index_kernel(int number);
const void *cuda_value_kernel(int number, bool is_double, bool is_complex);

struct tensor_kernel {
  const void *handle;
  int threads;
  int64_t shared_bytes;
};

/* For groups of 4 x 4 tiles or of 2 x 2, with so many cells. */
struct tensor_kernel cuda_tensor_kernel(bool is_complex, int64_t edge, bool is_wide, int64_t cells);

#ifdef __cplusplus
}
#endif

#endif
