/* Lists the blocks of op(A) and op(B), as a schedule takes them. */
#ifndef SALVO_MULTIPLY_OPERANDS_H
#define SALVO_MULTIPLY_OPERANDS_H

#include "matrix/matrix.h"

/* Lists this rank's blocks of a side that lie within the limits, with the mirror images of a
 * symmetry. `log_norms` is by stored block, or NULL without a filter. `place` is where the values
 * are read. */
salvo_status operand_list(const salvo_matrix *matrix, const struct problem *problem, int side,
                          const int16_t *log_norms, struct device *place, struct ref_list *list);

#endif
