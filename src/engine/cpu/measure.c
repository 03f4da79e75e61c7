/* Blocks or rows are reduced in parallel, and their results combined in a fixed tree. */
#include "engine/cpu/measure.h"

#include "base/tuning.h"

static struct reduction_result measure_diagonal(enum measure measure, const struct sparse *x,
                                                int64_t row) {
  const int64_t block = sparse_diagonal_block(x, row);
  const int64_t size = x->extent[ROWS].size[x->extent[ROWS].global[row]];
  if (block < 0) return result_of(0, 0);
  if (measure == MEASURE_DIAGONAL) return result_of(1, (double)(size * size));
  return block_reduce(x->type, REDUCTION_SUM,
                      storage_values(x->storage, block, type_bytes(x->type)), NULL, size, size + 1);
}

/* `y` is NULL for a norm. */
static void measure_row(const struct sparse *x, const struct storage *y, int64_t row,
                        struct reduction_result *results) {
  const struct storage *storage = x->storage;
  const enum reduction_kind kind = y ? REDUCTION_DOT : REDUCTION_NORM;
  const int64_t element = type_bytes(x->type);
  const int64_t diagonal = x->mirror_form ? sparse_diagonal_block(x, row) : -1;
  salvo_range others = y ? storage_row(y, row) : (salvo_range){0, 0};
  for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end; blocks.begin++) {
    const int64_t block = blocks.begin;
    while (others.begin < others.end && y->col[others.begin] < storage->col[block]) others.begin++;
    results[block] = result_of(0, 0);
    if (y && (others.begin == others.end || y->col[others.begin] != storage->col[block])) continue;
    results[block] = block_reduce(x->type, kind, storage_values(storage, block, element),
                                  y ? storage_values(y, others.begin, element) : NULL,
                                  storage_block_elements(storage, block), 1);
    if (x->mirror_form && block != diagonal)
      results[block] = with_image(kind, results[block], x->mirror_form);
  }
}

salvo_status host_measure(enum measure measure, const struct sparse *x, const struct storage *y,
                          struct workspace workspace, struct reduction_result *result) {
  const struct storage *storage = x->storage;
  const int64_t count = measure_is_by_rows(measure) ? storage->rows : storage->blocks;
  struct reduction_result *results = SCOPE_NEW(workspace.host, struct reduction_result, count);
  TRY(workspace.host->status);
#pragma omp parallel for schedule(dynamic, 16) if (measure_is_by_rows(measure)                     \
                                                       ? count >= PARALLEL_BLOCKS                  \
                                                       : storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < storage->rows; row++) {
    if (measure_is_by_rows(measure))
      results[row] = measure_diagonal(measure, x, row);
    else
      measure_row(x, measure == MEASURE_DOT ? y : NULL, row, results);
  }
  *result = reduction_total(measure_kind(measure), results, count);
  return SALVO_SUCCESS;
}
