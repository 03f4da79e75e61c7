#include "matrix/merge.h"

#include "base/tuning.h"
#include "matrix/residence.h"

static void key_by_column(const void *local, struct block_ref *refs, int64_t count) {
  for (int64_t i = 0; i < count; i++) refs[i].key = ((const int32_t *)local)[refs[i].col];
}

salvo_status merge_sort(struct merge *merge, const salvo_distribution *distribution) {
  struct pool *pool = &distribution->grid->context->host;
  const struct axis *axis = distribution->axis;
  struct ref_list *list = &merge->list;
  merge->row_start = host_alloc(pool, LABEL_WORK, axis[ROWS].local_count + 1, SIZEOF(int64_t));
  if (!merge->row_start) return SALVO_ERROR_MEMORY;
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++) list->refs[i].key = axis[ROWS].local[list->refs[i].row];
  TRY(refs_group(list, axis[ROWS].local_count, merge->row_start));
  return refs_sort_each(list, axis[ROWS].local_count, merge->row_start,
                        (struct group_visitor){key_by_column, NULL, axis[COLS].local});
}

void merge_release(struct merge *merge) {
  host_free(merge->list.pool, merge->row_start);
  refs_release(&merge->list);
  merge->row_start = NULL;
}

/* Counts a row's columns, and lists them unless `cols` is NULL. */
static int64_t merge_columns(const struct merge *merge, const struct storage *old,
                             enum pattern pattern, int64_t row, int32_t *cols) {
  const struct block_ref *ref = merge_row(merge, row), *end = merge_row(merge, row + 1);
  salvo_range stored = pattern == PATTERN_OF_REFS ? (salvo_range){0, 0} : storage_row(old, row);
  int64_t count = 0;
  while (stored.begin < stored.end || ref < end) {
    const int32_t stored_col = stored.begin < stored.end ? old->col[stored.begin] : INT32_MAX;
    const int32_t ref_col = ref < end ? ref->key : INT32_MAX;
    const int32_t col = ref_col < stored_col ? ref_col : stored_col;
    stored.begin += col == stored_col;
    while (ref < end && ref->key == col) ref++;
    if (pattern == PATTERN_INTERSECTION && stored_col != ref_col) continue;
    if (cols) cols[count] = col;
    count++;
  }
  return count;
}

salvo_status merge_pattern(const struct merge *merge, const salvo_matrix *matrix,
                           enum pattern pattern, bool may_stay, struct storage *grown) {
  const struct storage *old = &matrix->storage;
  const int64_t rows = matrix->distribution->axis[ROWS].local_count;
  if (pattern != PATTERN_OF_REFS) TRY(storage_bring_index(matrix_storage(matrix)));
  TRY(matrix_begin_storage(matrix, grown));
  int64_t blocks = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : blocks) if (merge->list.count + old->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++)
    blocks += grown->row_start[row] = merge_columns(merge, old, pattern, row, NULL);
  if (may_stay && pattern != PATTERN_OF_REFS && blocks == old->blocks) return SALVO_SUCCESS;

  TRY(storage_allocate_index(grown));
#pragma omp parallel for schedule(dynamic, 16) if (blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++)
    merge_columns(merge, old, pattern, row, grown->col + grown->row_start[row]);
  matrix_set_offsets(matrix, grown);
  return SALVO_SUCCESS;
}
