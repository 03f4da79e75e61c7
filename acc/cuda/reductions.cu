#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

template <typename Real, int PARTS> struct Reductions {
#include "kernels/reductions.h"
};

template <typename Real, int PARTS>
__global__ void __launch_bounds__(REDUCTION_THREADS)
    reduction_kernel(const reduction_arguments arguments) {
  using G = Reductions<Real, PARTS>;
  __shared__ typename G::chain chains[REDUCTION_THREADS];
  G::run_reduction((int64_t)blockIdx.x * REDUCTION_THREADS + threadIdx.x, &chains[threadIdx.x],
                   arguments.kind, arguments.count, arguments.reductions, arguments.results,
                   arguments.x, arguments.y);
}

template <typename Real, int PARTS> static const void *handle() {
  return kernel_handle<reduction_arguments, reduction_kernel<Real, PARTS>>();
}

const void *cuda_reduction_kernel(bool is_double, bool is_complex) {
  if (is_double) return is_complex ? handle<double, 2>() : handle<double, 1>();
  return is_complex ? handle<float, 2>() : handle<float, 1>();
}
