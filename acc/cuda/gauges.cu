/* Gauges, with the very arithmetic of src/base/gauge.c: a thread for each chain. */
#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

constexpr int64_t MANTISSA_BITS = 52, EXPONENT_BIAS = 1023;

/* Orders like |value|, with NaNs above infinity. */
INLINE int64_t magnitude_bits(double value) {
  return __double_as_longlong(value) & INT64_MAX;
}

INLINE double normaliser(int64_t magnitude) {
  const int64_t biased = 2 * EXPONENT_BIAS - (magnitude >> MANTISSA_BITS);
  return __longlong_as_double((biased > 1 ? biased : 1) << MANTISSA_BITS);
}

/* Both are called by all threads of the block, and give each the result of its own gauge. */
INLINE int64_t largest_of_chains(int64_t mine) {
  __shared__ int64_t chains[GAUGE_THREADS];
  chains[threadIdx.x] = mine;
  __syncthreads();
  const int64_t *first = chains + (threadIdx.x - threadIdx.x % GAUGE_CHAINS);
  for (int chain = 0; chain < GAUGE_CHAINS; chain++)
    mine = first[chain] > mine ? first[chain] : mine;
  return mine;
}

INLINE reading sum_of_chains(reading mine) {
  __shared__ reading chains[GAUGE_THREADS];
  chains[threadIdx.x] = mine;
  __syncthreads();
  const reading *first = chains + (threadIdx.x - threadIdx.x % GAUGE_CHAINS);
  reading total = {0, 0};
  for (int chain = 0; chain < GAUGE_CHAINS; chain++)
    total = {total.first + first[chain].first, total.second + first[chain].second};
  return total;
}

template <typename Real> INLINE reading norm(const Real *x, int reals, int chain) {
  int64_t largest = 0;
  for (int i = chain; i < reals; i += GAUGE_CHAINS)
    largest = magnitude_bits(x[i]) > largest ? magnitude_bits(x[i]) : largest;
  largest = largest_of_chains(largest);
  const double scale = normaliser(largest);
  double squares = 0;
  for (int i = chain; i < reals; i += GAUGE_CHAINS) squares += (scale * x[i]) * (scale * x[i]);
  return {__longlong_as_double(largest), sum_of_chains({0, squares}).second};
}

template <int PARTS, typename Real>
INLINE reading sum(const Real *x, const Real *y, const gauge &work, int chain) {
  reading total = {0, 0};
  for (int i = chain; i < work.count; i += GAUGE_CHAINS) {
    const int64_t re = (int64_t)i * work.stride * PARTS, im = re + PARTS - 1;
    const double x_re = x[re], x_im = x[im];
    if (!y)
      total = {total.first + x_re, PARTS == 1 ? 0 : total.second + x_im};
    else if (PARTS == 1)
      total.first += x_re * y[re];
    else
      total = {total.first + (x_re * y[re] + x_im * y[im]),
               total.second + (x_re * y[im] - x_im * y[re])};
  }
  return sum_of_chains(total);
}

template <typename Real, int PARTS>
__global__ void __launch_bounds__(GAUGE_THREADS) gauge_kernel(const gauge_arguments arguments) {
  const int64_t number = ((int64_t)blockIdx.x * GAUGE_THREADS + threadIdx.x) / GAUGE_CHAINS;
  const int chain = threadIdx.x % GAUGE_CHAINS;
  const gauge work = number < arguments.count ? arguments.gauges[number] : gauge{0, 0, 0, 0};
  const Real *x = (const Real *)(arguments.x + work.x);
  const Real *y = arguments.kind == GAUGE_DOT ? (const Real *)(arguments.y + work.y) : nullptr;
  const reading result = arguments.kind == GAUGE_NORM ? norm(x, work.count * PARTS, chain)
                                                      : sum<PARTS>(x, y, work, chain);
  if (chain == 0 && number < arguments.count) arguments.readings[number] = result;
}

template <typename Real, int PARTS> static const void *handle() {
  return kernel_handle<gauge_arguments, gauge_kernel<Real, PARTS>>();
}

const void *cuda_gauge_kernel(bool is_double, bool is_complex) {
  if (is_double) return is_complex ? handle<double, 2>() : handle<double, 1>();
  return is_complex ? handle<float, 2>() : handle<float, 1>();
}
