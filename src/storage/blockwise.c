#include "storage/blockwise.h"

#include "base/tuning.h"
#include "device/axpys.h"

void storage_copy_scaled(const struct storage *to, bool *has_value, salvo_scalar beta,
                         const struct storage *from, struct block_choice choice, salvo_type type,
                         struct device *place) {
  const struct axpy_queue queue = axpy_queue_open(place, type, dual_memory(&to->values, place),
                                                  dual_memory(&from->values, place), beta);
  const bool changes = to != from || !scalar_equals(beta, 1);
  const int64_t element = type_bytes(type);
#pragma omp parallel for schedule(dynamic, 4)                                                      \
    num_threads(queue.threads) if (from->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < from->rows; row++) {
    salvo_range targets = storage_row(to, row);
    for (salvo_range sources = storage_row(from, row); sources.begin < sources.end;
         sources.begin++) {
      const int32_t col = from->col[sources.begin];
      while (targets.begin < targets.end && to->col[targets.begin] < col) targets.begin++;
      if (targets.begin == targets.end || to->col[targets.begin] != col) continue;
      if (choice.takes && !choice.takes(choice.state, row, col)) continue;
      const struct axpy copy = {.to = to->offset[targets.begin] * element,
                                .from = from->offset[sources.begin] * element,
                                .rows = (int32_t)storage_block_elements(from, sources.begin),
                                .cols = 1};
      if (changes) axpy_queue_add(&queue, copy);
      has_value[targets.begin] = true;
    }
  }
  axpy_queue_close(&queue);
}
