/* The dialect of acc/kernels in OpenCL C. The host defines Real and PARTS, and for the program of
 * FAMILY_LARGE also SQUAD_EDGE. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* Otherwise axpys and reductions would round differently from the host's. */
#pragma OPENCL FP_CONTRACT OFF

typedef uchar uint8_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;
#define INT64_MAX LONG_MAX

#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

/* A plain `unroll` acts before inlining has made the count a constant, and the sums end up in
 * memory. */
#define UNROLL _Pragma("clang loop unroll(full)")

/* OpenCL's prefetch() names no cache, and nothing has shown it to help. */
#define prefetch_to_l2(address) (void)(address)

/* A struct acc_memory arrives as two arguments. */
#define MEMORY(name) GLOBAL char *name##_buffer, int64_t name##_offset
#define AT(type, name) ((GLOBAL type *)(name##_buffer + name##_offset))
