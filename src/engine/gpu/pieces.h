/* A product that lies on the host is cut into pieces that fit the device. Each runs through
 * tiles.h, as a whole product would. The cuts lie between tiles, and each sum goes on from the
 * value that the last piece left in C. So no bit of the result depends on them. */
#ifndef SALVO_ENGINE_GPU_PIECES_H
#define SALVO_ENGINE_GPU_PIECES_H

#include "engine/gpu/piece.h"

/* An operand's refs, as operands.h lists them on the host. */
struct host_refs {
  const struct block_ref *refs;
  int64_t count;
};

/* Takes all memory. It may evict any idle matrix. Release the pieces also after a failure. */
salvo_status pieces_plan(struct pieces *pieces, const struct host_refs operands[SIDES],
                         struct scope *scope);

/* Adds A times alpha B, within one slice, to C. The refs' offsets count from these values. It fails
 * only with the device. */
salvo_status pieces_multiply(struct pieces *pieces, int64_t slice, const void *const values[SIDES],
                             salvo_scalar alpha);

void pieces_release(struct pieces *pieces);

#endif
