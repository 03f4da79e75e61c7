/* Covers a block of C with register tiles. */
#include "base/element.h"
#include "base/tuning.h"
#include "cpu/prefetcher.h"
#include "cpu/providers.h"

/* A block of C is cut into bands of vectors, and each band into as few tiles as its height
 * allows. */
struct tiling {
  const tile_kernel (*kernels)[TILE_COLUMNS];
  int64_t element, vector_bytes, cols;
  struct split down, across[2]; /* across the smaller bands, and the larger ones */
  int tiles;
  struct prefetcher next_c;
};

static inline struct split band_tiles(const struct tiling *tiling, int band) {
  return tiling->across[band < tiling->down.larger_parts];
}

/* How many of the products, from the first, have operands that fit a chunk together. */
static int64_t chunk_length(const struct cpu *cpu, const struct product *products, int64_t count,
                            int64_t bytes_per_k) {
  int64_t length = 1;
  for (int64_t depth = products[0].k; length < count; length++) {
    depth += products[length].k;
    if (depth * bytes_per_k > cpu->chunk_bytes) break;
  }
  return length;
}

/* The tiles share out the prefetching of the next chunk, B first: A's row is more often in cache.
 */
static void run_tiles(struct tiling *tiling, const struct tile_job *whole) {
  enum { ONE = 1 << 16 };
  const int64_t element = tiling->element, vector_bytes = tiling->vector_bytes;
  const int shift = __builtin_ctzll((uint64_t)(PREFETCH_STRIDE(element) * element));
  const int64_t b_stretches = ((tiling->cols * element - 1) >> shift) + 1;
  const int64_t stretches = b_stretches + ((whole->loaded_step - 1) >> shift) + 1;
  const int64_t pace = (uint32_t)min64(stretches, min64(tiling->tiles, ONE - 1)) * (uint32_t)ONE /
                       (uint32_t)tiling->tiles;
  int64_t progress = ONE - 1;
  struct tile_job job = *whole;
  for (int band = 0, vector = 0; band < tiling->down.parts; band++) {
    const int vectors = part_size(tiling->down, band);
    const struct split across = band_tiles(tiling, band);
    const int64_t top = vector * vector_bytes;
    vector += vectors;
    job.loaded = whole->loaded + top;
    job.last_vector = min64((vectors - 1) * vector_bytes, whole->last_vector - top);
    job.first_column = 0;
    for (int tile = 0; tile < across.parts; job.first_column += part_size(across, tile++)) {
      const int64_t stretch = (progress += pace) / ONE - 1;
      const bool is_b = stretch < b_stretches;
      job.prefetch.panel = is_b ? whole->broadcast : whole->loaded;
      job.prefetch.side = is_b ? SIDE_B : SIDE_A;
      job.prefetch.stretch = is_b ? stretch : stretch - b_stretches;
      job.c = whole->c + top + job.first_column * whole->c_step;
      prefetcher_advance(&tiling->next_c);
      tiling->kernels[vectors - 1][part_size(across, tile) - 1](&job);
    }
  }
}

/* A product that overflows the cache by itself. Each strip of A is copied to where its lines
 * neither straddle nor collide, and stays in L1 while B passes by. */
