/* All kernels for one precision and vector width. tile_set.c includes this file with REAL,
 * VECTOR_BYTES and LANES defined. Inlining a kernel with constant arguments makes each shape. */
#define NAME(x) JOIN(JOIN(x, REAL), VECTOR_BYTES)
#define VECTOR NAME(vector)

/* Vector v of the column that starts at `base`. */
#define COLUMN_OF(base, v) (*(VECTOR *)((base) + ((v) == vectors - 1 ? last : (v)*VECTOR_BYTES)))

#if LANES == 1
typedef REAL VECTOR;

/* Never called: a complex column has two lanes at least. */
static ALWAYS_INLINE VECTOR NAME(times_i)(VECTOR pairs) {
  return pairs;
}

#define EACH_TILE(X, parts)
#define EACH_SWEEP(X) UP_TO_13(X, 1, 1)
#else
typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

static ALWAYS_INLINE VECTOR NAME(times_i)(VECTOR pairs) {
  const VECTOR signs = {JOIN(SIGNS, LANES)};
#ifdef __clang__
  return signs * __builtin_shufflevector(pairs, pairs, JOIN(SWAPPED, LANES));
#else
  typedef JOIN(integer_like, REAL) lane_numbers __attribute__((vector_size(VECTOR_BYTES)));
  return signs * __builtin_shuffle(pairs, (lane_numbers){JOIN(SWAPPED, LANES)});
#endif
}

#include "cpu/tile_template.h"

#if VECTOR_BYTES == WIDEST_VECTOR
#define EACH_TILE WIDEST_TILES
#else
#define EACH_TILE NARROWER_TILES
#endif
#define EACH_SWEEP SWEEPS
#endif

#include "cpu/sweep_template.h"

EACH_TILE(DEFINE_TILE, 1)
EACH_TILE(DEFINE_TILE, 2)
EACH_SWEEP(DEFINE_SWEEP)
static const struct tile_shapes NAME(shapes) = {EACH_TILE(LIST_TILE, 1) EACH_TILE(LIST_TILE, 2)
                                                    EACH_SWEEP(LIST_SWEEP)};

#undef EACH_SWEEP
#undef EACH_TILE
#undef COLUMN_OF
#undef VECTOR
#undef NAME
#undef VECTOR_BYTES
#undef LANES
