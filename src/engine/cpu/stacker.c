#include "engine/cpu/stacker.h"

#include "base/tuning.h"
#include "cpu/cpu.h"
#include "cpu/prefetcher.h"

struct bucket {
  uint32_t start;        /* its first slot */
  uint32_t count, depth; /* of the products that have been counted; the sum of their k */
};

/* Products are copied in fours, which may run past a bucket's end. */
enum { COPIED_AT_ONCE = 4 };

/* A block of A leads to a segment, and that to B's index. */
enum { AHEAD_INDEX = 6 };

/* B's values push the buckets out of the cache, and a store that misses holds up all later ones. */
enum { SLOTS_AHEAD = 8 };

salvo_status stacker_allocate(struct stacker *stacker, struct scope *scope) {
  const struct job *job = stacker->job;
  const int64_t usual = job->resources->settings->stack_products;
  stacker->precisions = job_precisions(job);
  const int64_t buckets = stacker->precisions * storage_longest_row(job->result);
  const int64_t useful = buckets * (min64(job->load->side[SIDE_A].longest_row, usual) + 1);
  stacker->slot_count =
      min64(max64(job->resources->settings->row_strip_products, 4 * buckets), useful);
  stacker->slots = SCOPE_NEW(scope, struct product,
                             1 + stacker->slot_count + max64(COPIED_AT_ONCE, SLOTS_AHEAD));
  for (int precision = 0; precision < stacker->precisions; precision++)
    stacker->cursors[precision] = SCOPE_ZEROED(scope, uint32_t, job->load->dimension[COLS].count);
  stacker->buckets = SCOPE_NEW(scope, struct bucket, buckets);
  stacker->blocks = SCOPE_NEW(scope, struct stack_block, usual);
  stacker->products = SCOPE_NEW(scope, struct product, 2 * usual + STACK_LOOKAHEAD);
  return scope->status;
}

void stacker_flush(struct stacker *stacker) {
  if (stacker->block_count == 0) return;
  zero_bytes(stacker->products + stacker->product_count, STACK_LOOKAHEAD * SIZEOF(struct product));
  const struct stack stack = {stacker->blocks, stacker->block_count, stacker->products};
  stacker->sink(&stack, stacker->sink_state);
  stacker->block_count = stacker->product_count = 0;
}

/* Counts the products found since the last call, which all have the k of this block of A. */
static void count_products(struct stacker *stacker, const struct row_strip *work,
                           const struct panel_block *a) {
  const struct dimension *dimension = stacker->job->load->dimension;
  const struct dimension inner = slice_dimension(stacker->job->load, work->slice);
  const int32_t *cols = stacker->job->result->col;
  int64_t *counts =
      stacker->tally->products[dimension[ROWS].size_class[work->row]][inner.size_class[a->col]];
  const uint32_t k = (uint32_t)inner.size[a->col];
  struct bucket *bucket = stacker->buckets;
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++)
    for (int precision = 0; precision < stacker->precisions; precision++, bucket++) {
      const uint32_t found =
          stacker->cursors[precision][cols[block]] - bucket->start - bucket->count;
      bucket->count += found;
      bucket->depth += k * found;
      counts[dimension[COLS].size_class[cols[block]]] += found;
    }
}

/* Moves the counted products onto the stack. */
static void close_buckets(struct stacker *stacker, const struct row_strip *work) {
  const struct storage *result = stacker->job->result;
  const struct dimension *dimension = stacker->job->load->dimension;
  const int64_t usual = stacker->job->resources->settings->stack_products;
  const struct bucket *next = stacker->buckets;
  bool *has_value = work->has_value;
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++, has_value++)
    for (int precision = 0; precision < stacker->precisions; precision++) {
      const struct bucket bucket = *next++;
      const int32_t col = result->col[block];
      stacker->cursors[precision][col] = 0;
      if (bucket.count == 0) continue;
      stacker->blocks[stacker->block_count++] =
          (struct stack_block){.offset = result->offset[block] - work->origin,
                               .m = dimension[ROWS].size[work->row],
                               .n = dimension[COLS].size[col],
                               .first = (uint32_t)stacker->product_count,
                               .count = bucket.count,
                               .depth = bucket.depth,
                               .overwrite = !*has_value,
                               .precision = (uint8_t)precision};
      *has_value = true;
      struct product *to = stacker->products + stacker->product_count;
      for (uint32_t i = 0; i < bucket.count; i += COPIED_AT_ONCE)
        memcpy(to + i, stacker->slots + bucket.start + i, COPIED_AT_ONCE * sizeof *to);
      if ((stacker->product_count += bucket.count) >= usual) stacker_flush(stacker);
    }
}

