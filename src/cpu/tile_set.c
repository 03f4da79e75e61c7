/* Builds one tile_set. The build compiles this file once for each instruction set, defining
 *   TILE_SET       the set's name,
 *   WIDEST_VECTOR  its vectors' bytes: 16, 32 or 64,
 *   REGISTERS      how many of them it has: 16 or 32.
 * It uses no intrinsics, so any CPU can run any width when the set's compiler flags are left out.
 */
#include "cpu/tile.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##_##b

/* The address need not be valid, so it is not formed as a pointer into the panel. */
static ALWAYS_INLINE void prefetch(const char *base, int64_t distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)distance));
}

/* Swapping each (re, im) pair and negating the first of it multiplies by i. */
typedef int32_t integer_like_float;
typedef int64_t integer_like_double;
#define PAIRS_2 1, 0
#define PAIRS_4 PAIRS_2, 3, 2
#define PAIRS_8 PAIRS_4, 5, 4, 7, 6
#define PAIRS_16 PAIRS_8, 9, 8, 11, 10, 13, 12, 15, 14
#define SIGNS_2 -1, 1
#define SIGNS_4 SIGNS_2, SIGNS_2
#define SIGNS_8 SIGNS_4, SIGNS_4
#define SIGNS_16 SIGNS_8, SIGNS_8
#define ALTERNATING_SIGNS(lanes) JOIN(SIGNS, lanes)
#ifdef __clang__
#define SWAP_PAIRS(v, lanes) __builtin_shufflevector(v, v, JOIN(PAIRS, lanes))
#else
#define SWAP_PAIRS(v, lanes) __builtin_shuffle(v, (NAME(lane_numbers)){JOIN(PAIRS, lanes)})
#endif

/* The shapes, as X(parts, vectors, columns): those whose sums, one column of A and one element of B
 * fit the registers. */
// clang-format off
#define COLUMNS_4(X, p, v) X(p, v, 1) X(p, v, 2) X(p, v, 3) X(p, v, 4)
#define COLUMNS_6(X, p, v) COLUMNS_4(X, p, v) X(p, v, 5) X(p, v, 6)
#define COLUMNS_8(X, p, v) COLUMNS_6(X, p, v) X(p, v, 7) X(p, v, 8)
#if REGISTERS == 32
#define MOST_COLUMNS {8, 8, 8}
#define NARROWER_SHAPES(X, p) COLUMNS_8(X, p, 1) COLUMNS_8(X, p, 2)
#define WIDEST_SHAPES(X, p) NARROWER_SHAPES(X, p) COLUMNS_8(X, p, 3)
#else
#define MOST_COLUMNS {8, 6, 4}
#define NARROWER_SHAPES(X, p) COLUMNS_8(X, p, 1) COLUMNS_6(X, p, 2)
#define WIDEST_SHAPES(X, p) NARROWER_SHAPES(X, p) COLUMNS_4(X, p, 3)
#endif
// clang-format on

#define KERNEL_NAME(parts, vectors, columns) NAME(tile_##parts##_##vectors##x##columns)
#define DEFINE_KERNEL(parts, vectors, columns)                                                     \
  static void KERNEL_NAME(parts, vectors, columns)(const struct tile_job *job) {                   \
    NAME(tile)(job, parts, vectors, columns);                                                      \
  }
#define LIST_KERNEL(parts, vectors, columns)                                                       \
  [(vectors)-1][(columns)-1] = KERNEL_NAME(parts, vectors, columns),

#define REAL float
#define VECTOR_BYTES 8
#define LANES 2
#include "cpu/tile_template.h"
#define VECTOR_BYTES 16
#define LANES 4
#include "cpu/tile_template.h"
#if WIDEST_VECTOR >= 32
#define VECTOR_BYTES 32
#define LANES 8
#include "cpu/tile_template.h"
#endif
#if WIDEST_VECTOR >= 64
#define VECTOR_BYTES 64
#define LANES 16
#include "cpu/tile_template.h"
#endif
#undef REAL

#define REAL double
#define VECTOR_BYTES 16
#define LANES 2
#include "cpu/tile_template.h"
#if WIDEST_VECTOR >= 32
#define VECTOR_BYTES 32
#define LANES 4
#include "cpu/tile_template.h"
#endif
#if WIDEST_VECTOR >= 64
#define VECTOR_BYTES 64
#define LANES 8
#include "cpu/tile_template.h"
#endif
#undef REAL

#if WIDEST_VECTOR == 16
#define WIDTHS 2
#define FROM_16_BYTES(kind) &kind##_16
#elif WIDEST_VECTOR == 32
#define WIDTHS 3
#define FROM_16_BYTES(kind) &kind##_16, &kind##_32
#else
#define WIDTHS 4
#define FROM_16_BYTES(kind) &kind##_16, &kind##_32, &kind##_64
#endif

const struct tile_set TILE_SET = {
    .widths = WIDTHS,
    .columns = MOST_COLUMNS,
    .shapes = {{{&real_float_8, FROM_16_BYTES(real_float)},
                {&complex_float_8, FROM_16_BYTES(complex_float)}},
               {{0, FROM_16_BYTES(real_double)}, {0, FROM_16_BYTES(complex_double)}}},
    .dot = {dot_float, dot_double}};
