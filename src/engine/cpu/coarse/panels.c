#include "engine/cpu/coarse/panels.h"

#include "base/threads.h"
#include "base/tuning.h"

/* What a thread has met in a column of the current row. It is all zeros between rows. */
struct column {
  int32_t highest; /* log-norm, less LOG_NORM_OF_NO_BLOCK */
  float squares;   /* of the norms, relative to the highest */
};

struct lister {
  int side;
  const struct panel *panel; /* the fine one */
  struct coarse_axis rows, cols;
  bool pools_shares;
  int threads;
  struct column *columns; /* for each thread, `stride` apart */
  int64_t stride;
};

static bool pools_shares(const struct job *fine) {
  const struct panel_set *sets = fine->load->side;
  return fine->problem->eps > 0 && !fine->problem->is_partial && !sets[SIDE_A].traffic &&
         !sets[SIDE_B].traffic;
}

/* Notes a log-norm in a column, and returns whether it is the first. */
static inline bool meet(struct column *column, int64_t log_norm) {
  const bool is_first = column->highest == 0;
  column->highest = (int32_t)max64(column->highest, log_norm - LOG_NORM_OF_NO_BLOCK);
  return is_first;
}

static inline int32_t group_of(const struct coarse_axis *cols, int32_t col) {
  return cols->of_block[col].group - cols->first_group;
}

/* Lists a ref for each k of each coarse block in a row, with the highest log-norm at that k as its
 * offset. Returns their number. */
static int64_t list_by_k(const struct lister *lister, salvo_range rows, struct column *columns,
                         struct block_ref *refs) {
  const struct panel_block *blocks = lister->panel->blocks;
  const struct coarse_axis cols = lister->cols;
  const bool k_is_column = lister->side == SIDE_A;
  const int64_t stride = k_is_column ? rows.end - rows.begin : 1;
  struct block_ref *next = refs;
  for (; rows.begin < rows.end; rows.begin += stride) {
    struct block_ref *first = next;
    const uint32_t *start = lister->panel->row_start + rows.begin;
    for (const struct panel_block *b = blocks + start[0], *end = blocks + start[stride]; b < end;
         b++) {
      const int32_t col = k_is_column ? b->col : group_of(&cols, b->col);
      next->col = col;
      next += meet(&columns[col], b->log_norm);
    }
    for (struct block_ref *ref = first; ref < next; ref++) {
      ref->offset = columns[ref->col].highest + LOG_NORM_OF_NO_BLOCK;
      columns[ref->col].highest = 0;
      if (k_is_column) ref->col = group_of(&cols, ref->col);
    }
  }
  return next - refs;
}

/* At least the square of a norm that lies so many units below 1. The margin covers the rounding of
 * a sum of them. */
static inline float square_below_one(int64_t units) {
  static const float roots[] = {1.0001F, 0.841F, 0.7072F, 0.5947F};
  return roots[units % 4] * (float)two_to_the((int32_t)-min64(units / 4, 30));
}

/* Joins those refs into one for each coarse block, and returns their number. */
static int64_t join_refs(const struct lister *lister, struct column *columns,
                         struct block_ref *refs, int64_t count) {
  for (int64_t i = 0; i < count; i++) refs[i].key = meet(&columns[refs[i].col], refs[i].offset);
  int64_t joined = 0;
  for (int64_t i = 0; i < count; i++) {
    const struct block_ref ref = refs[i];
    struct column *column = &columns[ref.col];
    column->squares += square_below_one(column->highest + LOG_NORM_OF_NO_BLOCK - ref.offset);
    refs[joined].col = ref.col;
    joined += ref.key;
  }
  for (struct block_ref *ref = refs; ref < refs + joined; ref++) {
    struct column *column = &columns[ref->col];
    ref->offset = column->highest + LOG_NORM_OF_NO_BLOCK +
                  (lister->pools_shares ? log_norm_of_squares((double)column->squares) : 0);
    *column = (struct column){0, 0};
    /* The order that `struct panel` asks for. */
    ref->key = lister->side == SIDE_A ? lister->cols.group_size[ref->col] : (int32_t)-ref->offset;
  }
  return joined;
}

/* A coarse row has no more refs than its fine rows have blocks. So it is listed at their place, and
 * the gaps are closed afterwards. */
static void list_panel(const struct lister *lister, struct ref_list *list, int64_t *start) {
  const struct coarse_axis *rows = &lister->rows;
  const uint32_t *fine_start = lister->panel->row_start;
#pragma omp parallel for schedule(dynamic, 16)                                                     \
    num_threads(lister->threads) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows->groups; row++) {
    struct block_ref *refs = list->refs + fine_start[fine_rows(rows, row).begin];
    struct column *columns = lister->columns + thread_number() * lister->stride;
    start[row] =
        join_refs(lister, columns, refs, list_by_k(lister, fine_rows(rows, row), columns, refs));
  }
  list->count = counts_to_starts(start, rows->groups);
  for (int64_t row = 0; row < rows->groups; row++)
    memmove(list->refs + start[row], list->refs + fine_start[fine_rows(rows, row).begin],
            (size_t)(start[row + 1] - start[row]) * sizeof *list->refs);
}

