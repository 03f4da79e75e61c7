/* Checks the arguments of salvo_multiply(), and turns them into an engine's problem. */
#ifndef SALVO_MULTIPLY_ARGUMENTS_H
#define SALVO_MULTIPLY_ARGUMENTS_H

#include "matrix/matrix.h"

struct arguments {
  const salvo_matrix *operand[SIDES];
  salvo_op op[SIDES];
  salvo_scalar alpha, beta;
  salvo_matrix *c; /* is not NULL */
  const salvo_multiply_options *options;
};

/* Collective. It also makes sure that all ranks have the same arguments. */
salvo_status arguments_check(const struct arguments *arguments, struct problem *problem);

/* The rows or the columns of op(A) or op(B). */
static inline const struct axis *operand_axis(const struct arguments *arguments, int side,
                                              int axis) {
  const bool transposes = arguments->op[side] & SALVO_OP_TRANSPOSE;
  return &arguments->operand[side]->distribution->axis[transposes ? 1 - axis : axis];
}

#endif
