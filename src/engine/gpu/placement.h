/* Decides how much of a multiplication lies on the device, and takes the memory for its values.
 * Each rank decides for itself, by what fits, and only cuBLAS may round differently for that. */
#ifndef SALVO_ENGINE_GPU_PLACEMENT_H
#define SALVO_ENGINE_GPU_PLACEMENT_H

#include "device/batch.h"
#include "engine/common/result.h"
#include "engine/gpu/buffers.h"

/* Tries three placements in turn:
 * 1. The operands, the panels and C lie on the device.
 * 2. Only the panels do. Each batch of stacks carries its blocks of C there and back.
 * 3. Each batch carries its blocks of A and B too.
 * The choice is left in the buffers' places, and in the result's. */
salvo_status placement_choose(struct gpu_buffers *buffers, struct result *result,
                              struct scope *scope);

/* The operands of the placement's batches, apart from their memory. */
struct batch_operands placement_operands(const struct gpu_buffers *buffers);

#endif
