/* Builds one tile_set. The build compiles this file once for each instruction set, defining
 *   TILE_SET       the set's name,
 *   WIDEST_VECTOR  its vectors' bytes: 16, 32 or 64,
 *   REGISTERS      how many of them it has: 16 or 32.
 * Any CPU can run any width when the set's compiler flags are left out.
 */
#include "cpu/prefetcher.h"
#include "cpu/tile.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##_##b

/* For addresses that may lie outside any array. */
static ALWAYS_INLINE uintptr_t moved(const void *base, int64_t distance) {
  return (uintptr_t)base + (uintptr_t)distance;
}

static ALWAYS_INLINE const void *address(uintptr_t base, int64_t distance) {
  return (const void *)(base + (uintptr_t)distance); // NOLINT(performance-no-int-to-ptr)
}

#define REALS_AT(base, distance) ((const REAL *)address(base, distance))

static ALWAYS_INLINE void prefetch(uintptr_t base, int64_t distance) {
  prefetch_into_l2(base + (uintptr_t)distance);
}

/* Hides how an integer came about. The compiler would otherwise give each address in a loop its own
 * increment, and a core that another thread shares has no slots for those. */
#define OPAQUE(integer) __asm__("" : "+r"(integer))

/* Makes the compiler read memory again, instead of holding on to it in registers that the innermost
 * loop needs. */
#define IN_MEMORY(pointer) __asm__ volatile("" : : "X"(pointer) : "memory")

/* What a tile's products have in common while k stays the same. */
struct tile_run {
  const struct product *end;
  int64_t later_field; /* from a product to the offset that it prefetches */
  uint32_t k;
  int64_t start;
  uintptr_t apart, b_end, later_end; /* for offsets of 0 */
};

static ALWAYS_INLINE void start_run(struct tile_run *run, const struct tile_job *job, uint32_t k,
                                    int64_t prefetch_stride) {
  const int64_t length = k * job->broadcast_step;
  const int64_t apart = job->column_step ? job->column_step : length;
  run->k = k;
  run->start = -length;
  run->apart = (uintptr_t)apart;
  run->b_end = moved(job->broadcast, job->first_column * apart + length);
  run->later_end =
      moved(job->prefetch.panel, (job->prefetch.stretch + 1) * prefetch_stride * length);
}

#define FMA_float "vfmadd231ps"
#define FMA_double "vfmadd231pd"
/* aarch64 can take a factor from one lane, so no arithmetic pipe has to spread it. */
#define FMLA_float "fmla %0.4s, %1.4s, %2.s[0]"
#define FMLA_double "fmla %0.2d, %1.2d, %2.d[0]"

/* Swapping each (re, im) pair and negating the first of it multiplies by i. */
typedef int32_t integer_like_float;
typedef int64_t integer_like_double;
#define SWAPPED_2 1, 0
#define SWAPPED_4 SWAPPED_2, 3, 2
#define SWAPPED_8 SWAPPED_4, 5, 4, 7, 6
#define SWAPPED_16 SWAPPED_8, 9, 8, 11, 10, 13, 12, 15, 14
#define SIGNS_2 -(REAL)0, 0
#define SIGNS_4 SIGNS_2, SIGNS_2
#define SIGNS_8 SIGNS_4, SIGNS_4
#define SIGNS_16 SIGNS_8, SIGNS_8

/* A vector that is read across the middle of this has all bits set in its last lanes. */
enum { MOST_VECTOR_WORDS = 8 };
static const int64_t lane_masks[2 * MOST_VECTOR_WORDS] = {0,  0,  0,  0,  0,  0,  0,  0,
                                                          -1, -1, -1, -1, -1, -1, -1, -1};

/* The shapes that fit the registers, as X(reals in an element or precision, vectors, columns or
 * depth). */
// clang-format off
#define UP_TO_3(X, p, v) X(p, v, 1) X(p, v, 2) X(p, v, 3)
#define UP_TO_4(X, p, v) UP_TO_3(X, p, v) X(p, v, 4)
#define UP_TO_5(X, p, v) UP_TO_4(X, p, v) X(p, v, 5)
#define UP_TO_6(X, p, v) UP_TO_5(X, p, v) X(p, v, 6)
#define UP_TO_8(X, p, v) UP_TO_6(X, p, v) X(p, v, 7) X(p, v, 8)
#define UP_TO_13(X, p, v) UP_TO_8(X, p, v) X(p, v, 9) X(p, v, 10) X(p, v, 11) X(p, v, 12) X(p, v, 13)
#define UP_TO_14(X, p, v) UP_TO_13(X, p, v) X(p, v, 14)
#if REGISTERS == 32
#define MOST_PACKED_COLUMNS {14, 14, 8, 6}
#define PACKED_TILES(X, p) UP_TO_14(X, p, 1) UP_TO_14(X, p, 2) UP_TO_8(X, p, 3) UP_TO_6(X, p, 4)
#define MOST_COLUMNS {8, 8, 8, 6}
#define MOST_DEPTHS {13, 13}
#define NARROWER_TILES(X, p) UP_TO_8(X, p, 1) UP_TO_8(X, p, 2)
#define WIDEST_TILES(X, p) NARROWER_TILES(X, p) UP_TO_8(X, p, 3)
#define TALLEST_TILES(X) UP_TO_6(X, 1, 4)
#define SWEEPS(X) UP_TO_13(X, 1, 1) UP_TO_13(X, 1, 2)
#define DOT_EDGE 5
#define DOTS(X) UP_TO_5(X, 1, 1) UP_TO_5(X, 1, 2) UP_TO_5(X, 1, 3) UP_TO_5(X, 1, 4) UP_TO_5(X, 1, 5)
#else
#define MOST_PACKED_COLUMNS {8, 6, 4, 0}
#define PACKED_TILES(X, p) UP_TO_8(X, p, 1) UP_TO_6(X, p, 2) UP_TO_4(X, p, 3)
#define MOST_COLUMNS {8, 6, 4, 3}
#define MOST_DEPTHS {13, 6}
#define NARROWER_TILES(X, p) UP_TO_8(X, p, 1) UP_TO_6(X, p, 2)
#define WIDEST_TILES(X, p) NARROWER_TILES(X, p) UP_TO_4(X, p, 3)
#define TALLEST_TILES(X) UP_TO_3(X, 1, 4)
#define SWEEPS(X) UP_TO_13(X, 1, 1) UP_TO_6(X, 1, 2)
#define DOT_EDGE 3
#define DOTS(X) UP_TO_3(X, 1, 1) UP_TO_3(X, 1, 2) UP_TO_3(X, 1, 3)
#endif

