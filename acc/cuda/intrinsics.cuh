/* The dialect of acc/kernels, and all that the kernels need beyond plain CUDA C++. The simulator in
 * tests/sim has a header of the same name. */
#ifndef SALVO_ACC_CUDA_INTRINSICS_CUH
#define SALVO_ACC_CUDA_INTRINSICS_CUH

#include <stdint.h>

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define DEVICE static INLINE
#define GLOBAL
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MAX atomicMax
#define ATOMIC_OR atomicOr
#define ATOMIC_CAS atomicCAS
#define count_ones __popc
#define as_long __double_as_longlong
#define as_double __longlong_as_double

template <typename Arguments, void (*KERNEL)(Arguments)> const void *kernel_handle() {
  return (const void *)KERNEL;
}

INLINE void *dynamic_shared_memory() {
  extern __shared__ double2 pairs[];
  return pairs;
}

/* Starts a copy from device memory to shared memory. The thread's copies since its last
 * close_copies() are a batch. */
INLINE void start_copy(double2 *to, const double2 *from) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)),
      "l"(__cvta_generic_to_global(from))
      : "memory");
#endif
}

/* Ends a batch, which may be empty, and waits for all but the thread's latest LEFT batches. */
template <int LEFT> INLINE void close_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;\n\tcp.async.wait_group %0;" ::"n"(LEFT) : "memory");
#endif
}

/* c += a b, by a whole warp. With g = lane / 4 and t = lane % 4, a lane holds a(g, t), b(t, g),
 * c(g, 2 t) and c(g, 2 t + 1). */
INLINE void mma_8x8x4(double (&c)[2], double a, double b) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(c[0]), "+d"(c[1])
               : "d"(a), "d"(b));
#endif
}

/* Two of those, one above the other. On sm_90 only the wide instruction runs at the full rate. */
INLINE void mma_16x8x4(double (&upper)[2], double (&lower)[2], double a_upper, double a_lower,
                       double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
               "{%0, %1, %2, %3};"
               : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
               : "d"(a_upper), "d"(a_lower), "d"(b));
#else
  mma_8x8x4(upper, a_upper, b);
  mma_8x8x4(lower, a_lower, b);
#endif
}

#endif
