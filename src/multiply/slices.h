/* The summed index, cut into one slice for each step of Cannon's algorithm.
 *
 * A round is lcm(p, q) slices. A's panel of slice s is held in grid column s mod q, and B's in grid
 * row s mod p. Large operands take several rounds, which bounds the panels. */
#ifndef SALVO_MULTIPLY_SLICES_H
#define SALVO_MULTIPLY_SLICES_H

#include "multiply/request.h"

struct slices {
  int64_t count;
  int64_t *first;            /* each slice's first place in `member`, and then the total */
  int32_t *member;           /* the inner blocks, slice by slice */
  int32_t *slice, *position; /* of each inner block; the position is within its slice */
};

/* Collective, and equal on all ranks. */
salvo_status slices_build(struct slices *slices, const struct request *request,
                          struct scope *scope);

static inline int64_t slice_length(const struct slices *slices, int64_t slice) {
  return slices->first[slice + 1] - slices->first[slice];
}

#endif
