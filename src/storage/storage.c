#include "storage/storage.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "device/transfer.h"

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
  enum { MOST_SHARES = 64 };
  const int64_t rows = storage->rows;
  const int64_t parts =
      storage->blocks / 16 < PARALLEL_BLOCKS ? 1 : min64(threads_wanted(), MOST_SHARES);
  int64_t start[MOST_SHARES + 1] = {0};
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

static void release_host_index(struct storage *storage) {
  host_free(storage->pool, storage->offset);
  host_free(storage->pool, storage->col);
  host_free(storage->pool, storage->row_start);
  storage->offset = storage->row_start = NULL;
  storage->col = NULL;
}

static void release_device_index(struct storage *storage) {
  if (storage->device_index) pool_release(&storage->values.owner->pool, storage->device_index);
  storage->device_index = NULL;
}

void storage_release(struct storage *storage) {
  release_device_index(storage);
  dual_release(&storage->values);
  host_free(storage->pool, storage->scattered);
  release_host_index(storage);
  *storage = (struct storage){0};
}

void storage_shrink(struct storage *storage, salvo_type type, int64_t blocks, int64_t elements) {
  storage->row_start[storage->rows] = storage->blocks = blocks;
  storage->offset[blocks] = storage->elements = elements;
  dual_shrink(&storage->values, elements * type_bytes(type));
  host_shrink(storage->pool, storage->offset, (blocks + 1) * SIZEOF(int64_t));
  host_shrink(storage->pool, storage->col, blocks * SIZEOF(int32_t));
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
  storage_shrink(storage, type, kept, elements);
}

/* ---- On the device ---- */

struct storage_arrays index_arrays(struct acc_memory index, int64_t rows, int64_t blocks) {
  const struct acc_memory row_start = acc_at(index, (blocks + 1) * SIZEOF(int64_t));
  return (struct storage_arrays){row_start, acc_at(row_start, (rows + 1) * SIZEOF(int64_t)),
                                 .offset = index};
}

struct storage_arrays storage_arrays(const struct storage *storage) {
  if (storage->blocks == 0) return (struct storage_arrays){0};
  struct storage_arrays arrays =
      index_arrays(region_memory(storage->device_index), storage->rows, storage->blocks);
  arrays.values = region_memory(storage->values.device);
  return arrays;
}

static salvo_status acquire_index(struct storage *storage) {
  return device_acquire(storage->values.owner, LABEL_INDEX,
                        index_bytes_for(storage->rows, storage->blocks), &storage->device_index);
}

salvo_status storage_create_on(struct storage *storage, struct device *device, salvo_type type,
                               int64_t rows, int64_t blocks, int64_t elements) {
  *storage = (struct storage){0};
  if (blocks == 0) return SALVO_SUCCESS;
  *storage = (struct storage){rows, blocks, elements, .pool = device->host};
  TRY(storage_allocate_values(storage, type, device));
  return acquire_index(storage);
}

salvo_status storage_bring_index(struct storage *storage) {
  if (storage->row_start || storage->blocks == 0) return SALVO_SUCCESS;
  struct device *device = storage->values.owner;
  const struct storage_arrays arrays = storage_arrays(storage);
  const int64_t rows = storage->rows, blocks = storage->blocks;
  storage->row_start = host_alloc(storage->pool, LABEL_INDEX, rows + 1, SIZEOF(int64_t));
  storage->col = host_alloc(storage->pool, LABEL_INDEX, blocks, SIZEOF(int32_t));
  storage->offset = host_alloc(storage->pool, LABEL_INDEX, blocks + 1, SIZEOF(int64_t));
  const struct fetch fetches[] = {
      {storage->row_start, arrays.row_start, (rows + 1) * SIZEOF(int64_t)},
      {storage->col, arrays.col, blocks * SIZEOF(int32_t)},
      {storage->offset, arrays.offset, (blocks + 1) * SIZEOF(int64_t)}};
  const salvo_status status = storage->row_start && storage->col && storage->offset
                                  ? device_fetch(device, fetches, COUNT_OF(fetches))
                                  : SALVO_ERROR_MEMORY;
  if (status != SALVO_SUCCESS) release_host_index(storage);
  return status;
}

static salvo_status gather(struct storage *storage) {
  const int64_t element = storage->values.bytes / storage->elements;
  char *values = host_alloc(storage->pool, LABEL_VALUES, storage->values.bytes, 1);
  if (!values) return SALVO_ERROR_MEMORY;
  struct scattered_block *scattered = storage->scattered;
#pragma omp parallel for schedule(guided) if (storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t i = 0; i < storage->blocks; i++)
    copy_bytes(values + storage->offset[i] * element,
               (const char *)storage->values.host + scattered[i].place * element,
               storage_block_elements(storage, i) * element);
  storage->values.host = values;
  storage->values.is_borrowed = false;
  /* Threads that look up blocks read this pointer without the lock. */
  __atomic_store_n(&storage->scattered, NULL, __ATOMIC_RELEASE);
  host_free(storage->pool, scattered);
  return SALVO_SUCCESS;
}

salvo_status storage_bring(struct storage *storage, struct device *place) {
  if (storage->scattered) TRY(gather(storage));
  if (!place) TRY(storage_bring_index(storage));
  TRY(dual_bring(&storage->values, place));
  if (!place || storage->device_index || storage->blocks == 0) return SALVO_SUCCESS;
  TRY(acquire_index(storage));
  const struct storage_arrays arrays = storage_arrays(storage);
  const int64_t rows = storage->rows, blocks = storage->blocks;
  device_upload(place, LABEL_INDEX, arrays.row_start, storage->row_start,
                (rows + 1) * SIZEOF(int64_t));
  device_upload(place, LABEL_INDEX, arrays.col, storage->col, blocks * SIZEOF(int32_t));
  device_upload(place, LABEL_INDEX, arrays.offset, storage->offset, (blocks + 1) * SIZEOF(int64_t));
  return SALVO_SUCCESS;
}

void storage_keep_only(struct storage *storage, const struct device *place) {
  if (!place) release_device_index(storage);
  dual_keep_only(&storage->values, place);
}

void storage_shrink_on_device(struct storage *storage, salvo_type type, int64_t blocks,
                              int64_t elements) {
  release_host_index(storage);
  storage->blocks = blocks;
  storage->elements = elements;
  pool_shrink(&storage->values.owner->pool, storage->device_index,
              index_bytes_for(storage->rows, blocks));
  dual_shrink(&storage->values, elements * type_bytes(type));
  if (blocks == 0) storage_release(storage);
}
