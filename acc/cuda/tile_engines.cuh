/* Two ways for a warp to add a run of products to the tile of C in its registers. */
#ifndef SALVO_ACC_CUDA_TILE_ENGINES_CUH
#define SALVO_ACC_CUDA_TILE_ENGINES_CUH

#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

/* A lane's share of a tile: of each fragment, row `g` and columns 2 t and 2 t + 1. An element has
 * PARTS reals. */
template <typename Real_, int PARTS_, int ROWS_, int COLS_> struct Sums {
  using Real = Real_;
  static constexpr int PARTS = PARTS_, ROWS = ROWS_, COLS = COLS_; /* the last two in fragments */
  Real at[ROWS][COLS][PARTS][2];
};

/* Where a lane finds the operands of its tile. */
template <typename Real, int PARTS> struct Operands {
  const Real *a, *b;
  uint32_t a_origin; /* the offset that `a` points at */
  bool a_is_global;
  tile work;
  int lane, g, t;

  INLINE const Real *a_block(const product &p) const {
    return a + (int64_t)(p.offset[SIDE_A] - a_origin) * PARTS;
  }

  INLINE const Real *b_block(const product &p) const {
    return b + (int64_t)p.offset[SIDE_B] * PARTS;
  }

  /* Rows and columns count from the tile's corner. What lies outside reads as zero. */
  INLINE void load_a(Real (&to)[PARTS], const product &p, int row, uint32_t k) const {
    load(to, a_block(p), k * work.m + work.row + row, row < work.rows && k < p.k);
  }

  INLINE void load_b(Real (&to)[PARTS], const product &p, uint32_t k, int col) const {
    load(to, b_block(p), k * work.n + work.col + col, col < work.cols && k < p.k);
  }

  static INLINE void load(Real (&to)[PARTS], const Real *block, uint32_t index, bool inside) {
    UNROLL for (int part = 0; part < PARTS; part++) to[part] =
        inside ? block[(uint64_t)index * PARTS + part] : Real(0);
  }

  /* A lane for each line, so one instruction asks for 4 KiB. */
  INLINE void prefetch(const product &p) const {
    constexpr uint32_t LINE = 128 / (PARTS * sizeof(Real));
    const uint32_t index = lane * LINE;
    if (a_is_global && index < p.k * work.m) prefetch_to_l2(a_block(p) + index * PARTS);
    if (index < p.k * work.n) prefetch_to_l2(b_block(p) + index * PARTS);
  }
};

/* The smaller the products, the more of them it takes to cover the latency of device memory. */
template <typename S>
constexpr int AHEAD = S::ROWS *S::COLS == 1   ? 8
                      : S::ROWS *S::COLS <= 4 ? 2
                                              : 1;

template <typename S, typename O>
INLINE void prefetch_start(const O &operands, const product *first, const product *end) {
  for (int i = 1; i < AHEAD<S> && i < end - first; i++) operands.prefetch(first[i]);
}

template <typename S, typename O>
INLINE void prefetch_after(const O &operands, const product *now, const product *end) {
  if (AHEAD<S> < end - now) operands.prefetch(now[AHEAD<S>]);
}

/* Plain multiply-adds, for any type and device. */
template <typename S> struct FmaEngine {
  using Real = typename S::Real;

  static INLINE void add_term(S &sums, int i, int j, int half, const Real (&a)[S::PARTS],
                              const Real (&b)[S::PARTS]) {
    constexpr int IM = S::PARTS - 1;
    Real &re = sums.at[i][j][0][half], &im = sums.at[i][j][IM][half];
    re = fma(a[0], b[0], re);
    if (S::PARTS == 1) return;
    re = fma(-a[IM], b[IM], re);
    im = fma(a[IM], b[0], fma(a[0], b[IM], im));
  }

  template <typename O>
  static INLINE void add_step(S &sums, const O &operands, const product &p, uint32_t k) {
    Real a[S::ROWS][S::PARTS], b[S::PARTS];
    UNROLL for (int i = 0; i < S::ROWS; i++) operands.load_a(a[i], p, FRAGMENT * i + operands.g, k);
    UNROLL for (int col = 0; col < 2 * S::COLS; col++) {
      operands.load_b(b, p, k, FRAGMENT * (col / 2) + 2 * operands.t + col % 2);
      UNROLL for (int i = 0; i < S::ROWS; i++) add_term(sums, i, col / 2, col % 2, a[i], b);
    }
  }

  template <typename O>
  static INLINE void add(S &sums, const O &operands, const product *now, const product *end) {
    prefetch_start<S>(operands, now, end);
    for (; now < end; now++) {
      const product p = *now;
      prefetch_after<S>(operands, now, end);
      for (uint32_t k = 0; k < p.k; k++) add_step(sums, operands, p, k);
    }
  }
};

