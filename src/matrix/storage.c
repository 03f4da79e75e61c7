#include "matrix/storage.h"

#include "base/element.h"
#include "base/tuning.h"

static struct pool *pool_of(const salvo_distribution *distribution) {
  return &distribution->grid->context->host;
}

salvo_status storage_begin(struct storage *storage, const salvo_distribution *distribution) {
  *storage = (struct storage){.row_start = host_alloc(pool_of(distribution), LABEL_INDEX,
                                                      distribution->axis[ROWS].local_count + 1,
                                                      SIZEOF(int64_t))};
  return storage->row_start ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

salvo_status storage_allocate_index(struct storage *storage,
                                    const salvo_distribution *distribution) {
  struct pool *pool = pool_of(distribution);
  storage->blocks = counts_to_starts(storage->row_start, distribution->axis[ROWS].local_count);
  storage->col = host_alloc(pool, LABEL_INDEX, storage->blocks, SIZEOF(int32_t));
  if (storage->col)
    storage->offset = host_alloc(pool, LABEL_INDEX, storage->blocks + 1, SIZEOF(int64_t));
  return storage->offset ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

salvo_status storage_allocate_values(struct storage *storage,
                                     const salvo_distribution *distribution, salvo_type type) {
  const struct axis *rows = &distribution->axis[ROWS], *cols = &distribution->axis[COLS];
  int64_t elements = 0;
  for (int64_t row = 0; row < rows->local_count; row++) {
    const int64_t height = rows->local_size[row], end = storage->row_start[row + 1];
    for (int64_t block = storage->row_start[row]; block < end; block++) {
      storage->offset[block] = elements;
      elements += height * cols->local_size[storage->col[block]];
    }
  }
  storage->offset[storage->blocks] = storage->elements = elements;
  storage->values = host_alloc(pool_of(distribution), LABEL_VALUES, elements, type_bytes(type));
  return storage->values ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

void storage_release(struct storage *storage, struct pool *pool) {
  host_free(pool, storage->values);
  host_free(pool, storage->offset);
  host_free(pool, storage->col);
  host_free(pool, storage->row_start);
  *storage = (struct storage){0};
}

static void move_row(const struct storage *storage, int64_t row, const bool *keep, int64_t to,
                     int64_t element) {
  const salvo_range blocks = storage_row(storage, row);
  for (int64_t begin = blocks.begin, end = 0; begin < blocks.end; begin = end + 1) {
    for (end = begin; end < blocks.end && keep[end];) end++;
    const int64_t from = storage->offset[begin], length = storage->offset[end] - from;
    if (length > 0 && to != from)
      memmove((char *)storage->values + to * element, storage_values(storage, begin, element),
              (size_t)(length * element));
    to += length;
  }
}

/* Rows whose new places all lie before the first one's old place can move at once. The gap, and
 * with it each such wave, grows as blocks are dropped. */
static void move_values(const struct storage *storage, int64_t rows, const bool *keep,
                        const int64_t *new_offsets, int64_t element) {
  for (int64_t begin = 0, end = 0; begin < rows; begin = end) {
    const int64_t old_offset = storage->offset[storage->row_start[begin]];
    for (end = begin + 1; end < rows && new_offsets[end + 1] <= old_offset;) end++;
    const int64_t bytes = (new_offsets[end] - new_offsets[begin]) * element;
#pragma omp parallel for schedule(static) if (end - begin > 1 && bytes >= PARALLEL_BYTES)
    for (int64_t row = begin; row < end; row++)
      move_row(storage, row, keep, new_offsets[row], element);
    (void)bytes;
  }
}

static void compact_index(struct storage *storage, int64_t rows, const bool *keep) {
  int64_t kept = 0, elements = 0;
  for (int64_t row = 0, block = 0; row < rows; row++) {
    storage->row_start[row] = kept;
    for (const int64_t end = storage->row_start[row + 1]; block < end; block++) {
      const int64_t size = storage_block_elements(storage, block);
      storage->col[kept] = storage->col[block];
      storage->offset[kept] = elements;
      elements += keep[block] ? size : 0;
      kept += keep[block];
    }
  }
  storage->row_start[rows] = storage->blocks = kept;
  storage->offset[kept] = storage->elements = elements;
}

void storage_compact(struct storage *storage, const salvo_distribution *distribution,
                     salvo_type type, const bool *keep, int64_t *row_offsets) {
  if (storage->blocks == 0) return;
  const int64_t rows = distribution->axis[ROWS].local_count;
#pragma omp parallel for schedule(static) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++) {
    int64_t elements = 0;
    for (int64_t block = storage->row_start[row]; block < storage->row_start[row + 1]; block++)
      elements += keep[block] ? storage_block_elements(storage, block) : 0;
    row_offsets[row] = elements;
  }
  counts_to_starts(row_offsets, rows);
  move_values(storage, rows, keep, row_offsets, type_bytes(type));
  compact_index(storage, rows, keep);

  struct pool *pool = pool_of(distribution);
  host_shrink(pool, storage->values, storage->elements * type_bytes(type));
  host_shrink(pool, storage->offset, (storage->blocks + 1) * SIZEOF(int64_t));
  host_shrink(pool, storage->col, storage->blocks * SIZEOF(int32_t));
}
