#include "engine/cpu/stacker.h"

struct bucket {
  /* The low half counts the bucket's products, and the high half sums their k. One addition does
   * both. */
  uint64_t sums;
  uint32_t tallied, cursor;
};

struct pending_product {
  struct product product;
  uint32_t bucket;
};

/* A stack is run once it is this fraction of its capacity, while its products are still in L1. */
enum { FLUSH_FRACTION = 8 };

salvo_status stacker_init(struct stacker *stacker, const struct job *job, struct tally *tally,
                          stack_sink sink, void *sink_state, struct scope *scope) {
  const int64_t longest_c_row = storage_longest_row(job->result);
  const int64_t usual = job->resources->settings->stack_products;
  const int64_t capacity = usual + job->load->side[SIDE_B].longest_row;
  const int64_t leftover = usual / FLUSH_FRACTION;
  *stacker = (struct stacker){.job = job,
                              .sink = sink,
                              .sink_state = sink_state,
                              .pending_capacity = capacity,
                              .tally = tally};
  stacker->bucket_of_col = SCOPE_ZEROED(scope, uint32_t, job->load->dimension[COLS].count);
  stacker->buckets = SCOPE_ZEROED(scope, struct bucket, longest_c_row + 1);
  stacker->pending = SCOPE_NEW(scope, struct pending_product, capacity);
  stacker->blocks = SCOPE_NEW(scope, struct stack_block, leftover + min64(capacity, longest_c_row));
  stacker->products = SCOPE_NEW(scope, struct product, leftover + capacity + STACK_LOOKAHEAD);
  return scope->status;
}

void stacker_flush(struct stacker *stacker) {
  if (stacker->block_count == 0) return;
  zero_bytes(stacker->products + stacker->product_count, STACK_LOOKAHEAD * SIZEOF(struct product));
  const struct stack stack = {stacker->blocks, stacker->block_count, stacker->products};
  stacker->sink(&stack, stacker->sink_state);
  stacker->block_count = stacker->product_count = 0;
}

/* Counts the products found since the last call, which all have one class of k. */
static void count_products(struct stacker *stacker, const struct row_strip *work, int k_class) {
  const struct dimension *dimension = stacker->job->load->dimension;
  const int32_t *cols = stacker->job->result->col;
  int64_t *counts = stacker->tally->products[dimension[ROWS].size_class[work->row]][k_class];
  struct bucket *bucket = stacker->buckets + 1;
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++, bucket++) {
    counts[dimension[COLS].size_class[cols[block]]] += (uint32_t)bucket->sums - bucket->tallied;
    bucket->tallied = (uint32_t)bucket->sums;
  }
}

/* Moves the pending products onto the stack, block by block. */
static void sort_pending(struct stacker *stacker, const struct row_strip *work, int k_class) {
  if (stacker->pending_count == 0) return;
  count_products(stacker, work, k_class);
  const salvo_range blocks = work->blocks;
  const struct storage *result = stacker->job->result;
  const int32_t m = stacker->job->load->dimension[ROWS].size[work->row];
  const int32_t *widths = stacker->job->load->dimension[COLS].size;
  struct stack_block *listed = stacker->blocks + stacker->block_count;
  uint32_t first = (uint32_t)stacker->product_count;
  struct bucket *buckets = stacker->buckets, *bucket = buckets + 1;
  for (int64_t block = blocks.begin; block < blocks.end; block++, bucket++) {
    const uint32_t count = (uint32_t)bucket->sums;
    if (count == 0) continue;
    *listed++ = (struct stack_block){.offset = result->offset[block] - work->origin,
                                     .m = m,
                                     .n = widths[result->col[block]],
                                     .first = first,
                                     .count = count,
                                     .depth = (uint32_t)(bucket->sums >> 32),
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
  const uint64_t sums = (uint64_t)k << 32 | 1;
  for (; b < end && above_cutoff(b->log_norm, cutoff); b++) {
    const uint32_t bucket = bucket_of_col[b->col];
    *pending = (struct pending_product){{{a_offset, b->offset}, k}, bucket};
    pending += bucket != 0;
    buckets[bucket].sums += sums;
  }
  stacker->pending_count = pending - stacker->pending;
}

void stacker_add(struct stacker *stacker, const struct row_strip *work) {
  const int64_t slice = work->slice, row = work->row;
  const salvo_range blocks = work->blocks;
  const struct job *job = stacker->job;
  const struct panel *panel = &job->load->side[SIDE_A].panels[slice];
  const struct dimension inner = slice_dimension(job->load, slice);
  const int32_t *cols = job->result->col;
  const int32_t threshold = job->load->thresholds[row];
  for (int64_t block = blocks.begin; block < blocks.end; block++)
    stacker->bucket_of_col[cols[block]] = (uint32_t)(block - blocks.begin + 1);

  int k_class = 0;
  const struct panel_block *end = panel->blocks + panel->row_start[row + 1];
  for (const struct panel_block *a = panel->blocks + panel->row_start[row]; a < end; a++) {
    if (!strip_spans(work->strip, a->col)) continue;
    const int64_t *start = strip_segments(work, a->col);
    if (stacker->pending_count + start[1] - start[0] > stacker->pending_capacity) {
      sort_pending(stacker, work, k_class);
      stacker_flush(stacker);
    }
    if (inner.size_class[a->col] != k_class) {
      if (stacker->pending_count > 0) count_products(stacker, work, k_class);
      k_class = inner.size_class[a->col];
    }
    add_segment(stacker, a->offset, (uint32_t)inner.size[a->col],
                filter_cutoff(threshold, a->log_norm), work->strips->blocks + start[0],
                work->strips->blocks + start[1]);
  }
  sort_pending(stacker, work, k_class);

  for (int64_t block = blocks.begin; block < blocks.end; block++)
    stacker->bucket_of_col[cols[block]] = 0;
  if (stacker->product_count > job->resources->settings->stack_products / FLUSH_FRACTION)
    stacker_flush(stacker);
}
