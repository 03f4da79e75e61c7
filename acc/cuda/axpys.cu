#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

template <typename Real, int PARTS> struct Axpys {
#include "kernels/axpys.h"
};

template <typename Real, int PARTS>
__global__ void __launch_bounds__(AXPY_THREADS) axpy_kernel(const axpy_arguments arguments) {
  const uint32_t team = (uint32_t)arguments.team;
  const int64_t number = (int64_t)blockIdx.x * (AXPY_THREADS / team) + threadIdx.x / team;
  if (number >= arguments.count) return;
  Axpys<Real, PARTS>::run_axpy(arguments.axpys[number], threadIdx.x % team, team, arguments.to,
                               arguments.from, arguments.scale[0], arguments.scale[1]);
}

template <typename Real, int PARTS> static const void *handle() {
  return kernel_handle<axpy_arguments, axpy_kernel<Real, PARTS>>();
}

const void *cuda_axpy_kernel(bool is_double, bool is_complex) {
  if (is_double) return is_complex ? handle<double, 2>() : handle<double, 1>();
  return is_complex ? handle<float, 2>() : handle<float, 1>();
}
