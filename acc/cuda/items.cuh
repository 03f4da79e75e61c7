/* The shared source that needs no type, and the kernel that runs a function over its items. */
#ifndef SALVO_ACC_CUDA_ITEMS_CUH
#define SALVO_ACC_CUDA_ITEMS_CUH

#include "cuda/intrinsics.cuh"

#define ARRAY(type) type *
#include "arguments.h"
#include "cuda/kernels.h"

namespace {
// clang-format off
#include "kernels/search.h"
#include "kernels/sets.h"
#include "kernels/patterns.h"
// clang-format on

template <typename Arguments, void (*ITEM)(const Arguments *, int64_t)>
__global__ void __launch_bounds__(BLOCK_THREADS, 1) each_item(const Arguments arguments) {
  for (int64_t item = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x; item < arguments.count;
       item += (int64_t)gridDim.x * BLOCK_THREADS)
    ITEM(&arguments, item);
}

template <typename Arguments, void (*ITEM)(const Arguments *, int64_t)> const void *item_handle() {
  return kernel_handle<Arguments, each_item<Arguments, ITEM>>();
}
} // namespace

#endif
