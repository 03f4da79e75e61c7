#include "multiply/merging/census.h"

/* Some blocks from a row of B: how many of each class, and their columns. */
struct lines {
  int64_t blocks[SIZE_CLASSES], columns;
};

/* Whether each block of A meets its whole row of B, so that these can be counted ahead. */
static bool takes_whole_rows(const struct request *request) {
  return request->eps == 0 && !request->retain_sparsity && request->c->symmetry == SALVO_GENERAL;
}

salvo_status census_init(struct census *census, const struct workload *load, struct scope *scope) {
  *census = (struct census){.load = load};
  if (takes_whole_rows(load->request))
    census->b_rows = SCOPE_NEW(scope, struct lines, load->dimension[INNER].count);
  else
    census->hits = SCOPE_ZEROED(scope, uint32_t, load->dimension[COLS].count);
  return scope->status;
}

static inline void add_blocks(struct lines *lines, const struct dimension *cols, int32_t col,
                              int64_t count) {
  lines->blocks[cols->size_class[col]] += count;
  lines->columns += count * cols->size[col];
}

static struct lines count_whole_rows(const struct census *census, const struct panel_block *a,
                                     const struct panel_block *end) {
  struct lines met = {{0}, 0};
  for (; a < end; a++) {
    const struct lines *row = &census->b_rows[a->col];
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
static uint32_t count_hits(const struct census *census, const struct panel *b_panel, int32_t floor,
                           const struct panel_block *a, const struct panel_block *end) {
  const int64_t columns = census->load->dimension[COLS].count;
  const bool has_full_rows = census->load->operands[SIDE_B].longest_row == columns;
  uint32_t full_rows = 0;
  for (const struct panel_block *next = a; has_full_rows && next < end; next++) {
    if (!meets_full_row(*next, floor, b_panel, columns, columns / 2)) continue;
    visit_products(a, next, floor, *b_panel, count_hit, census->hits);
    a = next + 1;
    full_rows++;
    const struct panel_block *b = b_panel->blocks + b_panel->row_start[next->col + 1] - 1;
    for (; b->log_norm <= floor - next->log_norm; b--) census->hits[b->col]--;
  }
  visit_products(a, end, floor, *b_panel, count_hit, census->hits);
  return full_rows;
}

/* Columns that the row of C lacks collect hits too, so those that it has are cleared first. */
static struct lines count_one_by_one(const struct census *census, const struct panel *b_panel,
                                     int64_t row, const struct panel_block *a,
                                     const struct panel_block *end) {
  const struct workload *load = census->load;
  const salvo_range blocks = storage_row(load->result, row);
  const int32_t *cols = load->result->col;
  uint32_t *hits = census->hits;
  for (int64_t block = blocks.begin; block < blocks.end; block++) hits[cols[block]] = 0;
  const uint32_t full_rows = count_hits(census, b_panel, load->floors[row], a, end);
  struct lines met = {{0}, 0};
  for (int64_t block = blocks.begin; block < blocks.end; block++)
    add_blocks(&met, &load->dimension[COLS], cols[block],
               (uint32_t)(full_rows + hits[cols[block]]));
  return met;
}

int64_t census_take(const struct census *census, int64_t slice, struct tally *tally) {
  const struct workload *load = census->load;
  const struct panel *a = &load->operands[SIDE_A].panels[slice];
  const struct panel *b = &load->operands[SIDE_B].panels[slice];
  const struct dimension *rows = &load->dimension[ROWS], *inner = &load->dimension[INNER];
  const int32_t *depth = inner->size + load->slice_first[slice];
  const uint8_t *depth_class = inner->size_class + load->slice_first[slice];
  for (int64_t k = 0; census->b_rows && k < b->rows; k++) {
    census->b_rows[k] = (struct lines){{0}, 0};
    for (uint32_t i = b->row_start[k]; i < b->row_start[k + 1]; i++)
      add_blocks(&census->b_rows[k], &load->dimension[COLS], b->blocks[i].col, 1);
  }
  int64_t flop = 0;
#pragma omp for schedule(dynamic, 8) nowait
  for (int64_t row = 0; row < a->rows; row++) {
    const struct panel_block *row_end = a->blocks + a->row_start[row + 1];
    for (const struct panel_block *run = a->blocks + a->row_start[row], *end = run; run < row_end;
         run = end) {
      while (end < row_end && depth[end->col] == depth[run->col]) end++;
      const struct lines met = census->b_rows ? count_whole_rows(census, run, end)
                                              : count_one_by_one(census, b, row, run, end);
      for (int n = 0; n < SIZE_CLASSES; n++)
        tally->products[rows->size_class[row]][depth_class[run->col]][n] += met.blocks[n];
      flop += 2 * met.columns * rows->size[row] * depth[run->col];
    }
  }
  return flop;
}
