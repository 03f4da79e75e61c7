#include "engine/cpu/norms.h"

#include "base/tuning.h"

salvo_status host_reserve_drop(struct dropping *dropping, struct workspace workspace) {
  dropping->keep = SCOPE_NEW(workspace.host, bool, dropping->sparse.storage->blocks);
  dropping->row_offsets = SCOPE_NEW(workspace.host, int64_t, dropping->sparse.storage->rows + 1);
  return workspace.host->status;
}

static void compact_row(const struct storage *storage, int64_t row, const bool *keep, int64_t to,
                        int64_t element) {
  const salvo_range blocks = storage_row(storage, row);
  for (int64_t begin = blocks.begin, end = 0; begin < blocks.end; begin = end + 1) {
    for (end = begin; end < blocks.end && keep[end];) end++;
    const int64_t from = storage->offset[begin], length = storage->offset[end] - from;
    if (length > 0 && to != from)
      memmove((char *)storage->values.host + to * element, storage_values(storage, begin, element),
              (size_t)(length * element));
    to += length;
  }
}

/* Rows whose new places all lie before the first one's old place can move at once. The gap, and
 * with it each such wave, grows as blocks are dropped. */
static void compact_values(const struct storage *storage, int64_t rows, const bool *keep,
                           const int64_t *new_offsets, int64_t element) {
  for (int64_t begin = 0, end = 0; begin < rows; begin = end) {
    const int64_t old_offset = storage->offset[storage->row_start[begin]];
    for (end = begin + 1; end < rows && new_offsets[end + 1] <= old_offset;) end++;
    const int64_t bytes = (new_offsets[end] - new_offsets[begin]) * element;
#pragma omp parallel for schedule(static) if (end - begin > 1 && bytes >= PARALLEL_BYTES)
    for (int64_t row = begin; row < end; row++)
      compact_row(storage, row, keep, new_offsets[row], element);
    (void)bytes;
  }
}

void host_drop(const struct dropping *dropping, double eps) {
  struct storage *storage = dropping->sparse.storage;
  if (storage->blocks == 0) return;
  const salvo_type type = dropping->sparse.type;
  const int64_t rows = storage->rows;
  const int64_t element = type_bytes(type);
#pragma omp parallel for schedule(dynamic, 4) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++) {
    int64_t elements = 0;
    for (int64_t block = storage->row_start[row]; block < storage->row_start[row + 1]; block++) {
      const int64_t count = storage_block_elements(storage, block);
      dropping->keep[block] =
          (!dropping->has_value || dropping->has_value[block]) &&
          !block_is_below(type, storage_values(storage, block, element), count, eps);
      elements += dropping->keep[block] ? count : 0;
    }
    dropping->row_offsets[row] = elements;
  }
  counts_to_starts(dropping->row_offsets, rows);
  compact_values(storage, rows, dropping->keep, dropping->row_offsets, element);
  storage_keep(storage, type, dropping->keep);
}