/* Tensor cores, for double precision. Every branch here is taken by the whole warp. */
template <typename S> struct TensorEngine {
  static constexpr int DEPTH = 4; /* of one mma */
  static constexpr int STEPS = S::ROWS * S::COLS * S::PARTS <= 9 ? 2 : 1;

  struct Fragments {
    double a[STEPS][S::ROWS][S::PARTS], b[STEPS][S::COLS][S::PARTS];
    uint32_t depth; /* what is left of its product's k */
  };

  template <typename O>
  static INLINE Fragments fetch(const O &operands, const product &p, uint32_t first_k) {
    Fragments f;
    f.depth = p.k - first_k;
    UNROLL for (int step = 0; step < STEPS; step++) {
      const uint32_t k = first_k + DEPTH * step + operands.t;
      UNROLL for (int i = 0; i < S::ROWS; i++)
          operands.load_a(f.a[step][i], p, FRAGMENT * i + operands.g, k);
      UNROLL for (int j = 0; j < S::COLS; j++)
          operands.load_b(f.b[step][j], p, k, FRAGMENT * j + operands.g);
    }
    return f;
  }

  /* Adds sign a b, each in one of its parts, to one part of the sums. */
  static INLINE void add_parts(S &sums, const Fragments &f, int step, int to, int a_part,
                               int b_part, bool negate) {
    UNROLL for (int j = 0; j < S::COLS; j++) {
      const double b = negate ? -f.b[step][j][b_part] : f.b[step][j][b_part];
      UNROLL for (int i = 0; i + 1 < S::ROWS; i += 2)
          mma_16x8x4(sums.at[i][j][to], sums.at[i + 1][j][to], f.a[step][i][a_part],
                     f.a[step][i + 1][a_part], b);
      if (S::ROWS % 2) mma_8x8x4(sums.at[S::ROWS - 1][j][to], f.a[step][S::ROWS - 1][a_part], b);
    }
  }

  static INLINE void multiply(S &sums, const Fragments &f) {
    constexpr int RE = 0, IM = S::PARTS - 1;
    UNROLL for (int step = 0; step < STEPS; step++) {
      if (f.depth <= (uint32_t)(DEPTH * step)) break;
      add_parts(sums, f, step, RE, RE, RE, false);
      if (S::PARTS == 1) continue;
      add_parts(sums, f, step, IM, RE, IM, false);
      add_parts(sums, f, step, RE, IM, IM, true);
      add_parts(sums, f, step, IM, IM, RE, false);
    }
  }

  /* The next fragments, also those of the next product, load while these are multiplied. */
  template <typename O>
  static INLINE void add(S &sums, const O &operands, const product *now, const product *end) {
    if (now == end) return;
    product p = *now;
    Fragments next = fetch(operands, p, 0);
    prefetch_start<S>(operands, now, end);
    for (uint32_t k = 0; now < end;) {
      const Fragments ready = next;
      if (k == 0) prefetch_after<S>(operands, now, end);
      k += DEPTH * STEPS;
      if (k >= p.k) {
        k = 0;
        if (++now < end) p = *now;
      }
      if (now < end) next = fetch(operands, p, k);
      multiply(sums, ready);
    }
  }
};

#endif
