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

void tiles_multiply(const struct tile_set *tiles, const struct cpu_operands *operands,
                    const struct stack_block *block, const struct product *products) {
  const salvo_type type = operands->type;
  const int64_t element = type_bytes(type);
  /* A single row is stored like a single column, so it can be computed as the transposed product,
   * with vectors along the row. */
  const bool transposed = block->m == 1 && block->n > 1;
  const int64_t rows = transposed ? block->n : block->m, cols = transposed ? 1 : block->n;
  const enum side loaded = transposed ? SIDE_B : SIDE_A;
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
    run_tiles(kernels, job, vector_bytes, element, down, across);
    job.products += job.count;
    job.overwrite = false;
    job.c_ahead = 0;
  }
}