#define DEFINE_TILE(p, v, n) \
  static void NAME(tile_##p##_##v##x##n)(const struct tile_job *job) { NAME(tile)(job, p, v, n); }
#define DEFINE_SWEEP(p, v, k) \
  static const struct panel_block *NAME(sweep_##v##x##k)(const struct sweep_job *job) { \
    return NAME(sweep)(job, v, k); \
  }
#define DEFINE_PACKED(p, v, n) \
  static const struct product *packed_##p##_##v##x##n(const struct packed_job *job) { \
    return packed_tile(job, p, v, n); \
  }
#define DEFINE_DOTS(p, m, n) \
  static void NAME(dots_##m##x##n)(const struct dots_job *job) { NAME(dots)(job, m, n); }
#define LIST_DOTS(p, m, n) [(m) - 1][(n) - 1] = NAME(dots_##m##x##n),
#define LIST_PACKED(p, v, n) [p][(v) - 1][(n) - 1] = packed_##p##_##v##x##n,
#define LIST_TILE(p, v, n) .tile[(p) - 1][(v) - 1][(n) - 1] = NAME(tile_##p##_##v##x##n),
#define LIST_SWEEP(p, v, k) .sweep[(v) - 1][(k) - 1] = NAME(sweep_##v##x##k),
// clang-format on

#define REAL float
#define VECTOR_BYTES 4
#define LANES 1
#include "cpu/width_template.h"
#define VECTOR_BYTES 8
#define LANES 2
#include "cpu/width_template.h"
#define VECTOR_BYTES 16
#define LANES 4
#include "cpu/width_template.h"
#if WIDEST_VECTOR >= 32
#define VECTOR_BYTES 32
#define LANES 8
#include "cpu/width_template.h"
#endif
#if WIDEST_VECTOR >= 64
#define VECTOR_BYTES 64
#define LANES 16
#include "cpu/width_template.h"
#endif
#undef REAL

#define REAL double
#define VECTOR_BYTES 8
#define LANES 1
#include "cpu/width_template.h"
#define VECTOR_BYTES 16
#define LANES 2
#include "cpu/width_template.h"
#if WIDEST_VECTOR >= 32
#define VECTOR_BYTES 32
#define LANES 4
#include "cpu/width_template.h"
#endif
#if WIDEST_VECTOR >= 64
#define VECTOR_BYTES 64
#define LANES 8
#include "cpu/width_template.h"
#endif
#undef REAL

#include "cpu/packed_template.h"
PACKED_TILES(DEFINE_PACKED, IN_DOUBLE)
PACKED_TILES(DEFINE_PACKED, IN_SINGLE)

#if WIDEST_VECTOR == 16
#define WIDTHS 3
#define FROM_8_BYTES(shapes) &shapes##_8, &shapes##_16
#elif WIDEST_VECTOR == 32
#define WIDTHS 4
#define FROM_8_BYTES(shapes) &shapes##_8, &shapes##_16, &shapes##_32
#else
#define WIDTHS 5
#define FROM_8_BYTES(shapes) &shapes##_8, &shapes##_16, &shapes##_32, &shapes##_64
#endif

const struct tile_set TILE_SET = {
    .widths = WIDTHS,
    .columns = MOST_COLUMNS,
    .depths = MOST_DEPTHS,
    .shapes = {{&shapes_float_4, FROM_8_BYTES(shapes_float)}, {NULL, FROM_8_BYTES(shapes_double)}},
    .dot = {dot_float, dot_double},
    .dot_edge = DOT_EDGE,
    .dots = {dots_float, dots_double},
    .lane_shift = WIDTHS - 2,
    .packed_columns = MOST_PACKED_COLUMNS,
    .packed = {PACKED_TILES(LIST_PACKED, IN_DOUBLE) PACKED_TILES(LIST_PACKED, IN_SINGLE)}};
