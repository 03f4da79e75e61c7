#include "engine/cpu/sweeper.h"

/* A block of A leads to a segment, that to B's index, and that to B's values. Each is prefetched
 * this many blocks of A ahead. */
enum { AHEAD_VALUES = 2, AHEAD_INDEX = 4, AHEAD_SEGMENT = 6 };

salvo_status sweeper_init(struct sweeper *sweeper, const struct job *job, struct tally *tally,
                          struct scope *scope) {
  *sweeper =
      (struct sweeper){job, SCOPE_ZEROED(scope, char *, job->load->dimension[COLS].count), tally,
                       SCOPE_ZEROED(scope, struct panel_block,
                                    job->load->side[SIDE_B].longest_row + SWEEP_LOOKAHEAD)};
  return scope->status;
}

/* Sweeps only add, so the blocks without a value are zeroed, a run at a time. */
static void set_targets(struct sweeper *sweeper, const struct row_strip *work, char *c,
                        int64_t element) {
  const int64_t *offset = sweeper->job->result->offset + work->blocks.begin;
  const int32_t *col = sweeper->job->result->col + work->blocks.begin;
  const int64_t count = work->blocks.end - work->blocks.begin, origin = work->origin;
  char **targets = sweeper->targets;
  for (int64_t i = 0; i < count; i++) targets[col[i]] = c + (offset[i] - origin) * element;
  for (int64_t begin = 0, end = 0; begin < count; begin = end + 1) {
    const bool *next = memchr(work->has_value + begin, true, (size_t)(count - begin));
    end = next ? next - work->has_value : count;
    zero_bytes(targets[col[begin]], (offset[end] - offset[begin]) * element);
    while (end + 1 < count && work->has_value[end + 1]) end++;
  }
  memset(work->has_value, true, (size_t)count);
}

/* The segments that a later block of A meets, which may be in a later row of A. Without one, those
 * of the strip's first row. */
static inline const int64_t *segments_ahead(const struct row_strip *work,
                                            const struct panel_block *a,
                                            const struct panel_block *panel_end, int distance) {
  const bool exists = panel_end - a > distance && strip_spans(work->strip, a[distance].col);
  return strip_segments(work, exists ? a[distance].col : work->strip->first_row);
}

static bool may_lack_blocks(const struct job *job, const struct row_strip *work) {
  return job->lacks_blocks || !columns_are_stored_alike(job, work->row, work->strip->first_col,
                                                        work->strip->end_col - 1);
}

/* Picks out the products whose blocks C has, which costs less than mispredicted branches in the
 * kernel would. */
static void keep_wanted(const struct sweeper *sweeper, struct sweep *sweep) {
  char *const *targets = sweeper->targets;
  const int32_t cutoff = sweep->cutoff;
  struct panel_block *next = sweeper->wanted;
  for (const struct panel_block *b = sweep->first, *end = sweep->end;
       b < end && above_cutoff(b->log_norm, cutoff); b++) {
    *next = *b;
    next += targets[b->col] != NULL;
  }
  sweep->first = sweeper->wanted;
  sweep->end = next;
}

/* Runs one segment, and returns the columns that it multiplied. `counts` is by their class. */
static int64_t run_segment(const struct job *job, struct sweep *sweep, int64_t *counts) {
  const struct dimension *cols = &job->load->dimension[COLS];
  const struct panel_block *end = sweep->end;
  int64_t columns = 0;
  while (sweep->first < end && above_cutoff(sweep->first->log_norm, sweep->cutoff)) {
    const int size_class = cols->size_class[sweep->first->col];
    sweep->n = cols->size[sweep->first->col];
    if (size_class == RARE_SIZES)
      for (sweep->end = sweep->first; sweep->end < end && cols->size[sweep->end->col] == sweep->n;)
        sweep->end++;
    const int64_t products = cpu_run_sweep(job->resources->cpu, sweep);
    counts[size_class] += products;
    columns += products * sweep->n;
    sweep->first = sweep->end;
  }
  return columns;
}

void sweeper_add(struct sweeper *sweeper, const struct row_strip *work,
                 const struct cpu_operands *operands) {
  const struct job *job = sweeper->job;
  const struct panel *panel = &job->load->side[SIDE_A].panels[work->slice];
  const struct dimension *rows = &job->load->dimension[ROWS], *inner = &job->load->dimension[INNER];
  const struct panel_block *b_index = work->strips->blocks;
  const int64_t element = type_bytes(operands->type), origin = job->load->slice_first[work->slice];
  set_targets(sweeper, work, operands->c, element);

  struct sweep sweep = {.type = operands->type,
                        .m = rows->size[work->row],
                        .b = operands->panel[SIDE_B],
                        .targets = sweeper->targets};
  const struct panel_block *panel_end = panel->blocks + panel_block_count(panel);
  const struct panel_block *end = panel->blocks + panel->row_start[work->row + 1];
  const bool lacks_blocks = may_lack_blocks(job, work);
  int64_t area = 0;
  for (const struct panel_block *a = panel->blocks + panel->row_start[work->row]; a < end; a++) {
    if (!strip_spans(work->strip, a->col)) continue;
    __builtin_prefetch(segments_ahead(work, a, panel_end, AHEAD_SEGMENT));
    __builtin_prefetch(b_index + *segments_ahead(work, a, panel_end, AHEAD_INDEX));
    if (panel_end - a > AHEAD_INDEX) {
      const char *values = (const char *)operands->panel[SIDE_A] + a[AHEAD_INDEX].offset * element;
      for (int64_t line = 0; line < 4; line++) __builtin_prefetch(values + line * CACHE_LINE);
    }
    const int64_t *start = strip_segments(work, a->col);
    const int64_t *later = segments_ahead(work, a, panel_end, AHEAD_VALUES);
    int64_t *counts =
        sweeper->tally->products[rows->size_class[work->row]][inner->size_class[origin + a->col]];
    sweep.cutoff = filter_cutoff(job->load->thresholds[work->row], a->log_norm);
    sweep.k = inner->size[origin + a->col];
    sweep.a = (const char *)operands->panel[SIDE_A] + a->offset * element;
    for (int bin = 0; bin < work->strips->bins; bin++) {
      sweep.first = b_index + start[bin];
      sweep.end = b_index + start[bin + 1];
      sweep.later = b_index + later[bin];
      if (lacks_blocks) keep_wanted(sweeper, &sweep);
      area += sweep.k * run_segment(job, &sweep, counts);
    }
  }
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++)
    sweeper->targets[job->result->col[block]] = NULL;
  sweeper->tally->flop[job->resources->cpu->own] += 2 * area * sweep.m;
}
