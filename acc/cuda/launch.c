#include "cuda/backend.h"
#include "cuda/kernels.h"

void cuda_launch(struct acc *acc, acc_stream *stream, const struct acc_launch *launch) {
  struct acc_words words = acc_words_of(launch);
  if (words.threads == 0 || acc_has_failed(acc)) return;
  for (int i = 0; i < words.arrays; i++) words.words[i] += (intptr_t)words.handles[i];
  const bool is_complex = type_is_complex(launch->type);
  struct tensor_kernel kernel = {.threads = BLOCK_THREADS};
  int64_t blocks = ceil_div(words.threads, BLOCK_THREADS);
  if (launch->kernel == KERNEL_tensor) {
    const struct multiply_arguments *m = launch->arguments;
    kernel = cuda_tensor_kernel(is_complex, m->shape.edge, m->shape.group_shift > 1,
                                cells_per_group(m->shape));
    blocks = m->count;
  } else {
    kernel.handle = launch->kernel < FIRST_VALUE_KERNEL
                        ? cuda_index_kernel((int)launch->kernel)
                        : cuda_value_kernel((int)launch->kernel - FIRST_VALUE_KERNEL,
                                            type_is_double(launch->type), is_complex);
  }
  const dim3 grid = {(unsigned)blocks, 1, 1}, block = {(unsigned)kernel.threads, 1, 1};
  void *argument = words.words;
  CUDA_CALL(acc, "launch a kernel",
            cudaLaunchKernel(kernel.handle, grid, block, &argument, (size_t)kernel.shared_bytes,
                             (cudaStream_t)stream));
}
