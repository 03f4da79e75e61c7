#include "matrix/sieve.h"

#include "base/tuning.h"

salvo_status sieve_init(struct sieve *sieve, const struct storage *storage,
                        const salvo_distribution *distribution, salvo_type type,
                        struct device *device, struct scope *scope) {
  *sieve = (struct sieve){.device = device, .keep = SCOPE_NEW(scope, bool, storage->blocks)};
  if (!device) {
    sieve->row_offsets = SCOPE_NEW(scope, int64_t, distribution->axis[ROWS].local_count + 1);
    return scope->status;
  }
  sieve->norms = SCOPE_NEW(scope, struct reduction_result, storage->blocks);
  TRY(scope->status);
  /* A power of two, so that the buffer rarely grows. */
  int64_t bytes = SMALLEST_SLOT_BYTES;
  while (bytes < COMPACTION_BYTES && 16 * bytes < storage->elements * type_bytes(type)) bytes *= 2;
  return device_ensure_size(device, &device->compaction, LABEL_WORK, bytes);
}

/* ---- On the host ---- */

static void move_row(const struct storage *storage, int64_t row, const bool *keep, int64_t to,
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

static void sieve_on_host(const struct sieve *sieve, const struct storage *storage, int64_t rows,
                          salvo_type type, double eps) {
  const int64_t element = type_bytes(type);
#pragma omp parallel for schedule(dynamic, 4) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows; row++) {
    int64_t elements = 0;
    for (int64_t block = storage->row_start[row]; block < storage->row_start[row + 1]; block++) {
      const int64_t count = storage_block_elements(storage, block);
      sieve->keep[block] =
          !block_is_below(type, storage_values(storage, block, element), count, eps);
      elements += sieve->keep[block] ? count : 0;
    }
    sieve->row_offsets[row] = elements;
  }
  counts_to_starts(sieve->row_offsets, rows);
  move_values(storage, rows, sieve->keep, sieve->row_offsets, element);
}

/* ---- On a device, whose threads cannot move overlapping values in order ---- */

struct compaction {
  struct axpy_queue gather, put_back; /* into the buffer, and from there */
  int64_t capacity, gathered, placed; /* in elements */
};

static void empty_buffer(struct compaction *compaction) {
  const int64_t element = type_bytes(compaction->gather.type);
  axpy_queue_close(&compaction->gather);
  axpy_queue_add_run(&compaction->put_back, (struct axpy){.to = compaction->placed * element},
                     compaction->gathered);
  axpy_queue_close(&compaction->put_back);
  compaction->placed += compaction->gathered;
  compaction->gathered = 0;
}

static void keep_run(struct compaction *compaction, int64_t begin, int64_t end) {
  const int64_t element = type_bytes(compaction->gather.type);
  if (compaction->gathered == 0 && begin == compaction->placed) compaction->placed = begin = end;
  while (begin < end) {
    const int64_t length = min64(end - begin, compaction->capacity - compaction->gathered);
    axpy_queue_add_run(&compaction->gather,
                       (struct axpy){.to = compaction->gathered * element, .from = begin * element},
                       length);
    begin += length;
    compaction->gathered += length;
    if (compaction->gathered == compaction->capacity) empty_buffer(compaction);
  }
}

static void sieve_on_device(const struct sieve *sieve, const struct storage *storage,
                            salvo_type type, double eps) {
  struct device *device = sieve->device;
  storage_block_norms(storage, type, device, sieve->norms);
#pragma omp parallel for schedule(static) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t block = 0; block < storage->blocks; block++)
    sieve->keep[block] = !norm_is_below(sieve->norms[block], eps);

  const struct acc_memory values = dual_memory(&storage->values, device);
  const struct acc_memory buffer = region_memory(device->compaction);
  struct compaction compaction = {
      .gather = axpy_queue_open(device, type, buffer, values, salvo_real(1)),
      .put_back = axpy_queue_open(device, type, values, buffer, salvo_real(1)),
      .capacity = device->compaction->capacity / type_bytes(type)};

#pragma omp parallel num_threads(1)
  {
    for (int64_t begin = 0, end = 0; begin < storage->blocks; begin = end + 1) {
      for (end = begin; end < storage->blocks && sieve->keep[end];) end++;
      keep_run(&compaction, storage->offset[begin], storage->offset[end]);
    }
    empty_buffer(&compaction);
  }
}

/* ---- The index ---- */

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

void sieve_run(const struct sieve *sieve, struct storage *storage,
               const salvo_distribution *distribution, salvo_type type, double eps) {
  if (storage->blocks == 0) return;
  const int64_t rows = distribution->axis[ROWS].local_count;
  if (sieve->device)
    sieve_on_device(sieve, storage, type, eps);
  else
    sieve_on_host(sieve, storage, rows, type, eps);
  compact_index(storage, rows, sieve->keep);

  salvo_context *context = distribution->grid->context;
  dual_shrink(&storage->values, context, storage->elements * type_bytes(type));
  host_shrink(&context->host, storage->offset, (storage->blocks + 1) * SIZEOF(int64_t));
  host_shrink(&context->host, storage->col, storage->blocks * SIZEOF(int32_t));
}
