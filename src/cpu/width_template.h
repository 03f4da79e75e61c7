/* All kernels for one precision and vector width. tile_set.c includes this file with REAL,
 * VECTOR_BYTES and LANES defined. Inlining a kernel with constant arguments makes each shape. */
#define NAME(x) JOIN(JOIN(x, REAL), VECTOR_BYTES)
#define VECTOR NAME(vector)
#define HALF NAME(half)

/* Vector v of the column that starts at `base`. */
#define COLUMN_OF(base, v) (*(VECTOR *)((base) + ((v) == vectors - 1 ? last : (v)*VECTOR_BYTES)))

#if LANES == 1
typedef REAL VECTOR;

/* Never called: a complex column has two lanes at least. */
static ALWAYS_INLINE VECTOR NAME(times_i)(VECTOR pairs) {
  return pairs;
}

#define EACH_TILE(X) UP_TO_8(X, 1, 1)
#define EACH_SWEEP(X) UP_TO_13(X, 1, 1)
#else
typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

static ALWAYS_INLINE VECTOR NAME(times_i)(VECTOR pairs) {
  typedef JOIN(integer_like, REAL) integers __attribute__((vector_size(VECTOR_BYTES)));
  const VECTOR signs = {JOIN(SIGNS, LANES)};
#ifdef __clang__
  const VECTOR swapped = __builtin_shufflevector(pairs, pairs, JOIN(SWAPPED, LANES));
#else
  const VECTOR swapped = __builtin_shuffle(pairs, (integers){JOIN(SWAPPED, LANES)});
#endif
  return (VECTOR)((integers)swapped ^ (integers)signs);
}

#if VECTOR_BYTES == WIDEST_VECTOR
#define EACH_TILE(X) WIDEST_TILES(X, 1) WIDEST_TILES(X, 2) TALLEST_TILES(X)
#else
#define EACH_TILE(X) NARROWER_TILES(X, 1) NARROWER_TILES(X, 2)
#endif
#define EACH_SWEEP SWEEPS
#endif

#if LANES >= 4
typedef REAL HALF __attribute__((vector_size(VECTOR_BYTES / 2), aligned(sizeof(REAL)), may_alias));
#else
typedef REAL HALF;
#endif

static ALWAYS_INLINE HALF NAME(half_of)(VECTOR whole, int which) {
  const union {
    VECTOR whole;
    HALF halves[2];
  } both = {whole};
  return both.halves[which];
}

#define SPREAD(real) ((real) - (VECTOR){0})

/* Left to choose the order and the form of each instruction, GCC copies the sums between registers
 * with every k. In AVX2's tiles, which use every register, it spills one and halves their speed.
 * ADD_PRODUCT needs a y whose lanes are all equal, and ADD_LANEWISE takes any. */
#if VECTOR_BYTES >= 16 && defined(__FMA__) && (REGISTERS == 16 || defined(__AVX512VL__))
#define ADD_PRODUCT(sum, x, y)                                                                     \
  __asm__ volatile(JOIN(FMA, REAL) " %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y))
#define ADD_LANEWISE ADD_PRODUCT
#define STILL_NEEDED(x) __asm__ volatile("" : : "v"(x))
#elif VECTOR_BYTES == 16 && defined(__aarch64__)
#define ADD_PRODUCT(sum, x, y) __asm__ volatile(JOIN(FMLA, REAL) : "+w"(sum) : "w"(x), "w"((y)[0]))
#define ADD_LANEWISE(sum, x, y) ((sum) += (x) * (y))
#define STILL_NEEDED(x) ((void)0)
#else
#define ADD_PRODUCT(sum, x, y) ((sum) += (x) * (y))
#define ADD_LANEWISE ADD_PRODUCT
#define STILL_NEEDED(x) ((void)0)
#endif

#include "cpu/sweep_template.h"
#include "cpu/tile_template.h"
#if VECTOR_BYTES == WIDEST_VECTOR
#include "cpu/dots_template.h"
#endif

EACH_TILE(DEFINE_TILE)
EACH_SWEEP(DEFINE_SWEEP)
static const struct tile_shapes NAME(shapes) = {EACH_TILE(LIST_TILE) EACH_SWEEP(LIST_SWEEP)};

#undef ADD_PRODUCT
#undef ADD_LANEWISE
#undef STILL_NEEDED
#undef SPREAD
#undef EACH_SWEEP
#undef EACH_TILE
#undef COLUMN_OF
#undef HALF
#undef VECTOR
#undef NAME
#undef VECTOR_BYTES
#undef LANES
