/* The program of FAMILY_FMA. Its kernels take work-groups of any size; that for reductions, of any
 * multiple of REDUCTION_CHAINS. */
#ifndef SQUAD_EDGE

__kernel void axpys(MEMORY(axpys), MEMORY(to), MEMORY(from), int64_t count, int64_t team,
                    double scale_re, double scale_im) {
  const int64_t thread = get_global_id(0), number = thread / team;
  if (number >= count) return;
  run_axpy(AT(struct axpy, axpys)[number], (uint32_t)(thread % team), (uint32_t)team, AT(char, to),
           AT(char, from), scale_re, scale_im);
}

__kernel void reductions(MEMORY(reductions), MEMORY(results), MEMORY(x), MEMORY(y), int64_t count,
                         int64_t kind) {
  LOCAL struct chain chains[LARGEST_GROUP];
  run_reduction(get_global_id(0), &chains[get_local_id(0)], kind, count,
                AT(struct reduction, reductions), AT(struct reduction_result, results), AT(char, x),
                AT(char, y));
}

DEVICE void run_tile(struct fragment *sums, int rows, int cols, GLOBAL const struct tile *tiles,
                     int64_t count, GLOBAL const struct product *products, GLOBAL const Real *a,
                     GLOBAL const Real *b, GLOBAL Real *c) {
  const int64_t number = get_global_id(0) / WARP;
  if (number >= count) return;
  const struct operands operands = operands_of(tiles[number], get_global_id(0) % WARP, a, b);
  GLOBAL const struct product *first = products + operands.work.first;
  transfer_c(false, sums, rows, cols, &operands, c);
  add_products(sums, rows, cols, &operands, first, first + operands.work.count);
  transfer_c(true, sums, rows, cols, &operands, c);
}

#define TILE_KERNEL(rows, cols)                                                                    \
  __kernel void tiles_##rows##x##cols(MEMORY(tiles), MEMORY(products), MEMORY(a), MEMORY(b),       \
                                      MEMORY(c), int64_t count) {                                  \
    struct fragment sums[rows * cols];                                                             \
    run_tile(sums, rows, cols, AT(struct tile, tiles), count, AT(struct product, products),        \
             AT(Real, a), AT(Real, b), AT(Real, c));                                               \
  }

#define TILE_KERNELS(cols)                                                                         \
  TILE_KERNEL(1, cols) TILE_KERNEL(2, cols) TILE_KERNEL(3, cols) TILE_KERNEL(4, cols)

TILE_KERNELS(1)
TILE_KERNELS(2)
#if PARTS == 1
TILE_KERNELS(3)
TILE_KERNELS(4)
#endif

#endif
