#include "engine/filter.h"

#include "base/tuning.h"

void host_log_norms(const struct storage *storage, salvo_type type, int16_t *log_norms) {
#pragma omp parallel for schedule(static) if (storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t i = 0; i < storage->blocks; i++)
    log_norms[i] = short_log_norm_of_block(type, storage_values(storage, i, type_bytes(type)),
                                           storage_block_elements(storage, i));
}