/* Takes blocks of A for as long as their products fit the slots, and none of C's blocks has more
 * than a stack. It leaves each one's number of products, plus 1, in its first cursor. */
static const struct panel_block *measure_run(const struct stacker *stacker,
                                             const struct row_strip *work,
                                             const struct panel_block *a,
                                             const struct panel_block *end) {
  const struct job *job = stacker->job;
  const int64_t blocks = work->blocks.end - work->blocks.begin;
  uint32_t *counts = stacker->cursors[0];
  for (int64_t i = 0; i < blocks; i++) counts[job->result->col[work->blocks.begin + i]] = 1;
  int64_t most = 0;
  for (int64_t left = stacker->slot_count / stacker->precisions;
       a < end && left >= blocks && most < job->resources->settings->stack_products; a++) {
    if (!strip_spans(work->strip, a->col)) continue;
    const int64_t *segment = strip_segments(work, a->col);
    const int32_t cutoff = filter_cutoff(job->load->thresholds[work->row], a->log_norm);
    for (const struct panel_block *b = work->strips->blocks + segment[0];
         b < work->strips->blocks + segment[1] && above_cutoff(b->log_norm, cutoff); b++) {
      const uint32_t count = counts[b->col];
      counts[b->col] += count != 0;
      left -= count != 0;
      most = max64(most, count);
    }
  }
  return a;
}

/* Makes room for the products of a run of A's blocks, and returns where that ends. A block adds at
 * most one product to a bucket. Usually the slots allow for that, and nothing need be measured. */
static const struct panel_block *open_buckets(struct stacker *stacker, const struct row_strip *work,
                                              const struct panel_block *a,
                                              const struct panel_block *end) {
  const int64_t length = min64(end - a, stacker->job->resources->settings->stack_products);
  const uint32_t stride = (uint32_t)length | 1; /* odd, to spread over the cache's sets */
  const bool fits =
      stacker->precisions * (work->blocks.end - work->blocks.begin) * stride <= stacker->slot_count;
  end = fits ? a + length : measure_run(stacker, work, a, end);
  uint32_t start = 1;
  struct bucket *bucket = stacker->buckets;
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++) {
    const int32_t col = stacker->job->result->col[block];
    const uint32_t capacity = fits ? stride : stacker->cursors[0][col] - 1;
    for (int precision = 0; precision < stacker->precisions; precision++, start += capacity) {
      stacker->cursors[precision][col] = start;
      *bucket++ = (struct bucket){start, 0, 0};
    }
    __builtin_prefetch(&stacker->slots[start - capacity]);
  }
  return end;
}

/* Puts the products of one block of A into their buckets, and returns how far into B's segment
 * those above the cutoff reach. */
static ALWAYS_INLINE int64_t add_segment(struct product *slots, uint32_t *cursors, uint32_t offset,
                                         int64_t k, int32_t cutoff, const struct panel_block *b,
                                         int64_t begin, int64_t end) {
  /* Columns differ within a segment, so several cursors can be read before any is written. */
  enum { AT_ONCE = 4 };
  for (; end - begin >= AT_ONCE && above_cutoff(b[begin + AT_ONCE - 1].log_norm, cutoff);
       begin += AT_ONCE) {
    struct panel_block met[AT_ONCE];
    uint32_t slot[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++) met[i] = b[begin + i], slot[i] = cursors[met[i].col];
    for (int i = 0; i < AT_ONCE; i++) {
      cursors[met[i].col] = slot[i] + (slot[i] != 0);
      slots[slot[i]] = (struct product){{offset, met[i].offset}, (uint32_t)k};
      __builtin_prefetch(&slots[slot[i] + SLOTS_AHEAD]);
    }
  }
  for (; begin < end && above_cutoff(b[begin].log_norm, cutoff); begin++) {
    const uint32_t slot = cursors[b[begin].col];
    cursors[b[begin].col] = slot + (slot != 0);
    slots[slot] = (struct product){{offset, b[begin].offset}, (uint32_t)k};
  }
  return begin;
}

