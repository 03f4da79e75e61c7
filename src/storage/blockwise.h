/* Passes over all blocks of a storage, written once for the host and for a device. `place` is the
 * device whose copy of the values is used, or NULL for the host's. */
#ifndef SALVO_STORAGE_BLOCKWISE_H
#define SALVO_STORAGE_BLOCKWISE_H

#include "storage/storage.h"

void storage_block_norms(const struct storage *storage, salvo_type type, struct device *place,
                         struct reduction_result *norms);

/* Chooses blocks by their local row and column. With a NULL `takes`, all are chosen. */
struct block_choice {
  bool (*takes)(const void *state, int64_t row, int32_t col);
  const void *state;
};

/* to = beta from, for the chosen blocks that both storages have. It marks those in `has_value`,
 * which has an entry for each block of `to`. The two storages may be the same. */
void storage_copy_scaled(const struct storage *to, bool *has_value, salvo_scalar beta,
                         const struct storage *from, struct block_choice choice, salvo_type type,
                         struct device *place);

#endif
