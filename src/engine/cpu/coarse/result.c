#include "engine/cpu/coarse/result.h"

#include "base/tuning.h"

/* These two return the number of a coarse row's blocks, and list them unless `cols` is NULL. */
static int64_t cover_fine_rows(const struct coarsening *coarsening, int64_t row, int32_t *cols) {
  const struct storage *fine = coarsening->fine->result;
  const struct groups *groups = coarsening->groups;
  const int32_t first = groups[ROWS].first[row], members = groups[ROWS].first[row + 1] - first;
  salvo_range left[COARSE_EDGE];
  for (int i = 0; i < members; i++) left[i] = storage_row(fine, first + i);
  for (int64_t count = 0, done = 0;; count++) {
    int64_t next = INT64_MAX;
    for (salvo_range *blocks = left; blocks < left + members; blocks++) {
      while (blocks->begin < blocks->end && fine->col[blocks->begin] < done) blocks->begin++;
      if (blocks->begin < blocks->end) next = min64(next, fine->col[blocks->begin]);
    }
    if (next == INT64_MAX) return count;
    const int32_t group = groups[COLS].of_block[next].group;
    if (cols) cols[count] = group;
    done = groups[COLS].first[group + 1];
  }
}

/* It may err towards yes. */
static bool has_stored_block(const struct coarsening *coarsening, int64_t row, int32_t col) {
  const struct job *fine = coarsening->fine;
  const int32_t *rows = coarsening->groups[ROWS].first, *cols = coarsening->groups[COLS].first;
  for (int64_t i = rows[row]; i < rows[row + 1]; i++)
    if (!columns_are_stored_alike(fine, i, cols[col], cols[col + 1] - 1) ||
        block_is_stored(fine, i, cols[col]))
      return true;
  return false;
}

static int64_t take_products(const struct coarsening *coarsening, int64_t row, int32_t *cols) {
  const struct storage *products = &coarsening->products;
  const bool is_general = !coarsening->fine->problem->c_mirror_form;
  int64_t count = 0;
  for (int64_t i = products->row_start[row]; i < products->row_start[row + 1]; i++) {
    if (!is_general && !has_stored_block(coarsening, row, products->col[i])) continue;
    if (cols) cols[count] = products->col[i];
    count++;
  }
  return count;
}

salvo_status coarse_result_index(struct coarsening *coarsening, struct scope *scope) {
  struct storage *result = &coarsening->result;
  const struct dimension *rows = &coarsening->load.dimension[ROWS];
  const bool is_held = coarse_result_is_held(coarsening->fine->problem);
  int64_t (*const list)(const struct coarsening *, int64_t, int32_t *) =
      is_held ? take_products : cover_fine_rows;
  const bool is_large =
      (is_held ? &coarsening->products : coarsening->fine->result)->blocks >= PARALLEL_BLOCKS;
  result->rows = rows->count;
  result->row_start = SCOPE_NEW(scope, int64_t, rows->count + 1);
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic, 16) if (is_large)
  for (int64_t row = 0; row < rows->count; row++)
    result->row_start[row] = list(coarsening, row, NULL);
  result->blocks = counts_to_starts(result->row_start, rows->count);
  result->col = SCOPE_NEW(scope, int32_t, result->blocks);
  result->offset = SCOPE_NEW(scope, int64_t, result->blocks + 1);
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic, 16) if (is_large)
  for (int64_t row = 0; row < rows->count; row++)
    list(coarsening, row, result->col + result->row_start[row]);
  (void)is_large;
  storage_set_offsets(result, rows->size, coarsening->load.dimension[COLS].size);
  return SALVO_SUCCESS;
}
