#include "engine/filter.h"

#include "base/tuning.h"

void host_log_norms(const struct storage *storage, salvo_type type, int16_t *log_norms) {
  const int64_t element = type_bytes(type);
#pragma omp parallel for schedule(static) if (storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t n = 0; n < storage->blocks; n++) {
    /* Memory is read twice as fast in its own order. */
    const int64_t i = storage->scattered ? storage->scattered[n].by_address : n;
    log_norms[i] = short_log_norm_of_block(
        type, (const char *)storage->values.host + storage_place(storage, i, element),
        storage_block_elements(storage, i));
  }
}
