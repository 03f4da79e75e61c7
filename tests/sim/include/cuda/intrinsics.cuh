/* Stands in for acc/cuda/intrinsics.cuh, and for what nvcc has built in. */
#ifndef SALVO_TESTS_SIM_INTRINSICS_CUH
#define SALVO_TESTS_SIM_INTRINSICS_CUH

#include "base/dialect.h"
#include "sim/kernel.h"

#define INLINE inline
#define UNROLL
#undef DEVICE
#define DEVICE static INLINE __attribute__((always_inline))
#define count_ones __builtin_popcount
#define __global__
#define __launch_bounds__(...)
#define __syncthreads sim_barrier
#define threadIdx sim_thread
#define blockIdx sim_block
#define gridDim sim_grid
#define dynamic_shared_memory sim_shared_memory
#define __syncwarp() sim_ballot(~0U, 0)
#define __ballot_sync sim_ballot
#define __shfl_sync(mask, value, lane) (decltype(+(value)))sim_shuffle(mask, value, lane)

/* A thread is interrupted only where it calls the scheduler, so these need no more. */
template <typename T> T ATOMIC_ADD(T *address, T value) {
  const T old = *address;
  *address = (T)((uint32_t)old + (uint32_t)value);
  return old;
}

template <typename T> T ATOMIC_CAS(T *address, T expected, T value) {
  const T old = *address;
  if (old == expected) *address = value;
  return old;
}

template <typename T> T ATOMIC_MAX(T *address, T value) {
  return ATOMIC_CAS(address, *address, value > *address ? value : *address);
}

template <typename T> T ATOMIC_OR(T *address, T value) {
  return ATOMIC_CAS(address, *address, *address | value);
}

struct double2 {
  double x, y;
};

template <typename Arguments, void (*KERNEL)(Arguments)> void run_kernel(const void *argument) {
  KERNEL(*(const Arguments *)argument);
}

template <typename Arguments, void (*KERNEL)(Arguments)> const void *kernel_handle() {
  static const sim_kernel kernel = {run_kernel<Arguments, KERNEL>, sizeof(Arguments)};
  return &kernel;
}

inline void start_copy(double2 *to, const double2 *from) {
  sim_start_copy(to, from);
}

template <int LEFT> void close_copies() {
  sim_close_copies(LEFT);
}

inline void mma_8x8x4(double (&c)[2], double a, double b) {
  sim_mma(c, nullptr, a, 0, b);
}

inline void mma_16x8x4(double (&upper)[2], double (&lower)[2], double a_upper, double a_lower,
                       double b) {
  sim_mma(upper, lower, a_upper, a_lower, b);
}

#endif
