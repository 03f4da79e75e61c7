#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

template <typename Real, int PARTS> struct Gauges {
#include "kernels/gauges.h"
};

template <typename Real, int PARTS>
__global__ void __launch_bounds__(GAUGE_THREADS) gauge_kernel(const gauge_arguments arguments) {
  using G = Gauges<Real, PARTS>;
  __shared__ typename G::chain chains[GAUGE_THREADS];
  G::run_gauge((int64_t)blockIdx.x * GAUGE_THREADS + threadIdx.x, &chains[threadIdx.x],
               arguments.kind, arguments.count, arguments.gauges, arguments.readings, arguments.x,
               arguments.y);
}

template <typename Real, int PARTS> static const void *handle() {
  return kernel_handle<gauge_arguments, gauge_kernel<Real, PARTS>>();
}

const void *cuda_gauge_kernel(bool is_double, bool is_complex) {
  if (is_double) return is_complex ? handle<double, 2>() : handle<double, 1>();
  return is_complex ? handle<float, 2>() : handle<float, 1>();
}
