/* Multiplies tiles on the FP64 tensor cores. A thread block takes a group of 2 x 2 tiles of C, and
 * builds its own stack: each lane tests one tile of A against the filter, and a ballot gives the
 * products that pass. Each sum takes its terms in the order of kernels/tiles.h. */
#include "cuda/items.cuh"

namespace {

constexpr unsigned ALL_LANES = ~0U;

/* A warp's share of one plane of a tile, of F x F fragments. The operands' lane layouts mirror each
 * other, so an odd last row of fragments is computed transposed, two columns at a time. Only its
 * corner then needs the narrow instruction. */
template <int F> struct Plane {
  double at[F][F][2];

  INLINE void add(const double (&a)[F], const double (&b)[F]) {
    UNROLL for (int j = 0; j < F; j++) {
      UNROLL for (int i = 0; i + 1 < F; i += 2)
          mma_16x8x4(at[i][j], at[i + 1][j], a[i], a[i + 1], b[j]);
    }
    if constexpr (F % 2) {
      UNROLL for (int j = 0; j + 1 < F; j += 2)
          mma_16x8x4(at[F - 1][j], at[F - 1][j + 1], b[j], b[j + 1], a[F - 1]);
      mma_8x8x4(at[F - 1][F - 1], a[F - 1], b[F - 1]);
    }
  }

  static INLINE bool is_turned(int i, int j) {
    return F % 2 && i == F - 1 && j < F - 1;
  }
};

/* A lane's operands for one layer of a tile: two mma for each fragment and plane. */
template <int F, int PARTS> struct Layer {
  double at[2][PARTS][F];

  INLINE void load(const double2 *tile, int layer) {
    UNROLL for (int part = 0; part < PARTS; part++) {
      UNROLL for (int f = 0; f < F; f++) {
        const double2 pair = load_pair(tile + ((part * F + layer) * F + f) * WARP);
        at[0][part][f] = pair.x, at[1][part][f] = pair.y;
      }
    }
  }
};

template <int F, int PARTS> struct Sums {
  Plane<F> planes[PARTS];

  INLINE void add(const Layer<F, PARTS> &a, const Layer<F, PARTS> &b) {
    constexpr int RE = 0, IM = PARTS - 1;
    UNROLL for (int step = 0; step < 2; step++) {
      planes[RE].add(a.at[step][RE], b.at[step][RE]);
      if constexpr (PARTS == 2) {
        double negated[F];
        UNROLL for (int f = 0; f < F; f++) negated[f] = -b.at[step][IM][f];
        planes[IM].add(a.at[step][RE], b.at[step][IM]);
        planes[RE].add(a.at[step][IM], negated);
        planes[IM].add(a.at[step][IM], b.at[step][RE]);
      }
    }
  }
};

/* Where the group's elements lie in C. It is worked out once, into shared memory. */
template <int F> struct Map {
  static constexpr int EDGE = F * FRAGMENT;
  spot *rows, *cols;
  int64_t *offsets; /* by cell; negative where C has no block */
  int cells_across;

  static constexpr int64_t bytes(int64_t cells) {
    return 4 * EDGE * sizeof(spot) + cells * sizeof(int64_t);
  }

  INLINE Map(const multiply_arguments &m, int64_t group, int threads)
      : rows((spot *)dynamic_shared_memory()), cols(rows + 2 * EDGE),
        offsets((int64_t *)(cols + 2 * EDGE)), cells_across(2 * (int)m.shape.parts[SIDE_B]) {
    const group_arrays &groups = m.groups;
    const int cells = (int)cells_per_group(m.shape);
    for (int i = threadIdx.x; i < 2 * EDGE; i += threads) {
      rows[i] = spot_at(&groups.rows, m.shape.parts[SIDE_A], groups.row[group], i / EDGE, i % EDGE);
      cols[i] = spot_at(&groups.cols, m.shape.parts[SIDE_B], groups.col[group], i / EDGE, i % EDGE);
    }
    for (int i = threadIdx.x; i < cells; i += threads) {
      const int32_t block = groups.cells[group * cells + i];
      offsets[i] = block < 0 ? -1 : m.c_offset[block];
    }
    __syncthreads();
  }

  /* Loads or stores a tile's sums, and returns whether this lane has any element of C. */
  template <bool STORES, int PARTS>
  INLINE bool transfer(Sums<F, PARTS> &sums, double *c, int which_row, int which_col) const {
    const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
    bool has_any = false;
    UNROLL for (int place = 0; place < F * F * 2; place++) {
      const int i = place / 2 / F, j = place / 2 % F, x = place % 2;
      /* Otherwise the compiler works out all addresses at once, and runs out of registers. */
      if (j == 0 && x == 0) __syncwarp();
      const bool is_turned = Plane<F>::is_turned(i, j);
      const spot row = rows[which_row * EDGE + FRAGMENT * i + (is_turned ? 2 * t + x : g)];
      const spot col = cols[which_col * EDGE + FRAGMENT * j + (is_turned ? g : 2 * t + x)];
      const int64_t block =
          row.cell < 0 || col.cell < 0 ? -1 : offsets[row.cell * cells_across + col.cell];
      const int64_t index = (block + row.within + (int64_t)col.within * row.size) * PARTS;
      has_any |= block >= 0;
      UNROLL for (int part = 0; part < PARTS; part++) {
        double &sum = sums.planes[part].at[i][j][x];
        if (!STORES) sum = block < 0 ? 0 : c[index + part];
        if (STORES && block >= 0) c[index + part] = sum;
      }
    }
    return has_any;
  }
};

/* What one lane has found: the products of one k, for ROWS x 2 tiles of C. Tiles that share a k are
 * adjacent in their list, so the first of each side says where both are. */
template <int ROWS> struct Candidate {
  static constexpr unsigned PRODUCTS = 0xf, HAS_FIRST_A = 0x10, HAS_FIRST_B = 0x20;
  static constexpr int LAYERS_SHIFT = 8;
  unsigned code = 0; /* bit 2 r + c is a product that passes */
  int32_t b = 0;

  INLINE Candidate(const multiply_arguments &m, limit tiles, int64_t tile, int first_row,
                   int32_t group_col) {
    if (tile >= tiles.end) return;
    const int32_t *cols = m.a.list.col;
    const int32_t col = cols[tile], k = col / 2;
    const bool is_first = col % 2 == first_row;
    if (!is_first && (ROWS == 1 || (tile > tiles.begin && cols[tile - 1] == col - 1))) return;
    const bool has_second =
        ROWS == 2 && (!is_first || (tile + 1 < tiles.end && cols[tile + 1] == col + 1));
    const word found = find_word(&m.b.list, k, 2 * group_col);
    const int32_t others[] = {member_in_word(found, 2 * group_col),
                              member_in_word(found, 2 * group_col + 1)};
    UNROLL for (int c = 0; c < 2; c++) {
      if (others[c] < 0) continue;
      const int32_t log_norm = m.b.log_norm[others[c]];
      if (is_first && m.a.log_norm[tile] + log_norm > 0) code |= 1U << c;
      if (has_second && m.a.log_norm[tile + is_first] + log_norm > 0) code |= 4U << c;
    }
    if (!code) return;
    b = others[0] >= 0 ? others[0] : others[1];
    code |= (is_first ? HAS_FIRST_A : 0) | (others[0] >= 0 ? HAS_FIRST_B : 0) |
            (unsigned)ceil_div(span_length(&m.inner, k), FRAGMENT) << LAYERS_SHIFT;
  }
};

/* Adds the products that `code` names, of the tiles from `a` and `b` on. */
template <int F, int PARTS, int ROWS>
INLINE void add_products(Sums<F, PARTS> (&sums)[ROWS][2], unsigned code, const double2 *a,
                         const double2 *b) {
  using C = Candidate<ROWS>;
  constexpr int PAIRS = F * F * PARTS * WARP;
  for (int layer = 0; layer < (int)(code >> C::LAYERS_SHIFT); layer++) {
    Layer<F, PARTS> left[ROWS], right;
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (code & 3U << 2 * r) left[r].load(a + (r && (code & C::HAS_FIRST_A) ? PAIRS : 0), layer);
    }
    UNROLL for (int c = 0; c < 2; c++) {
      if (!(code & 5U << c)) continue;
      right.load(b + (c && (code & C::HAS_FIRST_B) ? PAIRS : 0), layer);
      UNROLL for (int r = 0; r < ROWS; r++) {
        if (code >> (2 * r + c) & 1) sums[r][c].add(left[r], right);
      }
    }
  }
}

