/* Ozaki's splitting. Each factor is cut into slices, all but the last of so few bits that their
 * products are exact. */
#include "solvers/precise_residual.h"

#include <float.h>
#include <math.h>

enum { SLICES = 3 };

/* Moves the leading bits of `rest` to `head`. Adding a large number rounds away the others, and
 * subtracting it again is exact. */
static salvo_status cut_off(salvo_matrix *rest, int bits, salvo_matrix *head,
                            salvo_matrix *scratch) {
  double largest = 0;
  int exponent = 0;
  TRY(salvo_matrix_norm(rest, SALVO_NORM_MAX, &largest));
  frexp(largest, &exponent);
  const double large = ldexp(0.75, exponent + DBL_MANT_DIG - bits);
  TRY(salvo_matrix_copy(rest, head));
  TRY(salvo_matrix_copy(rest, scratch));
  TRY(salvo_matrix_set(scratch, (salvo_scalar){large, type_is_complex(rest->type) ? large : 0}));
  TRY(salvo_matrix_add(salvo_real(1), scratch, salvo_real(1), head));
  TRY(salvo_matrix_add(salvo_real(-1), scratch, salvo_real(1), head));
  return salvo_matrix_add(salvo_real(-1), head, salvo_real(1), rest);
}

static salvo_status slice(struct solver *solver, const salvo_matrix *whole, salvo_matrix *scratch,
                          salvo_matrix *slices[SLICES]) {
  const int bits = (DBL_MANT_DIG - (int)ceil(log2(2 * solver->dimension))) / 2;
  for (int i = 0; i < SLICES; i++) TRY(solver_matrix(solver, SALVO_GENERAL, &slices[i]));
  TRY(salvo_matrix_copy(whole, slices[SLICES - 1]));
  for (int i = 0; i < SLICES - 1; i++) TRY(cut_off(slices[SLICES - 1], bits, slices[i], scratch));
  return SALVO_SUCCESS;
}

salvo_status precise_residual(struct solver *solver, const salvo_matrix *a, const salvo_matrix *x,
                              salvo_matrix *residual) {
  const int mark = solver->work_count;
  salvo_matrix *of_a[SLICES] = {NULL}, *of_x[SLICES] = {NULL}, *product = NULL;
  TRY(solver_matrix(solver, SALVO_GENERAL, &product));
  TRY(slice(solver, a, product, of_a));
  TRY(slice(solver, x, product, of_x));
  TRY(affine(0, product, 1, residual));
  /* The largest terms come first, as they cancel. */
  for (int order = 0; order < 2 * SLICES - 1; order++)
    for (int i = 0; i < SLICES; i++) {
      if (order - i < 0 || order - i >= SLICES) continue;
      TRY(solver_multiply_at(solver, 0, 1, of_a[i], of_x[order - i], 0, product));
      TRY(salvo_matrix_add(salvo_real(-1), product, salvo_real(1), residual));
    }
  solver_unwind(solver, mark);
  return SALVO_SUCCESS;
}
