#include "multiply/stacker.h"

struct bucket {
  /* Its products in the low half and the sum of their k in the high half: one addition for both. */
  uint64_t load;
  uint32_t tallied, cursor;
};

struct pending_product {
  struct product product;
  uint32_t bucket;
};

/* A stack is run once it is this fraction of its capacity, while its products are still in L1. */
enum { FLUSH_FRACTION = 8 };

salvo_status stacker_init(struct stacker *stacker, const struct workload *load, struct tally *tally,
                          struct scope *scope) {
  int64_t longest_c_row = 0;
  for (int64_t row = 0; row < load->dimension[ROWS].count; row++) {
    const salvo_range blocks = storage_row(load->result, row);
    longest_c_row = max64(longest_c_row, blocks.end - blocks.begin);
  }
  const int64_t usual = load->request->context->settings.stack_products;
  const int64_t capacity = usual + load->operands[SIDE_B].longest_row;
  const int64_t leftover = usual / FLUSH_FRACTION;
  *stacker = (struct stacker){.load = load, .pending_capacity = capacity, .tally = tally};
  stacker->bucket_of_col = SCOPE_ZEROED(scope, uint32_t, load->dimension[COLS].count);
  stacker->buckets = SCOPE_ZEROED(scope, struct bucket, longest_c_row + 1);
  stacker->pending = SCOPE_NEW(scope, struct pending_product, capacity);
  stacker->blocks = SCOPE_NEW(scope, struct stack_block, leftover + min64(capacity, longest_c_row));
  stacker->products = SCOPE_NEW(scope, struct product, leftover + capacity + STACK_LOOKAHEAD);
  return scope->status;
}

static void flush(struct stacker *stacker, bool continues) {
  if (stacker->block_count == 0) return;
  zero_bytes(stacker->products + stacker->product_count, STACK_LOOKAHEAD * SIZEOF(struct product));
  const struct stack stack = {stacker->blocks, stacker->block_count, stacker->products, continues};
  stacker->sink(&stack, stacker->sink_state);
  stacker->block_count = stacker->product_count = 0;
}

void stacker_flush(struct stacker *stacker) {
  flush(stacker, false);
}

/* Counts the products found since the last call, which all have one class of k. */
static void tally(struct stacker *stacker, const struct row_strip *work, int k_class) {
  const struct dimension *dimension = stacker->load->dimension;
  const int32_t *cols = stacker->load->result->col;
  int64_t *counts = stacker->tally->products[dimension[ROWS].size_class[work->row]][k_class];
  struct bucket *bucket = stacker->buckets + 1;
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++, bucket++) {
    counts[dimension[COLS].size_class[cols[block]]] += (uint32_t)bucket->load - bucket->tallied;
    bucket->tallied = (uint32_t)bucket->load;
  }
}

/* Moves the pending products onto the stack, block by block. */
static void sort_pending(struct stacker *stacker, const struct row_strip *work, int k_class) {
  if (stacker->pending_count == 0) return;
  tally(stacker, work, k_class);
  const salvo_range blocks = work->blocks;
  const struct storage *result = stacker->load->result;
  const int32_t m = stacker->load->dimension[ROWS].size[work->row];
  const int32_t *widths = stacker->load->dimension[COLS].size;
  struct stack_block *listed = stacker->blocks + stacker->block_count;
  uint32_t first = (uint32_t)stacker->product_count;
  struct bucket *buckets = stacker->buckets, *bucket = buckets + 1;
  for (int64_t block = blocks.begin; block < blocks.end; block++, bucket++) {
    const uint32_t count = (uint32_t)bucket->load;
    if (count == 0) continue;
    *listed++ = (struct stack_block){.offset = result->offset[block] - work->origin,
                                     .m = m,
                                     .n = widths[result->col[block]],
                                     .first = first,
                                     .count = count,
                                     .depth = (uint32_t)(bucket->load >> 32),
                                     .overwrite = !work->has_value[block - blocks.begin]};
    work->has_value[block - blocks.begin] = true;
    *bucket = (struct bucket){.cursor = first};
    first += count;
  }
  struct product *products = stacker->products;
  const struct pending_product *end = stacker->pending + stacker->pending_count;
  for (const struct pending_product *pending = stacker->pending; pending < end; pending++)
    products[buckets[pending->bucket].cursor++] = pending->product;
  stacker->block_count = listed - stacker->blocks;
  stacker->product_count = first;
  stacker->pending_count = 0;
}

static inline void add_segment(struct stacker *stacker, uint32_t a_offset, uint32_t k,
                               int32_t cutoff, const struct panel_block *b,
                               const struct panel_block *end) {
  const uint32_t *bucket_of_col = stacker->bucket_of_col;
  struct bucket *buckets = stacker->buckets;
  struct pending_product *pending = stacker->pending + stacker->pending_count;
  const uint64_t load = (uint64_t)k << 32 | 1;
  for (; b < end && b->log_norm > cutoff; b++) {
    const uint32_t bucket = bucket_of_col[b->col];
    *pending = (struct pending_product){{{a_offset, b->offset}, k}, bucket};
    pending += bucket != 0;
    buckets[bucket].load += load;
  }
  stacker->pending_count = pending - stacker->pending;
}

void stacker_add(struct stacker *stacker, const struct row_strip *work) {
  const int64_t slice = work->slice, row = work->row;
  const salvo_range blocks = work->blocks;
  const struct workload *load = stacker->load;
  const struct panel *panel = &load->operands[SIDE_A].panels[slice];
  const int32_t *depth = load->dimension[INNER].size + load->slice_first[slice];
  const uint8_t *depth_class = load->dimension[INNER].size_class + load->slice_first[slice];
  const int32_t *cols = load->result->col;
  const int32_t floor = load->floors[row];
  for (int64_t block = blocks.begin; block < blocks.end; block++)
    stacker->bucket_of_col[cols[block]] = (uint32_t)(block - blocks.begin + 1);

  int k_class = 0;
  const struct panel_block *end = panel->blocks + panel->row_start[row + 1];
  for (const struct panel_block *a = panel->blocks + panel->row_start[row]; a < end; a++) {
    if (!strip_spans(work->strip, a->col)) continue;
    const int64_t *start = strip_segments(work, a->col);
    if (stacker->pending_count + start[1] - start[0] > stacker->pending_capacity) {
      sort_pending(stacker, work, k_class);
      flush(stacker, true);
    }
    if (depth_class[a->col] != k_class) {
      if (stacker->pending_count > 0) tally(stacker, work, k_class);
      k_class = depth_class[a->col];
    }
    add_segment(stacker, a->offset, (uint32_t)depth[a->col], floor - a->log_norm,
                work->strips->blocks + start[0], work->strips->blocks + start[1]);
  }
  sort_pending(stacker, work, k_class);

  for (int64_t block = blocks.begin; block < blocks.end; block++)
    stacker->bucket_of_col[cols[block]] = 0;
  if (stacker->product_count > load->request->context->settings.stack_products / FLUSH_FRACTION)
    stacker_flush(stacker);
}
