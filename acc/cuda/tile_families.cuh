/* Two ways for a warp to add a run of products to the tile of C in its registers. */
#ifndef SALVO_ACC_CUDA_TILE_FAMILIES_CUH
#define SALVO_ACC_CUDA_TILE_FAMILIES_CUH

#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

template <typename Real, int PARTS> struct Tile {
#include "kernels/tile.h"
};

/* What a lane holds of a tile of ROWS x COLS fragments. */
template <typename Real_, int PARTS_, int ROWS_, int COLS_> struct Sums {
  using Real = Real_;
  using T = Tile<Real_, PARTS_>;
  using Operands = typename T::operands;
  static constexpr int PARTS = PARTS_, ROWS = ROWS_, COLS = COLS_;
  typename T::fragment fragments[ROWS * COLS];

  INLINE auto &at(int i, int j, int part) {
    return fragments[i * COLS + j].at[part];
  }
};

/* Plain multiply-adds, for any type and device. */
template <typename S> struct FmaFamily {
  static INLINE void add(S &sums, const typename S::Operands &operands, const product *now,
                         const product *end) {
    S::T::add_products(sums.fragments, S::ROWS, S::COLS, &operands, now, end);
  }
};

/* Tensor cores, for double precision. Every branch here is taken by the whole warp. */
template <typename S> struct TensorFamily {
  using T = typename S::T;
  using O = typename S::Operands;
  static constexpr int DEPTH = 4; /* of one mma */
  static constexpr int STEPS = S::ROWS * S::COLS * S::PARTS <= 9 ? 2 : 1;

  struct Fragments {
    double a[STEPS][S::ROWS][S::PARTS], b[STEPS][S::COLS][S::PARTS];
    uint32_t depth; /* what is left of its product's k */
  };

  static INLINE Fragments fetch(const O &operands, const product &p, uint32_t first_k) {
    Fragments f;
    f.depth = p.k - first_k;
    UNROLL for (int step = 0; step < STEPS; step++) {
      const uint32_t k = first_k + DEPTH * step + operands.t;
      UNROLL for (int i = 0; i < S::ROWS; i++)
          T::load_a(f.a[step][i], &operands, p, FRAGMENT * i + operands.g, k);
      UNROLL for (int j = 0; j < S::COLS; j++)
          T::load_b(f.b[step][j], &operands, p, k, FRAGMENT * j + operands.g);
    }
    return f;
  }

  /* Adds sign a b, each in one of its parts, to one part of the sums. */
  static INLINE void add_parts(S &sums, const Fragments &f, int step, int to, int a_part,
                               int b_part, bool negate) {
    UNROLL for (int j = 0; j < S::COLS; j++) {
      const double b = negate ? -f.b[step][j][b_part] : f.b[step][j][b_part];
      UNROLL for (int i = 0; i + 1 < S::ROWS; i += 2)
          mma_16x8x4(sums.at(i, j, to), sums.at(i + 1, j, to), f.a[step][i][a_part],
                     f.a[step][i + 1][a_part], b);
      if (S::ROWS % 2) mma_8x8x4(sums.at(S::ROWS - 1, j, to), f.a[step][S::ROWS - 1][a_part], b);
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
  static INLINE void add(S &sums, const O &operands, const product *now, const product *end) {
    if (now == end) return;
    product p = *now;
    Fragments next = fetch(operands, p, 0);
    T::prefetch_start(&operands, S::ROWS * S::COLS, now, end);
    for (uint32_t k = 0; now < end;) {
      const Fragments ready = next;
      if (k == 0) T::prefetch_after(&operands, S::ROWS * S::COLS, now, end);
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
