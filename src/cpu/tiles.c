/* Covers a block of C with register tiles. */
#include "base/element.h"
#include "base/tuning.h"
#include "cpu/providers.h"

/* How many of the products, from the first, have operands that fit L1 together. */
static int64_t chunk_length(const struct product *products, int64_t count, int64_t bytes_per_k) {
  int64_t length = 1;
  for (int64_t depth = products[0].k; length < count; length++) {
    depth += products[length].k;
    if (depth * bytes_per_k > CHUNK_BYTES) break;
  }
  return length;
}

static void run_tiles(const tile_kernel (*kernels)[TILE_COLUMNS], struct tile_job whole,
                      int64_t vector_bytes, int64_t element, struct split down,
                      struct split across) {
  struct tile_job job = whole;
  for (int j = 0, column = 0; j < across.parts; column += part_size(across, j++)) {
    job.broadcast = whole.broadcast + column * element;
    for (int i = 0, vector = 0; i < down.parts; vector += part_size(down, i++)) {
      const int vectors = part_size(down, i);
      const int64_t top = vector * vector_bytes;
      job.loaded = whole.loaded + top;
      job.c = whole.c + top + column * whole.c_step;
      job.last_vector = min64((vectors - 1) * vector_bytes, whole.last_vector - top);
      kernels[vectors - 1][part_size(across, j) - 1](&job);
    }
  }
}

/* Asks for a stretch of memory a few lines at a time, so that the requests spread over the
 * arithmetic. */
struct trickle {
  const char *start;
  int64_t bytes, done, share;
};

static struct trickle trickle_over(const char *start, int64_t bytes, int64_t turns) {
  return (struct trickle){start, bytes, 0, ceil_div(bytes, turns)};
}

static void trickle_on(struct trickle *trickle) {
  for (const int64_t end = min64(trickle->done + trickle->share, trickle->bytes);
       trickle->done < end; trickle->done += CACHE_LINE)
    __builtin_prefetch(trickle->start + trickle->done, 0, 2);
}

/* A product that overflows L1 by itself. Each strip of A is copied to where its lines neither
 * straddle nor collide, and stays in L1 while B passes by. */
static void run_large_product(const tile_kernel (*kernels)[TILE_COLUMNS],
                              const struct tile_job *whole, int64_t vector_bytes, int64_t element,
                              struct split down, struct split across) {
  _Alignas(CACHE_LINE) char strip[STRIP_DEPTH * TILE_VECTORS * CACHE_LINE];
  const struct product *product = whole->products, *next = product + 1;
  const int a_side = whole->loaded_side, b_side = 1 - a_side;
  const struct split deep = split_evenly(product->k, STRIP_DEPTH);
  const int64_t turns = (int64_t)deep.parts * down.parts * across.parts;
  const int64_t c_bytes = whole->c_ahead ? whole->c_step * whole->broadcast_step / element : 0;
  struct trickle ahead[] = {trickle_over(whole->loaded + element * next->offset[a_side],
                                         whole->loaded_step * product->k, turns),
                            trickle_over(whole->broadcast + element * next->offset[b_side],
                                         whole->broadcast_step * product->k, turns),
                            trickle_over(whole->c + c_bytes, c_bytes, turns)};
  struct product piece = {{0, 0}, 0};
  struct tile_job job = {.loaded = strip,
                         .broadcast_step = whole->broadcast_step,
                         .c_step = whole->c_step,
                         .products = &piece,
                         .count = 1};
  for (int d = 0, k = 0; d < deep.parts; k += part_size(deep, d++)) {
    const char *a = whole->loaded + element * product->offset[a_side] + k * whole->loaded_step;
    const char *b =
        whole->broadcast + element * product->offset[b_side] + k * whole->broadcast_step;
    piece.k = (uint32_t)part_size(deep, d);
    job.overwrite = whole->overwrite && d == 0;
    for (int i = 0, vector = 0; i < down.parts; vector += part_size(down, i++)) {
      const int vectors = part_size(down, i);
      const int64_t top = vector * vector_bytes;
      job.loaded_step = vectors * vector_bytes;
      job.last_vector = min64((vectors - 1) * vector_bytes, whole->last_vector - top);
      for (int64_t p = 0; p < piece.k; p++)
        copy_bytes(strip + p * job.loaded_step, a + p * whole->loaded_step + top,
                   job.last_vector + vector_bytes);
      for (int j = 0, column = 0; j < across.parts; column += part_size(across, j++)) {
        job.broadcast = b + column * element;
        job.c = whole->c + top + column * whole->c_step;
        for (int t = 0; t < COUNT_OF(ahead); t++) trickle_on(&ahead[t]);
        kernels[vectors - 1][part_size(across, j) - 1](&job);
      }
    }
  }
}

void tiles_multiply(const struct tile_set *tiles, const struct cpu_operands *operands,
                    const struct stack_block *block, const struct product *products) {
  const salvo_type type = operands->type;
  const int64_t element = type_bytes(type);
  /* A single row is stored like a single column, so it can be computed as the transposed product,
   * with vectors along the row. */
  const bool transposed = block->m == 1 && block->n > 1;
  const int64_t rows = transposed ? block->n : block->m, cols = transposed ? 1 : block->n;
  const int loaded = transposed ? SIDE_B : SIDE_A;
  struct tile_job job = {.loaded = operands->panel[loaded],
                         .broadcast = operands->panel[1 - loaded],
                         .loaded_side = loaded,
                         .loaded_step = rows * element,
                         .broadcast_step = cols * element,
                         .c = (char *)operands->c + block->offset * element,
                         .c_step = rows * element,
                         .products = products,
                         .count = block->count,
                         .overwrite = block->overwrite};
  if (rows == 1 && !type_is_complex(type)) {
    tiles->dot[type_is_double(type)](&job);
    return;
  }

  const struct vector_choice choice = choose_vectors(tiles, job.c_step);
  const int64_t vector_bytes = choice.bytes, vectors = choice.count;
  const tile_kernel(*kernels)[TILE_COLUMNS] =
      tiles->shapes[type_is_double(type)][choice.width]->tile[type_is_complex(type)];
  const int64_t bytes_per_k = (rows + cols) * element;
  const uint32_t product_bytes = (uint32_t)min64(bytes_per_k * products[0].k + 1, PREFETCH_BYTES);
  job.lookahead = min64((uint32_t)PREFETCH_BYTES / product_bytes, STACK_LOOKAHEAD);
  job.c_ahead = max64(job.c_step * cols, PREFETCH_BYTES / 4);
  job.last_vector = job.c_step - vector_bytes;
  if (vectors <= TILE_VECTORS && cols <= tiles->columns[vectors - 1]) {
    kernels[vectors - 1][cols - 1](&job);
    return;
  }

  /* An even split leaves the last tile the two vectors that overlapping needs. */
  const struct split down = split_evenly(vectors, TILE_VECTORS);
  const struct split across = split_evenly(cols, tiles->columns[part_size(down, 0) - 1]);
  for (int64_t left = block->count; left > 0; left -= job.count) {
    job.count = chunk_length(job.products, left, bytes_per_k);
    job.lookahead = min64(max64(job.lookahead, job.count), STACK_LOOKAHEAD);
    if (job.products->k * bytes_per_k > LARGE_PRODUCT_BYTES && across.parts >= 4)
      run_large_product(kernels, &job, vector_bytes, element, down, across);
    else
      run_tiles(kernels, job, vector_bytes, element, down, across);
    job.products += job.count;
    job.overwrite = false;
    job.c_ahead = 0;
  }
}