/* The kernels prefetch mostly B. They take A's blocks in no order that the processor could foresee,
 * but it follows a very large one by itself. */
static inline void prefetch_block(const void *values, int64_t start, int64_t bytes) {
  prefetch_stretch(values, start, min64(bytes, PREFETCH_BYTES));
}

static void fill_buckets(struct stacker *stacker, const struct row_strip *work,
                         const void *a_values, const struct panel_block *a,
                         const struct panel_block *end) {
  const struct job *job = stacker->job;
  const struct packed_panels *packed = stacker->packed;
  const struct panel *panel = &job->load->side[SIDE_A].panels[work->slice];
  const int32_t *depths = slice_dimension(job->load, work->slice).size;
  const int32_t threshold = job->load->thresholds[work->row];
  const int64_t parts = packed ? type_parts(job->problem->type) : 1;
  const bool mixes = packed && stacker->precisions > 1;
  const struct panel_block *b_doubles = work->strips->blocks;
  const struct panel_block *b = mixes ? packed->b_singles : b_doubles;
  const int64_t unit = packed ? LANE_BYTES : type_bytes(job->problem->type);
  const int64_t rows = parts * job->load->dimension[ROWS].size[work->row];
  const int64_t step_bytes =
      unit * (packed ? round_up(rows, cpu_packed_lanes(job->resources->cpu)) : rows);
  const struct panel_block *uncounted = NULL;
  for (; a < end; a++) {
    if (!strip_spans(work->strip, a->col)) continue;
    if (end - a > AHEAD_INDEX && strip_spans(work->strip, a[AHEAD_INDEX].col)) {
      const char *later = (const char *)(b + *strip_segments(work, a[AHEAD_INDEX].col));
      __builtin_prefetch(later);
      __builtin_prefetch(later + CACHE_LINE);
    }
    const int64_t *segment = strip_segments(work, a->col);
    const int32_t cutoff = filter_cutoff(threshold, a->log_norm);
    int64_t next = segment[0];
    if (next == segment[1] || !above_cutoff(b[next].log_norm, cutoff)) continue;
    if (uncounted && depths[a->col] != depths[uncounted->col])
      count_products(stacker, work, uncounted);
    uncounted = a;
    const int64_t i = a - panel->blocks;
    const int64_t k = parts * depths[a->col];
    const int32_t in_double = cutoff + (mixes ? margin_of_block(job->mixing, a->log_norm) : 0);
    if (above_cutoff(b[next].log_norm, in_double)) {
      const uint32_t offset = packed ? packed->offsets[IN_DOUBLE][SIDE_A][i] : a->offset;
      prefetch_block(packed ? packed->values[IN_DOUBLE][SIDE_A] : a_values, offset * unit,
                     k * step_bytes);
      next = add_segment(stacker->slots, stacker->cursors[IN_DOUBLE], offset, k, in_double,
                         b_doubles, next, segment[1]);
    }
    if (!mixes || next == segment[1] || in_double == cutoff) continue;
    const uint32_t offset = packed->offsets[IN_SINGLE][SIDE_A][i];
    const int64_t steps = packed_steps(IN_SINGLE, k);
    prefetch_block(packed->values[IN_SINGLE][SIDE_A], offset * unit, steps * step_bytes);
    add_segment(stacker->slots, stacker->cursors[IN_SINGLE], offset, steps, cutoff, b, next,
                segment[1]);
  }
  if (uncounted) count_products(stacker, work, uncounted);
}

void stacker_add(struct stacker *stacker, const struct row_strip *work, const void *a_values) {
  const struct panel *panel = &stacker->job->load->side[SIDE_A].panels[work->slice];
  const struct panel_block *end = panel->blocks + panel->row_start[work->row + 1];
  for (const struct panel_block *a = panel->blocks + panel->row_start[work->row]; a < end;) {
    const struct panel_block *run_end = open_buckets(stacker, work, a, end);
    fill_buckets(stacker, work, a_values, a, run_end);
    close_buckets(stacker, work);
    a = run_end;
  }
}
