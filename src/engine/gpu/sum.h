/* Sums of storages on the device. engine.h describes the engine's calls. */
#ifndef SALVO_ENGINE_GPU_SUM_H
#define SALVO_ENGINE_GPU_SUM_H

#include "engine/gpu/sets.h"

salvo_status device_reserve_sum(struct sum *sum, struct workspace workspace);
void device_sum(struct sum *sum);

/* What follows also serves to start a product's C. */

/* A set for the target's new pattern, to which so many additions are made. */
struct set sum_pattern(const struct sum *sum, struct scratch *scratch, int64_t most_additions);

/* Adds the target's blocks that stay. With beta 0, those are the ones that reach beyond its
 * limits. */
void sum_mark_old(const struct sum *sum, const struct set *set);

/* Makes `grown` a storage with the pattern of this one. */
salvo_status sum_copy_pattern(struct sum *sum, const struct storage *model);

static inline struct storage *sum_result(struct sum *sum) {
  return sum->is_in_place ? sum->target.storage : &sum->grown;
}

/* Writes the result's values. Outside the target's limits, they are the old ones. */
void sum_write(struct sum *sum);

/* Carries out AXPY_SHIFT or AXPY_SYMMETRIZE on the result's diagonal blocks. */
void sum_update_diagonal(struct sum *sum, enum axpy_action action);

/* Puts the result in the target's place. */
void sum_commit(struct sum *sum);

static inline struct half_rule half_of(const struct sparse *sparse) {
  return (struct half_rule){sparse->mirror_form != 0, sparse->tile_shift};
}

#endif
