#include "matrix/storage.h"

#include "base/element.h"
#include "base/threads.h"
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

void storage_lay_out(struct storage *storage, int64_t rows, const int32_t *heights,
                     const int32_t *widths) {
  enum { MOST_PARTS = 64 };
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

void storage_set_offsets(struct storage *storage, const salvo_distribution *distribution) {
  const struct axis *rows = &distribution->axis[ROWS], *cols = &distribution->axis[COLS];
  storage_lay_out(storage, rows->local_count, rows->local_size, cols->local_size);
}

salvo_status storage_allocate_values(struct storage *storage, salvo_context *context,
                                     salvo_type type, struct device *device) {
  return dual_create(&storage->values, context, device, LABEL_VALUES, storage->elements,
                     type_bytes(type));
}

void storage_release(struct storage *storage, salvo_context *context) {
  struct pool *pool = &context->host;
  dual_release(&storage->values, context);
  host_free(pool, storage->offset);
  host_free(pool, storage->col);
  host_free(pool, storage->row_start);
  *storage = (struct storage){0};
}

void storage_block_norms(const struct storage *storage, salvo_type type, struct device *device,
                         struct reduction_result *norms) {
  const struct acc_memory values = dual_memory(&storage->values, device);
  const struct reduction_queue queue =
      reduction_queue_open(device, type, REDUCTION_NORM, values, values);
#pragma omp parallel for schedule(static)                                                          \
    num_threads(queue.threads) if (storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t block = 0; block < storage->blocks; block++) {
    const struct reduction whole = {.x = storage->offset[block] * type_bytes(type),
                                    .count = (int32_t)storage_block_elements(storage, block),
                                    .stride = 1};
    reduction_queue_add(&queue, whole, &norms[block]);
  }
  reduction_queue_close(&queue);
}
