#include "engine/gpu/norms.h"

#include "base/tuning.h"
#include "device/blocks.h"
#include "storage/blockwise.h"

salvo_status device_log_norms(const struct storage *storage, salvo_type type, struct device *device,
                              int16_t *log_norms) {
  struct reduction_result *norms =
      host_alloc(device->host, LABEL_WORK, storage->blocks, SIZEOF(struct reduction_result));
  if (!norms) return SALVO_ERROR_MEMORY;
  storage_block_norms(storage, type, device, norms);
#pragma omp parallel for schedule(static) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < storage->blocks; i++) log_norms[i] = short_log_norm(norms[i]);
  host_free(device->host, norms);
  return SALVO_SUCCESS;
}

salvo_status device_reserve_drop(struct dropping *dropping, struct scope *scope) {
  const struct storage *storage = dropping->storage;
  dropping->keep = SCOPE_NEW(scope, bool, storage->blocks);
  dropping->norms = SCOPE_NEW(scope, struct reduction_result, storage->blocks);
  TRY(scope->status);
  /* A power of two, so that the buffer rarely grows. */
  int64_t bytes = SMALLEST_SLOT_BYTES;
  while (bytes < COMPACTION_BYTES && 16 * bytes < storage->elements * type_bytes(dropping->type))
    bytes *= 2;
  return device_ensure_size(dropping->device, &dropping->device->compaction, LABEL_WORK, bytes);
}

/* A device's threads cannot copy overlapping values in order, so the blocks that stay go through a
 * buffer. */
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

void device_drop(const struct dropping *dropping, double eps) {
  struct storage *storage = dropping->storage;
  struct device *device = dropping->device;
  const salvo_type type = dropping->type;
  if (storage->blocks == 0) return;
  storage_block_norms(storage, type, device, dropping->norms);
#pragma omp parallel for schedule(static) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t block = 0; block < storage->blocks; block++)
    dropping->keep[block] = !norm_is_below(dropping->norms[block], eps);

  const struct acc_memory values = dual_memory(&storage->values, device);
  const struct acc_memory buffer = region_memory(device->compaction);
  struct compaction compaction = {
      .gather = axpy_queue_open(device, type, buffer, values, salvo_real(1)),
      .put_back = axpy_queue_open(device, type, values, buffer, salvo_real(1)),
      .capacity = device->compaction->capacity / type_bytes(type)};

#pragma omp parallel num_threads(1)
  {
    for (int64_t begin = 0, end = 0; begin < storage->blocks; begin = end + 1) {
      for (end = begin; end < storage->blocks && dropping->keep[end];) end++;
      keep_run(&compaction, storage->offset[begin], storage->offset[end]);
    }
    empty_buffer(&compaction);
  }
  storage_keep(storage, type, dropping->keep);
}