static salvo_status write_panel(struct coarsening *coarsening, int side, int64_t slice,
                                const struct ref_list *list, const int64_t *start,
                                struct scope *scope) {
  const struct coarse_axis rows = coarse_axis_of(coarsening, side, ROWS, slice);
  const struct coarse_axis cols = coarse_axis_of(coarsening, side, COLS, slice);
  uint32_t *row_start = SCOPE_NEW(scope, uint32_t, rows.groups + 1);
  struct panel_block *blocks = SCOPE_NEW(scope, struct panel_block, list->count);
  TRY(scope->status);
  int64_t elements = 0, longest_row = 0;
  for (int64_t row = 0; row <= rows.groups; row++) row_start[row] = (uint32_t)start[row];
  for (int64_t row = 0; row < rows.groups; row++) {
    longest_row = max64(longest_row, start[row + 1] - start[row]);
    for (int64_t i = start[row]; i < start[row + 1]; i++) {
      const struct block_ref *ref = &list->refs[i];
      blocks[i] = (struct panel_block){ref->col, (int32_t)ref->offset, (uint32_t)elements};
      elements += (int64_t)rows.group_size[row] * cols.group_size[ref->col];
    }
  }
  struct panel *panel = &coarsening->load.side[side].panels[slice];
  *panel = (struct panel){
      .rows = rows.groups, .elements = elements, .row_start = row_start, .blocks = blocks};
  panel_set_count(&coarsening->load.side[side], panel, longest_row);
  return SALVO_SUCCESS;
}

static salvo_status coarsen_panel(struct coarsening *coarsening, int side, int64_t slice,
                                  struct scope *scope) {
  const struct panel *fine = &coarsening->fine->load->side[side].panels[slice];
  const struct coarse_axis rows = coarse_axis_of(coarsening, side, ROWS, slice);
  struct scope scratch = scope_open(scope->pool, LABEL_WORK);
  int64_t *start = SCOPE_NEW(&scratch, int64_t, rows.groups + 1);
  struct ref_list list = {.refs = SCOPE_NEW(&scratch, struct block_ref, panel_block_count(fine)),
                          .count = panel_block_count(fine),
                          .pool = scope->pool};
  const int64_t columns = panel_dimension(coarsening->fine->load, side, COLS, slice).count;
  const struct lister lister = {
      .side = side,
      .panel = fine,
      .rows = rows,
      .cols = coarse_axis_of(coarsening, side, COLS, slice),
      .pools_shares = pools_shares(coarsening->fine),
      .threads = coarsening->fine->threads,
      .columns = SCOPE_ZEROED(&scratch, struct column,
                              coarsening->fine->threads * round_up(columns, CACHE_LINE)),
      .stride = round_up(columns, CACHE_LINE)};
  salvo_status status = scratch.status;
  if (status == SALVO_SUCCESS) {
    list_panel(&lister, &list, start);
    status = refs_sort_groups(&list, rows.groups, start);
  }
  if (status == SALVO_SUCCESS) status = write_panel(coarsening, side, slice, &list, start, scope);
  scope_close(&scratch);
  return status;
}

static salvo_status take_lowest_thresholds(struct coarsening *coarsening, struct scope *scope) {
  const struct groups *rows = &coarsening->groups[ROWS];
  int32_t *thresholds = SCOPE_NEW(scope, int32_t, rows->count);
  TRY(scope->status);
  for (int64_t group = 0; group < rows->count; group++) {
    thresholds[group] = INT32_MAX;
    for (int64_t row = rows->first[group]; row < rows->first[group + 1]; row++)
      thresholds[group] =
          (int32_t)min64(thresholds[group], coarsening->fine->load->thresholds[row]);
  }
  coarsening->load.thresholds = thresholds;
  return SALVO_SUCCESS;
}

salvo_status coarse_panels_index(struct coarsening *coarsening, struct scope *scope) {
  struct workload *load = &coarsening->load;
  for (int side = 0; side < SIDES; side++) {
    load->side[side].panels = SCOPE_NEW(scope, struct panel, load->slices);
    TRY(scope->status);
    for (int64_t slice = 0; slice < load->slices; slice++)
      TRY(coarsen_panel(coarsening, side, slice, scope));
  }
  return pools_shares(coarsening->fine)
             ? workload_set_thresholds(load, coarsening->fine->problem, scope)
             : take_lowest_thresholds(coarsening, scope);
}
