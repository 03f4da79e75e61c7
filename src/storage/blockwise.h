/* A pass over all blocks of a storage, by the host's index. `place` is the device whose copy of the
 * values is used, or NULL for the host's. */
#ifndef SALVO_STORAGE_BLOCKWISE_H
#define SALVO_STORAGE_BLOCKWISE_H

#include "storage/storage.h"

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
