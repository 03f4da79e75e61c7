/* Stands in for acc/cuda/intrinsics.cuh, and for what nvcc has built in. */
#ifndef SALVO_TESTS_SIM_INTRINSICS_CUH
#define SALVO_TESTS_SIM_INTRINSICS_CUH

#include "sim/kernel.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE inline
#define UNROLL
#define DEVICE static INLINE __attribute__((always_inline))
#define GLOBAL
#define LOCAL
#define BARRIER __syncthreads
#define __global__
#define __launch_bounds__(...)
#define __shared__ static /* one block runs at a time */
#define __syncthreads sim_barrier
#define threadIdx sim_thread
#define blockIdx sim_block

inline int64_t as_long(double value) {
  int64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline double as_double(int64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename Arguments, void (*KERNEL)(Arguments)> void run_kernel(const void *argument) {
  KERNEL(*(const Arguments *)argument);
}

template <typename Arguments, void (*KERNEL)(Arguments)> const void *kernel_handle() {
  static const sim_kernel kernel = {run_kernel<Arguments, KERNEL>, sizeof(Arguments)};
  return &kernel;
}

/* A read, so that a prefetch out of bounds is caught as well. */
inline void prefetch_to_l2(const void *address) {
  (void)*(const volatile char *)address;
}

inline void mma_8x8x4(double (&c)[2], double a, double b) {
  sim_mma(c, nullptr, a, 0, b);
}

inline void mma_16x8x4(double (&upper)[2], double (&lower)[2], double a_upper, double a_lower,
                       double b) {
  sim_mma(upper, lower, a_upper, a_lower, b);
}

#endif
