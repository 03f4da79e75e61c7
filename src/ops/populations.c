/* The diagonal of P S holds the row sums of P times S^T, element by element. That takes only the
 * blocks of S. */
#include "ops/operation.h"

static salvo_status check_pair(const salvo_matrix *p, const salvo_matrix *s,
                               const double *populations) {
  TRY(check_square(p));
  if (s) TRY(check_conformity(SALVO_OP_NONE, s, p));
  return check_array(populations, p->distribution->axis[ROWS].count, "populations");
}

static salvo_status sum_by_block_row(const salvo_matrix *terms, struct scope *scope,
                                     double *populations) {
  const struct axis *rows = &terms->distribution->axis[ROWS];
  void *sums = scope_alloc_zeroed(scope, axis_elements(rows), type_bytes(terms->type));
  TRY(comm_agree(&terms->context->comm, scope->status));
  for (int64_t i = 0; i < axis_elements(rows); i++)
    element_set(terms->type, sums, i, salvo_real(1));
  TRY(salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), terms, sums, salvo_real(0), sums));
  for (int64_t row = 0; row < rows->count; row++) {
    populations[row] = 0;
    for (int64_t i = rows->first[row]; i < rows->first[row + 1]; i++)
      populations[row] += element_get(terms->type, sums, i).re;
  }
  return SALVO_SUCCESS;
}

salvo_status salvo_matrix_populations(const salvo_matrix *p, const salvo_matrix *s,
                                      double *populations) {
  REQUIRE_POINTER(p);
  const struct call call = {
      __func__, {matrix_argument("which matrix P is", p), matrix_argument("which matrix S is", s)}};
  TRY(begin_composite(&call, p, s, check_pair(p, s, populations)));
  salvo_matrix *terms = NULL;
  TRY(create_scratch(p, SALVO_GENERAL, &terms));
  struct scope scope = scope_open(&p->context->host, LABEL_VECTORS);
  salvo_status status = s ? salvo_matrix_transpose(SALVO_OP_TRANSPOSE, s, terms)
                          : salvo_matrix_add_to_diagonal(terms, salvo_real(1));
  if (status == SALVO_SUCCESS) status = salvo_matrix_hadamard(terms, p, terms);
  if (status == SALVO_SUCCESS) status = sum_by_block_row(terms, &scope, populations);
  scope_close(&scope);
  salvo_matrix_destroy(terms);
  return status;
}
