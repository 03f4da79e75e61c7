/* Finds the blocks that make up an operand's panels, wherever they are stored. */
#ifndef SALVO_MULTIPLY_SOURCES_H
#define SALVO_MULTIPLY_SOURCES_H

#include "multiply/slices.h"

/* Sets the request's levels. */
salvo_status sources_level(struct request *request, struct scope *scope);

/* Collective. Lists the blocks within the limits whose panels this rank holds. Rows and columns are
 * those of op(A) or op(B); each tag is the form that is still to be applied to the values. */
salvo_status sources_collect(struct ref_list *list, int side, const struct request *request,
                             const struct slices *slices);

static inline int32_t source_inner(const struct block_ref *ref, int side) {
  return side == SIDE_A ? ref->col : ref->row;
}

static inline int32_t source_outer(const struct block_ref *ref, int side) {
  return side == SIDE_A ? ref->row : ref->col;
}

#endif
