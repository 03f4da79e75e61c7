#include "storage/storage.h"

#include "base/threads.h"
#include "base/tuning.h"

salvo_status storage_begin(struct storage *storage, struct pool *pool, int64_t rows) {
  *storage = (struct storage){.rows = rows,
                              .row_start = host_alloc(pool, LABEL_INDEX, rows + 1, SIZEOF(int64_t)),
                              .pool = pool};
  return storage->row_start ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

salvo_status storage_allocate_index(struct storage *storage) {
  storage->blocks = counts_to_starts(storage->row_start, storage->rows);
  storage->col = host_alloc(storage->pool, LABEL_INDEX, storage->blocks, SIZEOF(int32_t));
  if (storage->col)
    storage->offset = host_alloc(storage->pool, LABEL_INDEX, storage->blocks + 1, SIZEOF(int64_t));
  return storage->offset ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

static int64_t lay_out_rows(struct storage *storage, salvo_range rows, const int32_t *heights,
                            const int32_t *widths, int64_t elements, bool writes) {
  const int32_t *col = storage->col;
  int64_t *offset = storage->offset;
  for (int64_t row = rows.begin; row < rows.end; row++) {
    const int64_t height = heights[row], end = storage->row_start[row + 1];
    for (int64_t block = storage->row_start[row]; block < end; block++) {
      if (writes) offset[block] = elements;
      elements += height * widths[col[block]];
    }
  }
  return elements;
}

void storage_set_offsets(struct storage *storage, const int32_t *heights, const int32_t *widths) {
  enum { MOST_PARTS = 64 };
  const int64_t rows = storage->rows;
  const int64_t parts =
      storage->blocks / 16 < PARALLEL_BLOCKS ? 1 : min64(threads_wanted(), MOST_PARTS);
  int64_t start[MOST_PARTS + 1] = {0};
#pragma omp parallel if (parts > 1)
  {
    /* Nothing follows the last part, so its size is not needed ahead. */
#pragma omp for schedule(static)
    for (int64_t part = 0; part < parts - 1; part++)
      start[part] = lay_out_rows(storage, even_share(rows, parts, part), heights, widths, 0, false);
#pragma omp single
    counts_to_starts(start, parts);
#pragma omp for schedule(static)
    for (int64_t part = 0; part < parts; part++) {
      const int64_t end =
          lay_out_rows(storage, even_share(rows, parts, part), heights, widths, start[part], true);
      if (part == parts - 1) storage->offset[storage->blocks] = storage->elements = end;
    }
  }
}

salvo_status storage_allocate_values(struct storage *storage, salvo_type type,
                                     struct device *place) {
  return dual_create(&storage->values, storage->pool, place, LABEL_VALUES, storage->elements,
                     type_bytes(type));
}

void storage_release(struct storage *storage) {
  dual_release(&storage->values);
  host_free(storage->pool, storage->offset);
  host_free(storage->pool, storage->col);
  host_free(storage->pool, storage->row_start);
  *storage = (struct storage){0};
}

void storage_keep(struct storage *storage, salvo_type type, const bool *keep) {
  int64_t kept = 0, elements = 0;
  for (int64_t row = 0, block = 0; row < storage->rows; row++) {
    storage->row_start[row] = kept;
    for (const int64_t end = storage->row_start[row + 1]; block < end; block++) {
      const int64_t size = storage_block_elements(storage, block);
      storage->col[kept] = storage->col[block];
      storage->offset[kept] = elements;
      elements += keep[block] ? size : 0;
      kept += keep[block];
    }
  }
  storage->row_start[storage->rows] = storage->blocks = kept;
  storage->offset[kept] = storage->elements = elements;
  dual_shrink(&storage->values, elements * type_bytes(type));
  host_shrink(storage->pool, storage->offset, (kept + 1) * SIZEOF(int64_t));
  host_shrink(storage->pool, storage->col, kept * SIZEOF(int32_t));
}