/* A warp holds ROWS x 2 tiles. Where four would not fit its registers, two warps share the group.
 */
template <int F, int PARTS, int ROWS>
__global__ void __launch_bounds__(2 / ROWS * WARP, 1) tensor(const multiply_arguments m) {
  using C = Candidate<ROWS>;
  constexpr int PAIRS = F * F * PARTS * WARP;
  if (*m.flag) return;
  const int64_t group = blockIdx.x % m.group_count, layer = blockIdx.x / m.group_count;
  const int first_row = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  const Map<F> map(m, group, 2 / ROWS * WARP);
  double *c =
      layer == 0 ? (double *)m.c_values : (double *)m.partial + (layer - 1) * m.c_elements * PARTS;

  Sums<F, PARTS> sums[ROWS][2];
  unsigned wanted = 0;
  UNROLL for (int tile = 0; tile < 2 * ROWS; tile++) {
    const bool has_any =
        map.template transfer<false>(sums[tile / 2][tile % 2], c, first_row + tile / 2, tile % 2);
    wanted |= __ballot_sync(ALL_LANES, has_any) ? 1U << tile : 0;
  }
  if (!wanted) return;

  const limit tiles = layer_tiles(&m, m.groups.row[group], layer);
  for (int64_t first = tiles.begin; first < tiles.end; first += WARP) {
    const C mine(m, tiles, first + lane, first_row, m.groups.col[group]);
    for (unsigned stack = __ballot_sync(ALL_LANES, mine.code & wanted); stack; stack &= stack - 1) {
      const int owner = lowest_bit(stack);
      const unsigned code = __shfl_sync(ALL_LANES, mine.code, owner) & (wanted | ~C::PRODUCTS);
      const int64_t a = first + owner - m.start.tile[SIDE_A];
      const int64_t b = __shfl_sync(ALL_LANES, mine.b, owner) - m.start.tile[SIDE_B];
      add_products(sums, code, (const double2 *)m.a_values + a * PAIRS + lane,
                   (const double2 *)m.b_values + b * PAIRS + lane);
    }
  }
  UNROLL for (int tile = 0; tile < 2 * ROWS; tile++)
      map.template transfer<true>(sums[tile / 2][tile % 2], c, first_row + tile / 2, tile % 2);
}

template <int F, int PARTS> tensor_kernel variant(int64_t cells) {
  constexpr int ROWS = F * F * PARTS <= 9 ? 2 : 1;
  return {kernel_handle<multiply_arguments, tensor<F, PARTS, ROWS>>(), 2 / ROWS * WARP,
          Map<F>::bytes(cells)};
}

} // namespace

tensor_kernel cuda_tensor_kernel(bool is_complex, int64_t edge, int64_t cells_per_group) {
  switch (edge / FRAGMENT) {
  case 1:
    return is_complex ? variant<1, 2>(cells_per_group) : variant<1, 1>(cells_per_group);
  case 2:
    return is_complex ? variant<2, 2>(cells_per_group) : variant<2, 1>(cells_per_group);
  case 3:
    return is_complex ? variant<3, 2>(cells_per_group) : variant<3, 1>(cells_per_group);
  default:
    return variant<4, 1>(cells_per_group);
  }
}
