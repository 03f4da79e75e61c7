/* Lists an operand's blocks as the refs that tiles are made from; see list_refs_arguments in
 * acc/arguments.h. */
#ifndef SALVO_ENGINE_GPU_OPERANDS_H
#define SALVO_ENGINE_GPU_OPERANDS_H

#include "engine/gpu/tiles.h"

/* A bound on the elements of the operand's blocks. */
static inline int64_t largest_operand_block(const struct problem *problem, int side) {
  return (int64_t)problem->extent[outer_dimension(side)].largest * problem->extent[INNER].largest;
}

/* On the device, from both operands' storages, which are whole. The offsets count from their
 * values. */
salvo_status operands_list_stored(const struct problem *problem, struct tiled_product *product);

/* On the host, from a workload's panels, slice by slice. The offsets count from a packed panel's
 * values. With `from_sources`, all panels are local, and the offsets count from the storage's. */
void operand_list_panels(const struct problem *problem, const struct workload *load, int side,
                         bool from_sources, struct block_ref *refs);

#endif
