/* A warp's tile of C, and its products by plain multiply-adds. In the dialect of README.md.
 *
 * `rows` and `cols` count the tile's fragments. Each kernel passes constants, so that the loops
 * over them unroll and the sums stay in registers. No lane depends on another. */

/* A lane's share of a fragment: row `g`, columns 2 t and 2 t + 1. A tile's go row by row. */
struct fragment {
  Real at[PARTS][2];
};

/* Where a lane finds the operands of its tile. */
struct operands {
  GLOBAL const Real *a, *b;
  uint32_t a_origin; /* the offset that `a` points at */
  bool a_is_global;
  struct tile work;
  int lane, g, t;
};

DEVICE struct operands operands_of(struct tile work, int lane, GLOBAL const void *a,
                                   GLOBAL const void *b) {
  const struct operands operands = {
      (GLOBAL const Real *)a, (GLOBAL const Real *)b, 0, true, work, lane, lane / 4, lane % 4};
  return operands;
}

DEVICE GLOBAL const Real *a_block(const struct operands *o, struct product p) {
  return o->a + (int64_t)(p.offset[SIDE_A] - o->a_origin) * PARTS;
}

DEVICE GLOBAL const Real *b_block(const struct operands *o, struct product p) {
  return o->b + (int64_t)p.offset[SIDE_B] * PARTS;
}

DEVICE void load(Real *to, GLOBAL const Real *block, uint32_t index, bool inside) {
  UNROLL for (int part = 0; part < PARTS; part++) to[part] =
      inside ? block[(uint64_t)index * PARTS + part] : (Real)0;
}

/* Rows and columns count from the tile's corner. What lies outside reads as zero. */
DEVICE void load_a(Real *to, const struct operands *o, struct product p, int row, uint32_t k) {
  load(to, a_block(o, p), k * o->work.m + o->work.row + row, row < o->work.rows && k < p.k);
}

DEVICE void load_b(Real *to, const struct operands *o, struct product p, uint32_t k, int col) {
  load(to, b_block(o, p), k * o->work.n + o->work.col + col, col < o->work.cols && k < p.k);
}

/* Loads or stores one part of an element of C. Outside the tile, it reads as zero. */
DEVICE void transfer_real(bool stores, Real *sum, const struct tile *work, int row, int col,
                          int part, GLOBAL Real *c) {
  const bool inside = row < work->rows && col < work->cols;
  const int64_t index = work->offset + (int64_t)(work->col + col) * work->m + work->row + row;
  if (!stores) *sum = inside && !work->overwrite ? c[index * PARTS + part] : (Real)0;
  if (stores && inside) c[index * PARTS + part] = *sum;
}

DEVICE void transfer_c(bool stores, struct fragment *sums, int rows, int cols,
                       const struct operands *o, GLOBAL Real *c) {
  UNROLL for (int j = 0; j < 2 * cols; j++) {
    UNROLL for (int i = 0; i < rows; i++) {
      const int row = FRAGMENT * i + o->g, col = FRAGMENT * (j / 2) + 2 * o->t + j % 2;
      UNROLL for (int part = 0; part < PARTS; part++) transfer_real(
          stores, &sums[i * cols + j / 2].at[part][j % 2], &o->work, row, col, part, c);
    }
  }
}

/* ---- Prefetching ---- */

/* A lane for each line, so one instruction asks for 4 KiB. */
DEVICE void prefetch_product(const struct operands *o, struct product p) {
  const uint32_t index = o->lane * (uint32_t)(128 / (PARTS * sizeof(Real)));
  if (o->a_is_global && index < p.k * o->work.m)
    prefetch_to_l2(a_block(o, p) + (uint64_t)index * PARTS);
  if (index < p.k * o->work.n) prefetch_to_l2(b_block(o, p) + (uint64_t)index * PARTS);
}

/* The smaller the products, the more of them it takes to cover the latency of device memory. */
DEVICE int products_ahead(int fragments) {
  return fragments == 1 ? 8 : fragments <= 4 ? 2 : 1;
}

DEVICE void prefetch_start(const struct operands *o, int fragments,
                           GLOBAL const struct product *first, GLOBAL const struct product *end) {
  for (int i = 1; i < products_ahead(fragments) && i < end - first; i++)
    prefetch_product(o, first[i]);
}

DEVICE void prefetch_after(const struct operands *o, int fragments,
                           GLOBAL const struct product *now, GLOBAL const struct product *end) {
  if (products_ahead(fragments) < end - now) prefetch_product(o, now[products_ahead(fragments)]);
}

/* ---- Multiply-adds ---- */

/* For a real type, `im` may be `re`. */
DEVICE void add_term(Real *re, Real *im, const Real *a, const Real *b) {
  *re = fma(a[0], b[0], *re);
  if (PARTS == 1) return;
  *re = fma(-a[PARTS - 1], b[PARTS - 1], *re);
  *im = fma(a[PARTS - 1], b[0], fma(a[0], b[PARTS - 1], *im));
}

DEVICE void add_step(struct fragment *sums, int rows, int cols, const struct operands *o,
                     struct product p, uint32_t k) {
  Real a[MOST_ROW_FRAGMENTS][PARTS], b[PARTS];
  UNROLL for (int i = 0; i < rows; i++) load_a(a[i], o, p, FRAGMENT * i + o->g, k);
  UNROLL for (int j = 0; j < 2 * cols; j++) {
    load_b(b, o, p, k, FRAGMENT * (j / 2) + 2 * o->t + j % 2);
    UNROLL for (int i = 0; i < rows; i++) {
      struct fragment *sum = &sums[i * cols + j / 2];
      add_term(&sum->at[0][j % 2], &sum->at[PARTS - 1][j % 2], a[i], b);
    }
  }
}

DEVICE void add_products(struct fragment *sums, int rows, int cols, const struct operands *o,
                         GLOBAL const struct product *now, GLOBAL const struct product *end) {
  prefetch_start(o, rows * cols, now, end);
  for (; now < end; now++) {
    const struct product p = *now;
    prefetch_after(o, rows * cols, now, end);
    for (uint32_t k = 0; k < p.k; k++) add_step(sums, rows, cols, o, p, k);
  }
}
