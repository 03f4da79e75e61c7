/* Multiplies tiles on the FP64 tensor cores. A thread block takes a group of tiles of C, and builds
 * its own stack: each lane tests one tile of A against the filter, and a ballot gives the products
 * that pass. Each sum takes its terms in the order of kernels/tiles.h. */
#include "cuda/items.cuh"

/* The structs are bundles of registers, and their indices are small enough for 32 bits. */
// NOLINTBEGIN(misc-non-private-member-variables-in-classes,bugprone-implicit-widening-*)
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

  static constexpr int PAIRS = PARTS * F * WARP; /* of a whole warp */

  /* Each lane copies to shared memory just the pairs that it will read itself, so no lane waits for
   * another. Both pointers are the lane's own. */
  static INLINE void fetch(double2 *staged, const double2 *tile, int layer) {
    UNROLL for (int i = 0; i < PARTS * F; i++)
        start_copy(staged + i * WARP, tile + ((i / F * F + layer) * F + i % F) * WARP);
  }

  INLINE void load(const double2 *staged) {
    UNROLL for (int part = 0; part < PARTS; part++) {
      UNROLL for (int f = 0; f < F; f++) {
        const double2 pair = staged[(part * F + f) * WARP];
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
template <int F, int G> struct Map {
  static constexpr int EDGE = F * FRAGMENT;
  spot *rows, *cols;
  int64_t *offsets; /* by cell; negative where C has no block */
  int cells_across;

  static constexpr int64_t bytes(int64_t cells) {
    return 2 * G * EDGE * sizeof(spot) + cells * sizeof(int64_t);
  }

  INLINE Map(void *memory, const multiply_arguments &m, int64_t group, int threads)
      : rows((spot *)memory), cols(rows + G * EDGE), offsets((int64_t *)(cols + G * EDGE)),
        cells_across(G * (int)m.shape.parts[SIDE_B]) {
    const int cells = (int)cells_per_group(m.shape);
    for (int i = threadIdx.x; i < G * EDGE; i += threads) {
      rows[i] = row_spot(&m, group, i / EDGE, i % EDGE);
      cols[i] = col_spot(&m, group, i / EDGE, i % EDGE);
    }
    for (int i = threadIdx.x; i < cells; i += threads) {
      const int32_t block = m.groups.cells[group * cells + i];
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

/* The products of one k, for ROWS x G tiles of C. Tiles that share a k are adjacent in their list,
 * so the first of each side, and which of the others exist, say where they all are. */
template <int G, int ROWS> struct Products {
  static constexpr int ROWS_SHIFT = 16, COLS_SHIFT = 20, LAYERS_SHIFT = 24;
  static constexpr unsigned PASSING = (1U << ROWS_SHIFT) - 1, ONE_ROW = (1U << G) - 1;
  unsigned code =
      0; /* bit G r + c is a product that passes; then the tiles that exist, and their layers */
  int32_t a = 0, b = 0;

  /* Those of this tile's k, if it is the first of them. */
  INLINE void find(const multiply_arguments &m, limit tiles, int64_t tile, int first_row,
                   int32_t group_col) {
    code = 0;
    if (tile >= tiles.end) return;
    const int32_t *cols = m.a.list.col;
    const int32_t k = cols[tile] / G;
    if (ROWS == 1 ? cols[tile] % G != first_row : tile > tiles.begin && cols[tile - 1] / G == k)
      return;
    const word found = find_word(&m.b.list, k, G * group_col);
    const int place = G * group_col % SET_WORD_BITS;
    const unsigned others = found.bits >> place & ONE_ROW;
    a = (int32_t)tile;
    b = found.first + count_ones(found.bits & ((1U << place) - 1));
    for (int64_t ours = tile; others && ours < min64(tile + ROWS, tiles.end) && cols[ours] / G == k;
         ours++) {
      const int r = cols[ours] % G - first_row;
      code |= 1U << (ROWS_SHIFT + r);
      UNROLL for (int c = 0; c < G; c++) {
        if (others >> c & 1 && m.a.log_norm[ours] + m.b.log_norm[b + before(others, c)] > 0)
          code |= 1U << (G * r + c);
      }
    }
    const unsigned layers =
        code & PASSING ? (unsigned)ceil_div(span_length(&m.inner, k), FRAGMENT) : 0;
    code = layers ? code | others << COLS_SHIFT | layers << LAYERS_SHIFT : 0;
  }

  static INLINE int before(unsigned bits, int place) {
    return count_ones(bits & ((1U << place) - 1));
  }

  static INLINE bool needs_row(unsigned code, int r) {
    return code & ONE_ROW << G * r;
  }

  static INLINE bool needs_col(unsigned code, int c) {
    return code & ((1U << G * ROWS) - 1) / ONE_ROW << c;
  }
};

/* A warp's stack, which it takes layer by layer. Each lane tests one tile of A, and a ballot says
 * who has found any. */
template <int F, int PARTS, int G, int ROWS> struct Stack {
  using P = Products<G, ROWS>;
  using L = Layer<F, PARTS>;
  static constexpr int STAGE_PAIRS = (ROWS + G) * L::PAIRS;
  limit tiles;
  int64_t untested;
  int32_t group_col;
  unsigned wanted;      /* the tiles of C that have any element */
  unsigned finders = 0; /* the lanes whose products are still to come */
  P mine, now;
  int layer = 0;

  INLINE bool pop(const multiply_arguments &m) {
    for (; !finders; untested += WARP) {
      if (untested >= tiles.end) return false;
      mine.find(m, tiles, untested + threadIdx.x % WARP, threadIdx.x / WARP, group_col);
      finders = __ballot_sync(ALL_LANES, mine.code & wanted);
    }
    const int finder = lowest_bit(finders);
    finders &= finders - 1;
    now.code = __shfl_sync(ALL_LANES, mine.code, finder) & (wanted | ~P::PASSING);
    now.a = __shfl_sync(ALL_LANES, mine.a, finder) - (int32_t)m.start.tile[SIDE_A];
    now.b = __shfl_sync(ALL_LANES, mine.b, finder) - (int32_t)m.start.tile[SIDE_B];
    layer = 0;
    return true;
  }

  /* Starts to copy the next layer's operands. Returns its products, or 0 at the end. */
  INLINE unsigned fetch(const multiply_arguments &m, double2 *stage) {
    if (layer == (int)(now.code >> P::LAYERS_SHIFT) && !pop(m)) return 0;
    const double2 *a = (const double2 *)m.a_values + threadIdx.x % WARP;
    const double2 *b = (const double2 *)m.b_values + threadIdx.x % WARP;
    UNROLL for (int r = 0; r < ROWS; r++) {
      const int64_t tile = now.a + P::before(now.code >> P::ROWS_SHIFT, r);
      if (P::needs_row(now.code, r)) L::fetch(stage + r * L::PAIRS, a + tile * F * L::PAIRS, layer);
    }
    UNROLL for (int c = 0; c < G; c++) {
      const int64_t tile = now.b + P::before(now.code >> P::COLS_SHIFT, c);
      if (P::needs_col(now.code, c))
        L::fetch(stage + (ROWS + c) * L::PAIRS, b + tile * F * L::PAIRS, layer);
    }
    layer++;
    return now.code & P::PASSING;
  }
};

template <int F, int PARTS, int G, int ROWS>
INLINE void add_layer(Sums<F, PARTS> (&sums)[ROWS][G], unsigned products, const double2 *stage) {
  using P = Products<G, ROWS>;
  using L = Layer<F, PARTS>;
  L left[ROWS], right;
  UNROLL for (int r = 0; r < ROWS; r++) {
    if (P::needs_row(products, r)) left[r].load(stage + r * L::PAIRS);
  }
  UNROLL for (int c = 0; c < G; c++) {
    if (!P::needs_col(products, c)) continue;
    right.load(stage + (ROWS + c) * L::PAIRS);
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (products >> (G * r + c) & 1) sums[r][c].add(left[r], right);
    }
  }
}

/* A warp holds ROWS x G tiles. Where a whole group would not fit its registers, two warps share it.
 * So few warps fit a multiprocessor that each must hide its own loads: it multiplies one stage
 * while the others arrive. */
template <int F, int PARTS, int G> struct Plan {
  static constexpr int ROWS = F * F * PARTS <= 9 ? G : 1, WARPS = G / ROWS, THREADS = WARPS * WARP;
  using S = Stack<F, PARTS, G, ROWS>;
  static constexpr int STAGES = F * PARTS > 4 ? 2 : 3; /* within 48 KiB */
  static constexpr int WARP_PAIRS = STAGES * S::STAGE_PAIRS;
};

template <int F, int PARTS, int G>
__global__ void __launch_bounds__(Plan<F, PARTS, G>::THREADS, 1)
    tensor(const multiply_arguments m) {
  using Own = Plan<F, PARTS, G>;
  constexpr int ROWS = Own::ROWS, STAGES = Own::STAGES, STAGE_PAIRS = Own::S::STAGE_PAIRS;
  if (*m.flag) return;
  const int64_t group = m.groups.order[blockIdx.x % (uint32_t)m.group_count];
  const int64_t layer = blockIdx.x / (uint32_t)m.group_count;
  const int warp = threadIdx.x / WARP;
  double2 *shared = (double2 *)dynamic_shared_memory();
  const Map<F, G> map(shared + Own::WARPS * Own::WARP_PAIRS, m, group, Own::THREADS);
  double *c =
      layer == 0 ? (double *)m.c_values : (double *)m.partial + (layer - 1) * m.c_elements * PARTS;

  Sums<F, PARTS> sums[ROWS][G];
  unsigned wanted = 0;
  UNROLL for (int tile = 0; tile < G * ROWS; tile++) {
    const bool has_any =
        map.template transfer<false>(sums[tile / G][tile % G], c, warp + tile / G, tile % G);
    wanted |= __ballot_sync(ALL_LANES, has_any) ? 1U << tile : 0;
  }
  if (!wanted) return;

  const limit tiles = layer_tiles(&m, m.groups.row[group], layer);
  typename Own::S stack = {tiles, tiles.begin, m.groups.col[group], wanted};
  double2 *stages = shared + warp * Own::WARP_PAIRS + threadIdx.x % WARP;
  /* The products of the stages under way, oldest first. At the start they are none, which is not
   * yet the end. */
  unsigned queue[STAGES];
  UNROLL for (int i = 0; i < STAGES - 1; i++) queue[i] = ~Own::S::P::PASSING;
  for (int newest = 0; queue[0];) {
    queue[STAGES - 1] = stack.fetch(m, stages + newest * STAGE_PAIRS);
    close_copies<STAGES - 1>();
    newest = newest == STAGES - 1 ? 0 : newest + 1;
    add_layer(sums, queue[0], stages + newest * STAGE_PAIRS);
    UNROLL for (int i = 0; i < STAGES - 1; i++) queue[i] = queue[i + 1];
  }
  UNROLL for (int tile = 0; tile < G * ROWS; tile++)
      map.template transfer<true>(sums[tile / G][tile % G], c, warp + tile / G, tile % G);
}

template <int F, int PARTS, int G> tensor_kernel variant(int64_t cells) {
  using Own = Plan<F, PARTS, G>;
  return {kernel_handle<multiply_arguments, tensor<F, PARTS, G>>(), Own::THREADS,
          Own::WARPS * Own::WARP_PAIRS * (int64_t)sizeof(double2) + Map<F, G>::bytes(cells)};
}

template <int F, int G> tensor_kernel either(bool is_complex, int64_t cells) {
  return is_complex ? variant<F, 2, G>(cells) : variant<F, 1, G>(cells);
}

} // namespace
// NOLINTEND(misc-non-private-member-variables-in-classes,bugprone-implicit-widening-*)

tensor_kernel cuda_tensor_kernel(bool is_complex, int64_t edge, bool is_wide, int64_t cells) {
  switch (edge / FRAGMENT) {
  case 1:
    return is_wide ? either<1, WIDEST_GROUP>(is_complex, cells) : either<1, 2>(is_complex, cells);
  case 2:
    return either<2, 2>(is_complex, cells);
  case 3:
    return either<3, 2>(is_complex, cells);
  default:
    return variant<4, 1, 2>(cells);
  }
}
