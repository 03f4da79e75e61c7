/* The kernel for stacks. A warp owns a tile of C: it reads it once, adds all its products in order,
 * and writes it once. Sizes are run-time values; only the numbers of fragments are compiled in. */
#ifndef SALVO_ACC_CUDA_TILE_KERNEL_CUH
#define SALVO_ACC_CUDA_TILE_KERNEL_CUH

#include "cuda/tile_families.cuh"

/* The group slides a window of shared memory along its row of A, from the lowest block that any of
 * its warps needs next. So A is read once for all of them, in whole lines. */
template <typename Family, typename S, typename O>
INLINE void add_through_window(S &sums, O operands, const product *now, const product *end) {
  using Real = typename S::Real;
  constexpr int64_t CAPACITY = WINDOW_BYTES / (S::PARTS * sizeof(Real)), NONE = INT64_MAX;
  __shared__ Real window[CAPACITY * S::PARTS];
  __shared__ int64_t starts[TILE_GROUP], ends[TILE_GROUP];
  const int warp = threadIdx.x / WARP;
  const Real *a = operands.a;
  const auto end_of = [&](const product &p) {
    return p.offset[SIDE_A] + (int64_t)p.k * operands.work.m;
  };
  operands.a = window;
  operands.a_is_global = false;
  if (operands.lane == 0) ends[warp] = end_of(end[-1]);
  for (;;) {
    if (operands.lane == 0) starts[warp] = now < end ? now->offset[SIDE_A] : NONE;
    __syncthreads();
    int64_t start = NONE, stop = 0;
    UNROLL for (int other = 0; other < TILE_GROUP; other++) {
      start = starts[other] < start ? starts[other] : start;
      stop = ends[other] > stop ? ends[other] : stop;
    }
    if (start == NONE) return;
    if (stop > start + CAPACITY) stop = start + CAPACITY;
    for (int i = threadIdx.x; i < (int)(stop - start) * S::PARTS; i += TILE_THREADS)
      window[i] = a[start * S::PARTS + i];
    __syncthreads();
    const product *first = now;
    while (now < end && end_of(*now) <= stop) now++;
    operands.a_origin = (uint32_t)start;
    Family::add(sums, operands, first, now);
  }
}

/* Without the 1 in its bounds, ptxas spills a few registers to fit one more block on a
 * processor. */
template <typename Family, typename S, bool WINDOWED>
__global__ void __launch_bounds__(TILE_THREADS, 1) tile_kernel(const tile_arguments arguments) {
  using Real = typename S::Real;
  const int64_t number = (int64_t)blockIdx.x * TILE_GROUP + threadIdx.x / WARP;
  if (number >= arguments.count) return;
  const auto operands =
      S::T::operands_of(arguments.tiles[number], threadIdx.x % WARP, arguments.a, arguments.b);
  const product *first = arguments.products + operands.work.first;
  S sums;
  S::T::transfer_c(false, sums.fragments, S::ROWS, S::COLS, &operands, (Real *)arguments.c);
  if constexpr (WINDOWED)
    add_through_window<Family>(sums, operands, first, first + operands.work.count);
  else
    Family::add(sums, operands, first, first + operands.work.count);
  S::T::transfer_c(true, sums.fragments, S::ROWS, S::COLS, &operands, (Real *)arguments.c);
}

/* Compiles every size of tile, and finds one. */
template <template <typename> class Family, typename Real, int PARTS, bool WINDOWED, int SIZE = 0>
const void *find_tile_kernel(const tile_variant &variant) {
  constexpr int MOST_COLS = (PARTS == 1 ? REAL_TILE_COLS : COMPLEX_TILE_COLS) / FRAGMENT;
  if constexpr (SIZE == MOST_ROW_FRAGMENTS * MOST_COLS) {
    return nullptr;
  } else {
    using S = Sums<Real, PARTS, 1 + SIZE % MOST_ROW_FRAGMENTS, 1 + SIZE / MOST_ROW_FRAGMENTS>;
    if (variant.row_fragments == S::ROWS && variant.col_fragments == S::COLS)
      return kernel_handle<tile_arguments, tile_kernel<Family<S>, S, WINDOWED>>();
    return find_tile_kernel<Family, Real, PARTS, WINDOWED, SIZE + 1>(variant);
  }
}

/* In double precision the FMA kernel is the fallback, and does without a window. */
template <typename Real, int PARTS> const void *tile_kernel_for(const tile_variant &variant) {
  if constexpr (sizeof(Real) == sizeof(double)) {
    if (variant.tensor)
      return variant.windowed ? find_tile_kernel<TensorFamily, Real, PARTS, true>(variant)
                              : find_tile_kernel<TensorFamily, Real, PARTS, false>(variant);
  } else if (variant.windowed) {
    return find_tile_kernel<FmaFamily, Real, PARTS, true>(variant);
  }
  return find_tile_kernel<FmaFamily, Real, PARTS, false>(variant);
}

#endif
