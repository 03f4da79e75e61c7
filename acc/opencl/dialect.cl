/* The dialect of acc/kernels in OpenCL C. The host defines Real, PARTS, and KERNELS as one of the
 * two lists in arguments.h. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* Otherwise axpys and reductions would round differently from the host's. */
#pragma OPENCL FP_CONTRACT OFF

typedef uchar uint8_t;
typedef short int16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define UINT64_C(number) number##UL

#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define ARRAY(type) GLOBAL type *
#define ATOMIC_ADD atomic_add
#define ATOMIC_MAX atomic_max
#define ATOMIC_OR atomic_or
#define ATOMIC_CAS atomic_cmpxchg
#define count_ones(bits) ((int)popcount((uint)(bits)))

/* A plain `unroll` acts before inlining has made the count a constant, and the sums end up in
 * memory. */
#define UNROLL _Pragma("clang loop unroll(full)")