static void run_large_product(struct tiling *tiling, const struct tile_job *whole) {
  _Alignas(CACHE_LINE) char strip[STRIP_BYTES_IN_L1];
  const int64_t element = tiling->element, vector_bytes = tiling->vector_bytes;
  const struct product *product = whole->products, *next = product + 1;
  const struct split deep = split_evenly(
      product->k, (int)(STRIP_BYTES_IN_L1 / (part_size(tiling->down, 0) * vector_bytes)));
  const int turns = (int)min64((int64_t)deep.parts * tiling->tiles, INT32_MAX);
  struct prefetcher ahead[] = {prefetcher_over(whole->loaded, element * next->offset[SIDE_A],
                                               whole->loaded_step * product->k, turns),
                               prefetcher_over(whole->broadcast, element * next->offset[SIDE_B],
                                               tiling->cols * element * product->k, turns)};
  struct product piece = {{0, 0}, 0};
  struct tile_job job = {.loaded = strip,
                         .broadcast_step = whole->broadcast_step,
                         .column_step =
                             whole->column_step ? whole->column_step : product->k * element,
                         .c_step = whole->c_step,
                         .products = &piece,
                         .count = 1,
                         .prefetch = {.panel = strip}};
  for (int d = 0, k = 0; d < deep.parts; k += part_size(deep, d++)) {
    const char *a = whole->loaded + element * product->offset[SIDE_A] + k * whole->loaded_step;
    job.broadcast =
        whole->broadcast + element * product->offset[SIDE_B] + k * whole->broadcast_step;
    piece.k = (uint32_t)part_size(deep, d);
    job.overwrite = whole->overwrite && d == 0;
    for (int band = 0, vector = 0; band < tiling->down.parts; band++) {
      const int vectors = part_size(tiling->down, band);
      const struct split across = band_tiles(tiling, band);
      const int64_t top = vector * vector_bytes;
      vector += vectors;
      job.loaded_step = vectors * vector_bytes;
      job.last_vector = min64((vectors - 1) * vector_bytes, whole->last_vector - top);
      for (int64_t p = 0; p < piece.k; p++)
        copy_bytes(strip + p * job.loaded_step, a + p * whole->loaded_step + top,
                   job.last_vector + vector_bytes);
      job.first_column = 0;
      for (int tile = 0; tile < across.parts; job.first_column += part_size(across, tile++)) {
        job.c = whole->c + top + job.first_column * whole->c_step;
        for (int t = 0; t < COUNT_OF(ahead); t++) prefetcher_advance(&ahead[t]);
        prefetcher_advance(&tiling->next_c);
        tiling->kernels[vectors - 1][part_size(across, tile) - 1](&job);
      }
    }
  }
}

/* An even split leaves the last band the two vectors that overlapping needs. */
static void cut_into_tiles(struct tiling *tiling, const struct tile_set *tiles, int64_t vectors,
                           salvo_type type) {
  const struct split down = tiling->down =
      split_evenly(vectors, type_is_complex(type) ? COMPLEX_TILE_VECTORS : TILE_VECTORS);
  tiling->across[0] = split_evenly(tiling->cols, tiles->columns[down.smaller - 1]);
  tiling->tiles = (down.parts - down.larger_parts) * tiling->across[0].parts;
  if (down.larger_parts == 0) return;
  tiling->across[1] = split_evenly(tiling->cols, tiles->columns[down.smaller]);
  tiling->tiles += down.larger_parts * tiling->across[1].parts;
}

static void run_block(const struct cpu *cpu, const struct cpu_operands *operands,
                      const struct stack_block *block, const struct product *products) {
  const struct tile_set *tiles = cpu->tiles;
  const salvo_type type = operands->type;
  const int64_t element = type_bytes(type);
  const bool row_major = !operands->b_is_column_major && block->n > 1;
  const int64_t rows = block->m, cols = block->n;
  const int64_t bytes_per_k = (rows + cols) * element, c_bytes = rows * cols * element;
  const uint32_t product_bytes = (uint32_t)min64(bytes_per_k * products[0].k + 1, PREFETCH_BYTES);
  const int64_t lookahead = min64((uint32_t)PREFETCH_BYTES / product_bytes, STACK_LOOKAHEAD);
  struct tile_job job = {.loaded = operands->panel[SIDE_A],
                         .broadcast = operands->panel[SIDE_B],
                         .loaded_step = rows * element,
                         .broadcast_step = row_major ? cols * element : element,
                         .column_step = row_major ? element : 0,
                         .first_column = 0,
                         .c = (char *)operands->c + block->offset * element,
                         .c_step = rows * element,
                         .last_vector = 0,
                         .products = products,
                         .count = block->count,
                         .overwrite = block->overwrite,
                         .prefetch = {operands->panel[SIDE_B], SIDE_B, lookahead, 0}};
  if (rows == 1 && cols == 1 && !type_is_complex(type)) {
    tiles->dot[type_is_double(type)](&job);
    return;
  }

  const struct vector_choice choice = choose_vectors(tiles, job.c_step);
  const int64_t c_ahead = max64(c_bytes, PREFETCH_BYTES / 4);
  struct tiling tiling;
  tiling.kernels = tiles->shapes[type_is_double(type)][choice.width]->tile[type_is_complex(type)];
  job.last_vector = job.c_step - choice.bytes;
  if (choice.count <= COMPLEX_TILE_VECTORS && cols <= tiles->columns[choice.count - 1]) {
    struct prefetcher next_c = prefetcher_over(job.c, c_ahead, c_bytes, 1);
    prefetcher_advance(&next_c);
    /* A single column of B is little to load, and with a vector it is in cache. */
    if (cols == 1 && rows > 1)
      job.prefetch = (struct tile_prefetch){job.loaded, SIDE_A, lookahead, 0};
    tiling.kernels[choice.count - 1][cols - 1](&job);
    return;
  }

  tiling.element = element, tiling.vector_bytes = choice.bytes, tiling.cols = cols;
  cut_into_tiles(&tiling, tiles, choice.count, type);
  tiling.next_c = prefetcher_over(job.c, c_ahead, c_bytes, tiling.tiles);
  for (int64_t left = block->count; left > 0; left -= job.count) {
    job.count = chunk_length(cpu, job.products, left, bytes_per_k);
    job.prefetch.lookahead = min64(max64(lookahead, job.count), STACK_LOOKAHEAD);
    if (job.products->k * bytes_per_k > cpu->large_product_bytes && tiling.across[0].parts >= 4)
      run_large_product(&tiling, &job);
    else
      run_tiles(&tiling, &job);
    job.products += job.count;
    job.overwrite = false;
  }
}

