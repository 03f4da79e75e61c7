/* Matrices that an operation makes for its own use. All of these are collective. */
#ifndef SALVO_OPS_SCRATCH_H
#define SALVO_OPS_SCRATCH_H

#include "matrix/matrix.h"

/* Without blocks, and otherwise like the model. */
static inline salvo_status create_scratch(const salvo_matrix *model, salvo_symmetry symmetry,
                                          salvo_matrix **matrix) {
  return salvo_matrix_create(model->distribution, model->name, model->type, symmetry, matrix);
}

/* op(matrix), as a general matrix. */
salvo_status create_expanded(salvo_op op, const salvo_matrix *matrix, salvo_matrix **expanded);

/* If the status is a success, the matrix takes over the draft's content. Destroys the draft, and
 * returns the status. */
salvo_status replace_by_draft(salvo_matrix *matrix, salvo_matrix *draft, salvo_status status);

#endif
