#include "ops/scratch.h"

salvo_status create_expanded(salvo_op op, const salvo_matrix *matrix, salvo_matrix **expanded) {
  salvo_distribution *distribution = matrix->distribution, *turned = NULL;
  const struct axis *axis = distribution->axis;
  if ((op & SALVO_OP_TRANSPOSE) && !distribution_is_square(distribution))
    TRY(salvo_distribution_create(distribution->grid, axis[COLS].count, axis[ROWS].count,
                                  axis[COLS].size, axis[ROWS].size, NULL, NULL, &turned));
  salvo_status status = salvo_matrix_create(turned ? turned : distribution, matrix->name,
                                            matrix->type, SALVO_GENERAL, expanded);
  salvo_distribution_destroy(turned);
  if (status == SALVO_SUCCESS) status = salvo_matrix_transpose(op, matrix, *expanded);
  if (status == SALVO_SUCCESS) return status;
  salvo_matrix_destroy(*expanded);
  *expanded = NULL;
  return status;
}

salvo_status replace_by_draft(salvo_matrix *matrix, salvo_matrix *draft, salvo_status status) {
  if (status == SALVO_SUCCESS) matrix_swap(matrix, draft);
  salvo_matrix_destroy(draft);
  return status;
}
