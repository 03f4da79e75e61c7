#include "engine/cpu/coarse/flop_count.h"

#include "cpu/cpu.h"

/* A count of some blocks of B: how many there are of each class, and the sum of their widths. */
struct b_run {
  int64_t blocks[SIZE_CLASSES], columns;
};

/* Whether each block of A meets its whole row of B, so that each row of B need be counted only
 * once. */
static bool takes_whole_rows(const struct problem *problem) {
  return problem->eps == 0 && !problem->retain_sparsity && !problem->c_mirror_form;
}

salvo_status flop_counter_init(struct flop_counter *counter, const struct job *job,
                               struct scope *scope) {
  *counter = (struct flop_counter){.job = job};
  if (takes_whole_rows(job->problem))
    counter->b_rows = SCOPE_NEW(scope, struct b_run, job->load->dimension[INNER].count);
  else
    counter->hits = SCOPE_ZEROED(scope, uint32_t, job->load->dimension[COLS].count);
  return scope->status;
}

static inline void add_blocks(struct b_run *run, const struct dimension *cols, int32_t col,
                              int64_t count) {
  run->blocks[cols->size_class[col]] += count;
  run->columns += count * cols->size[col];
}

static struct b_run count_whole_rows(const struct flop_counter *counter,
                                     const struct panel_block *a, const struct panel_block *end) {
  struct b_run met = {{0}, 0};
  for (; a < end; a++) {
    const struct b_run *row = &counter->b_rows[a->col];
    for (int n = 0; n < SIZE_CLASSES; n++) met.blocks[n] += row->blocks[n];
    met.columns += row->columns;
  }
  return met;
}

static inline void count_hit(void *hits, int32_t col) {
  ((uint32_t *)hits)[col]++;
}

/* Where a row of B has every column and the filter passes most, it is quicker to count the misses.
 * Returns the number of such rows, which is to be added to each column's hits. */
static uint32_t count_hits(const struct flop_counter *counter, const struct panel *b_panel,
                           int32_t threshold, const struct panel_block *a,
                           const struct panel_block *end) {
  const int64_t columns = counter->job->load->dimension[COLS].count;
  const bool has_full_rows = counter->job->load->side[SIDE_B].longest_row == columns;
  uint32_t full_rows = 0;
  for (const struct panel_block *next = a; has_full_rows && next < end; next++) {
    if (!meets_full_row(*next, threshold, b_panel, columns, columns / 2)) continue;
    visit_products(a, next, threshold, *b_panel, count_hit, counter->hits);
    a = next + 1;
    full_rows++;
    const struct panel_block *b = b_panel->blocks + b_panel->row_start[next->col + 1] - 1;
    for (; !above_cutoff(b->log_norm, filter_cutoff(threshold, next->log_norm)); b--)
      counter->hits[b->col]--;
  }
  visit_products(a, end, threshold, *b_panel, count_hit, counter->hits);
  return full_rows;
}

/* Columns that the row of C lacks collect hits too, so those that it has are cleared first. */
static struct b_run count_one_by_one(const struct flop_counter *counter,
                                     const struct panel *b_panel, int64_t row,
                                     const struct panel_block *a, const struct panel_block *end) {
  const struct workload *load = counter->job->load;
  const salvo_range blocks = storage_row(counter->job->result, row);
  const int32_t *cols = counter->job->result->col;
  uint32_t *hits = counter->hits;
  for (int64_t block = blocks.begin; block < blocks.end; block++) hits[cols[block]] = 0;
  const uint32_t full_rows = count_hits(counter, b_panel, load->thresholds[row], a, end);
  struct b_run met = {{0}, 0};
  for (int64_t block = blocks.begin; block < blocks.end; block++)
    add_blocks(&met, &load->dimension[COLS], cols[block],
               (uint32_t)(full_rows + hits[cols[block]]));
  return met;
}

void flop_counter_add(const struct flop_counter *counter, int64_t slice, struct tally *tally) {
  const struct workload *load = counter->job->load;
  const struct panel *a = &load->side[SIDE_A].panels[slice];
  const struct panel *b = &load->side[SIDE_B].panels[slice];
  const struct dimension *rows = &load->dimension[ROWS];
  const struct dimension inner = slice_dimension(load, slice);
  for (int64_t k = 0; counter->b_rows && k < b->rows; k++) {
    counter->b_rows[k] = (struct b_run){{0}, 0};
    for (uint32_t i = b->row_start[k]; i < b->row_start[k + 1]; i++)
      add_blocks(&counter->b_rows[k], &load->dimension[COLS], b->blocks[i].col, 1);
  }
  int64_t flop = 0;
#pragma omp for schedule(dynamic, 8) nowait
  for (int64_t row = 0; row < a->rows; row++) {
    const struct panel_block *row_end = a->blocks + a->row_start[row + 1];
    for (const struct panel_block *run = a->blocks + a->row_start[row], *end = run; run < row_end;
         run = end) {
      while (end < row_end && inner.size[end->col] == inner.size[run->col]) end++;
      const struct b_run met = counter->b_rows ? count_whole_rows(counter, run, end)
                                               : count_one_by_one(counter, b, row, run, end);
      for (int n = 0; n < SIZE_CLASSES; n++)
        tally->products[rows->size_class[row]][inner.size_class[run->col]][n] += met.blocks[n];
      flop += 2 * met.columns * rows->size[row] * inner.size[run->col];
    }
  }
  tally->flop[counter->job->resources->cpu->own] += flop;
}
