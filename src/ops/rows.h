/* A matrix laid out by whole rows of elements, as compressed rows want it. */
#ifndef SALVO_OPS_ROWS_H
#define SALVO_OPS_ROWS_H

#include "matrix/matrix.h"

/* Collective. An empty general matrix with the model's blocks, cut so that each rank holds the
 * range of rows that it asks for. `status` is how the caller's checks went. */
salvo_status create_by_rows(const salvo_matrix *model, salvo_range rows, salvo_status status,
                            salvo_matrix **matrix);

/* Shows each element of such a matrix's blocks within the range, by row and then by column. */
typedef void (*element_visitor)(int64_t row, int64_t col, salvo_scalar value, void *state);
void visit_by_rows(const salvo_matrix *matrix, salvo_range rows, element_visitor visit,
                   void *state);

#endif
