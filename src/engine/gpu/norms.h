/* The GPU engine's passes over the norms of a storage's blocks. engine.h describes the calls. */
#ifndef SALVO_ENGINE_GPU_NORMS_H
#define SALVO_ENGINE_GPU_NORMS_H

#include "engine/engine.h"

/* The norm of each block, in scratch memory. `largest` bounds a block's elements. */
struct acc_memory device_block_norms(struct scratch *scratch, const struct storage *storage,
                                     salvo_type type, int64_t largest);

salvo_status device_measure(enum measure measure, const struct sparse *x, const struct storage *y,
                            struct workspace workspace, struct reduction_result *result);

salvo_status device_reserve_drop(struct dropping *dropping, struct workspace workspace);
void device_drop(const struct dropping *dropping, double eps);

#endif
