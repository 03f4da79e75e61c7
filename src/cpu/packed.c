/* Covers the blocks of a packed stack with register tiles. */
#include "base/tuning.h"
#include "cpu/cpu.h"
#include "cpu/prefetcher.h"
#include "cpu/tile.h"

/* Takes the job's next chunk of products through all tiles, and returns where the chunk ends. */
static const struct product *run_chunk(const struct tile_set *tiles, const struct packed_job *whole,
                                       const struct stack_block *block, int64_t height,
                                       struct prefetcher *next_c) {
  const struct split bands = packed_bands(tiles, height);
  const struct product *end = NULL;
  struct packed_job job = *whole;
  for (int band = 0, row = 0; band < bands.parts; band++) {
    const int vectors = part_size(bands, band);
    const struct split across = split_evenly(block->n, tiles->packed_columns[vectors - 1]);
    job.above = (int64_t)row * LANE_BYTES;
    row += vectors << tiles->lane_shift;
    job.last_lanes = row < height ? 1 << tiles->lane_shift : whole->last_lanes;
    for (int tile = 0, column = 0; tile < across.parts; column += part_size(across, tile++)) {
      job.b = whole->b + (int64_t)column * LANE_BYTES;
      job.c = whole->c + job.above + column * whole->c_step;
      prefetcher_advance(next_c);
      end = tiles->packed[block->precision][vectors - 1][part_size(across, tile) - 1](&job);
    }
  }
  return end;
}

static ALWAYS_INLINE void run_block(const struct cpu *cpu, const struct packed_operands *operands,
                                    const struct stack_block *block,
                                    const struct product *products) {
  const struct tile_set *tiles = cpu->tiles;
  const int64_t height = (int64_t)block->m * operands->parts;
  const int64_t vectors = ((height - 1) >> tiles->lane_shift) + 1;
  const int64_t b_step = (int64_t)block->n * LANE_BYTES, c_bytes = height * b_step;
  /* The nearest power of two will do, and saves a division. */
  const int b_shift = 63 - __builtin_clzll((uint64_t)(b_step * products->k) | 1);
  struct packed_job job = {
      .a = operands->panel[block->precision][SIDE_A],
      .b = operands->panel[block->precision][SIDE_B],
      .above = 0,
      .b_step = b_step,
      .c = (char *)(operands->c + block->offset * operands->parts),
      .c_step = height * LANE_BYTES,
      .last_lanes = height - ((vectors - 1) << tiles->lane_shift),
      .products = products,
      .end = products + block->count,
      .most_steps = block->precision == IN_SINGLE ? operands->chain : INT64_MAX,
      .lookahead = min64((PACKED_PREFETCH_BYTES >> b_shift) + 1, STACK_LOOKAHEAD),
      .unit = operands->unit,
      .overwrite = block->overwrite};
  const int64_t c_ahead = max64(c_bytes, PREFETCH_BYTES / 4);
  if (vectors <= TILE_VECTORS && block->n <= tiles->packed_columns[vectors - 1]) {
    const packed_kernel kernel = tiles->packed[block->precision][vectors - 1][block->n - 1];
    prefetch_stretch(job.c, c_ahead, c_bytes);
    while ((job.products = kernel(&job)) < job.end) job.overwrite = false;
    return;
  }
  job.most_steps = min64(job.most_steps, cpu->chunk_bytes / (job.c_step + b_step));
  const int64_t fewest_tiles = vectors * block->n / ((int64_t)TILE_VECTORS * TILE_COLUMNS) + 1;
  struct prefetcher next_c = prefetcher_over(job.c, c_ahead, c_bytes, fewest_tiles);
  while ((job.products = run_chunk(tiles, &job, block, height, &next_c)) < job.end)
    job.overwrite = false;
}

void cpu_run_packed(const struct cpu *cpu, const struct packed_operands *operands,
                    const struct stack *stack, int64_t flop[PRECISIONS]) {
  for (const struct stack_block *block = stack->blocks; block < stack->blocks + stack->block_count;
       block++) {
    if (block->m == 0 || block->n == 0) continue;
    run_block(cpu, operands, block, stack->products + block->first);
    flop[block->precision] += 2 * (int64_t)block->m * block->n * block->depth;
  }
}

int64_t cpu_packed_lanes(const struct cpu *cpu) {
  return (int64_t)1 << cpu->tiles->lane_shift;
}
