#include "multiply/sweeper.h"

/* How many blocks of A ahead each link is fetched, on the way from A's index to B's values. */
enum { AHEAD_VALUES = 2, AHEAD_INDEX = 4, AHEAD_SEGMENT = 6 };

salvo_status sweeper_init(struct sweeper *sweeper, const struct plan *plan, struct tally *tally,
                          struct scope *scope) {
  const int64_t cols = plan->request.outer[COLS].local_count;
  *sweeper =
      (struct sweeper){plan, SCOPE_ZEROED(scope, struct sweep_target, cols), tally,
                       SCOPE_NEW(scope, struct panel_block, plan->operands[SIDE_B].longest_row)};
  return scope->status;
}

/* Sweeps only add, so the blocks without a value are zeroed, a run at a time. */
static void zero_new_blocks(const struct plan *plan, salvo_range blocks) {
  const struct storage *result = plan->result;
  const int64_t element = type_bytes(plan->request.type);
  bool *has_value = plan->has_value;
  for (int64_t begin = blocks.begin, end = 0; begin < blocks.end; begin = end + 1) {
    for (end = begin; end < blocks.end && !has_value[end]; end++) has_value[end] = true;
    zero_bytes(storage_values(result, begin, element),
               (result->offset[end] - result->offset[begin]) * element);
  }
}

static void set_targets(struct sweeper *sweeper, salvo_range blocks) {
  const struct storage *result = sweeper->plan->result;
  const struct axis *cols = &sweeper->plan->request.outer[COLS];
  const int64_t element = type_bytes(sweeper->plan->request.type);
  for (int64_t block = blocks.begin; block < blocks.end; block++) {
    const int32_t col = result->col[block];
    sweeper->targets[col] = (struct sweep_target){.offset = result->offset[block] * element,
                                                  .columns = cols->local_size[col]};
  }
}

/* Tallies the products since the last call, which all have the size of inner block k. Returns their
 * flops. */
static int64_t tally(struct sweeper *sweeper, const struct row_strip *work, int32_t k) {
  const struct request *request = &sweeper->plan->request;
  const struct axis *rows = &request->outer[ROWS], *cols = &request->outer[COLS];
  const int32_t *result_cols = sweeper->plan->result->col;
  int64_t *counts =
      sweeper->tally
          ->products[rows->size_class[rows->global[work->row]]][request->inner->size_class[k]];
  int64_t columns = 0;
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++) {
    struct sweep_target *target = &sweeper->targets[result_cols[block]];
    counts[cols->size_class[cols->global[result_cols[block]]]] += target->products;
    columns += (int64_t)target->products * target->columns;
    target->products = 0;
  }
  return 2 * columns * rows->local_size[work->row] * request->inner->size[k];
}

/* The segment of a later block of A, which may be in a later row; the strip's first if none. */
static const int64_t *segment_ahead(const struct row_strip *work, const struct panel_block *a,
                                    const struct panel_block *panel_end, int distance) {
  const bool exists = panel_end - a > distance && strip_spans(work->strip, a[distance].col);
  return strip_segment(work, exists ? a[distance].col : work->strip->first_row);
}

/* Where C lacks many of the products' blocks, picking out the others first is cheaper than the
 * kernel's mispredicted branches. */
static void keep_wanted(const struct sweeper *sweeper, struct sweep *sweep) {
  struct panel_block *next = sweeper->wanted;
  for (const struct panel_block *b = sweep->first; b < sweep->end && b->level > sweep->cutoff;
       b++) {
    *next = *b;
    next += sweeper->targets[b->col].columns > 0;
  }
  sweep->first = sweeper->wanted;
  sweep->end = next;
}

int64_t sweeper_add(struct sweeper *sweeper, const struct row_strip *work,
                    const struct cpu_operands *operands) {
  const struct plan *plan = sweeper->plan;
  const struct panel *panel = &plan->operands[SIDE_A].panels[work->slice];
  const struct axis *rows = &plan->request.outer[ROWS], *inner = plan->request.inner;
  const int32_t *member = plan->slices.member + plan->slices.first[work->slice];
  const struct panel_block *b_index = work->strips->blocks;
  const int64_t element = type_bytes(operands->type);
  zero_new_blocks(plan, work->blocks);
  set_targets(sweeper, work->blocks);

  struct sweep sweep = {.type = operands->type,
                        .m = rows->local_size[work->row],
                        .b = operands->panel[SIDE_B],
                        .c = operands->c,
                        .targets = sweeper->targets};

  const struct panel_block *panel_end = panel->blocks + panel_block_count(panel);
  const struct panel_block *end = panel->blocks + panel->row_start[work->row + 1];
  const bool lacks_blocks =
      plan->request.retain_sparsity ||
      !columns_are_stored_alike(&plan->request, work->row, work->strip->first_col,
                                work->strip->end_col - 1);
  int64_t flop = 0;
  int32_t untallied_k = -1;
  for (const struct panel_block *a = panel->blocks + panel->row_start[work->row]; a < end; a++) {
    if (!strip_spans(work->strip, a->col)) continue;
    __builtin_prefetch(segment_ahead(work, a, panel_end, AHEAD_SEGMENT));
    __builtin_prefetch(b_index + *segment_ahead(work, a, panel_end, AHEAD_INDEX));
    if (panel_end - a > AHEAD_INDEX) {
      const char *values = (const char *)operands->panel[SIDE_A] + a[AHEAD_INDEX].offset * element;
      for (int64_t line = 0; line < 4; line++) __builtin_prefetch(values + line * CACHE_LINE);
    }
    const int64_t *segment = strip_segment(work, a->col);
    sweep.first = b_index + segment[0];
    sweep.end = b_index + segment[1];
    sweep.cutoff = plan->floors[work->row] - a->level;
    if (lacks_blocks) keep_wanted(sweeper, &sweep);
    if (sweep.first == sweep.end || sweep.first->level <= sweep.cutoff) continue;
    const int32_t k = member[a->col];
    if (untallied_k >= 0 && inner->size[k] != sweep.k) flop += tally(sweeper, work, untallied_k);
    untallied_k = k;
    sweep.k = inner->size[k];
    sweep.a = (const char *)operands->panel[SIDE_A] + a->offset * element;
    sweep.later = b_index + *segment_ahead(work, a, panel_end, AHEAD_VALUES);
    cpu_run_sweep(&plan->request.context->cpu, &sweep);
  }
  if (untallied_k >= 0) flop += tally(sweeper, work, untallied_k);
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++)
    sweeper->targets[plan->result->col[block]] = (struct sweep_target){0};
  return flop;
}