/* A single row is stored like a single column, so with a row-major B it can be computed as the
 * transposed product, with vectors along the row. */
static void run_single_row(const struct cpu *cpu, const struct cpu_operands *operands,
                           const struct stack_block *block, const struct product *products) {
  enum { BATCH = 64 };
  const struct cpu_operands swapped = {.type = operands->type,
                                       .panel = {operands->panel[SIDE_B], operands->panel[SIDE_A]},
                                       .c = operands->c};
  struct stack_block column = {.offset = block->offset, .m = block->n, .n = 1};
  struct product batch[BATCH + STACK_LOOKAHEAD];
  for (uint32_t done = 0; done < block->count; done += column.count) {
    column.count = (uint32_t)min64(block->count - done, BATCH);
    column.overwrite = block->overwrite && done == 0;
    for (uint32_t i = 0; i < column.count + STACK_LOOKAHEAD; i++) {
      const struct product *product = &products[done + i];
      batch[i] = (struct product){{product->offset[SIDE_B], product->offset[SIDE_A]}, product->k};
    }
    run_block(cpu, &swapped, &column, batch);
  }
}

static void run_dots(const struct cpu *cpu, const struct cpu_operands *operands,
                     const struct stack_block *block, const struct product *products) {
  const int64_t element = type_bytes(operands->type);
  const struct split down = split_evenly(block->m, cpu->tiles->dot_edge),
                     across = split_evenly(block->n, cpu->tiles->dot_edge);
  struct dots_job job = {.a = operands->panel[SIDE_A],
                         .b = operands->panel[SIDE_B],
                         .c_rows = block->m,
                         .products = products,
                         .overwrite = block->overwrite};
  for (int64_t left = block->count; left > 0; left -= job.count) {
    job.count =
        down.parts + across.parts == 2
            ? left
            : chunk_length(cpu, job.products, left, ((int64_t)block->m + block->n) * element);
    job.first_column = 0;
    for (int j = 0; j < across.parts; job.first_column += part_size(across, j++)) {
      job.first_row = 0;
      for (int i = 0; i < down.parts; job.first_row += part_size(down, i++)) {
        job.c = (char *)operands->c +
                (block->offset + job.first_row + job.first_column * block->m) * element;
        cpu->tiles->dots[type_is_double(operands->type)][part_size(down, i) - 1]
                        [part_size(across, j) - 1](&job);
      }
    }
    job.products += job.count;
    job.overwrite = false;
  }
}

void tiles_multiply(const struct cpu *cpu, const struct cpu_operands *operands,
                    const struct stack_block *block, const struct product *products) {
  if (operands->a_is_row_major)
    run_dots(cpu, operands, block, products);
  else if (block->m == 1 && block->n > 1 && !operands->b_is_column_major)
    run_single_row(cpu, operands, block, products);
  else
    run_block(cpu, operands, block, products);
}
