/* Vectors that are whole on every rank, and lie where an operation's matrix does. */
#ifndef SALVO_OPS_VECTOR_H
#define SALVO_OPS_VECTOR_H

#include "ops/operation.h"

/* Whether op(matrix) can be multiplied as it is stored. All ranks get the same answer. */
static inline bool applier_takes(salvo_op op, const salvo_matrix *matrix) {
  return op == SALVO_OP_NONE &&
         (matrix->symmetry == SALVO_GENERAL || !matrix->context->any_rank_has_device);
}

/* For products of such a matrix, the operation's first, with vectors. */
struct applier {
  struct operation *operation;
  const struct engine *engine;
  struct matvec matvec;
  struct dual_buffer *vectors;
  int vector_count;
};

/* To be called before anything is allocated. All ranks get the same answer. */
salvo_status vector_check_length(const salvo_matrix *matrix);

/* Collective; it begins the operation. The vectors that do not exist yet are created, with room for
 * either dimension unless their `bytes` are set, and all are brought to the matrix. Release them
 * also after a failure. */
salvo_status applier_begin(struct applier *applier, struct operation *operation,
                           salvo_status status, struct dual_buffer *vectors, int count);

/* Collective. y = A x, where the two are different vectors. */
salvo_status applier_run(struct applier *applier, const struct dual_buffer *x,
                         struct dual_buffer *y);

#endif
