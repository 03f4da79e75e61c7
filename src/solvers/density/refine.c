/* With E = Z^H S Z - I, the new Z is Z (I + E)^(-1/2), by a few terms of Taylor's series.
 *
 * That Z is S^(-1/2) times a unitary matrix, which no density matrix sees. Keeping it Hermitian
 * would converge only linearly, and cost as much as starting afresh. */
#include "solvers/density/refine.h"

#include "solvers/sqrt.h"

#include <math.h>

/* Beyond this error, starting afresh costs no more. */
#define LARGEST_ERROR 0.3

/* The unitary matrix wanders, and Z slowly fills in. Starting afresh ends that. */
#define LARGEST_GROWTH 1.5

/* The filter leaves about so many times its threshold in E, and more terms would not help. */
#define NOISE 10

enum { MOST_ROUNDS = 3 };

/* The filter is for factors of about size 1. The error's norm decides the number of terms. */
static salvo_status take_round(struct solver *solver, const struct basis *b, double filter) {
  const int mark = solver->work_count;
  const double scale = sqrt(b->s_scale), error = b->error, negligible = NOISE * solver->filter;
  salvo_matrix *half = NULL, *e = NULL, *square = NULL, *sum = NULL, *z = b->refined;
  TRY(solver_matrix(solver, SALVO_GENERAL, &half));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &e));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &square));
  TRY(solver_matrix(solver, SALVO_HERMITIAN, &sum));
  TRY(solver_multiply_at(solver, filter, 1 / scale, b->s, z, 0, half));
  TRY(solver_multiply_at(solver, filter, scale, b->refined_adjoint, half, 0, e));
  TRY(affine(1, e, -1, e));
  TRY(affine(-1.0 / 2, e, 0, sum));
  if (3.0 / 8 * pow(error, 2) > negligible) {
    TRY(solver_multiply_at(solver, filter, 1, e, e, 0, square));
    TRY(salvo_matrix_add(salvo_real(3.0 / 8), square, salvo_real(1), sum));
  }
  if (5.0 / 16 * pow(error, 3) > negligible) {
    TRY(salvo_matrix_add(salvo_real(35.0 / 128), square, salvo_real(-5.0 / 16), e));
    TRY(solver_multiply_at(solver, filter, 1, square, e, 1, sum));
  }
  TRY(solver_multiply_at(solver, filter / scale, 1, z, sum, 1, z));
  solver_unwind(solver, mark);
  return salvo_matrix_transpose(SALVO_OP_CONJUGATE_TRANSPOSE, z, b->refined_adjoint);
}

/* For an S of size 1, the size of any Z lies between 1 and the root of S's condition number. */
static salvo_status is_plausible(const struct solver *solver, const struct basis *b, bool *is) {
  const salvo_warm_start *warm = &solver->warm_start;
  struct block_count count;
  enum { LARGEST_SIZE = 10000000 };
  double size = 0;
  TRY(salvo_matrix_norm(b->guess, SALVO_NORM_FROBENIUS, &size));
  TRY(matrix_count_blocks(b->guess, &count));
  const bool has_filled_in = warm->calls != 0 && isgreater(warm->fresh_occupancy, 0) &&
                             count.occupancy / LARGEST_GROWTH > warm->fresh_occupancy;
  const double unit = b->s_scale > 0 ? sqrt(solver->dimension / b->s_scale) : 0;
  *is = isgreater(size, unit / 2) && size < LARGEST_SIZE * unit && !has_filled_in;
  return SALVO_SUCCESS;
}

salvo_status refine_guess(struct solver *solver, struct basis *b) {
  bool is_usable = false;
  double norm = 0;
  TRY(is_plausible(solver, b, &is_usable));
  if (!is_usable) return SALVO_SUCCESS;
  TRY(solver_matrix(solver, SALVO_GENERAL, &b->refined));
  TRY(solver_matrix(solver, SALVO_GENERAL, &b->refined_adjoint));
  TRY(salvo_matrix_copy(b->guess, b->refined));
  TRY(salvo_matrix_transpose(SALVO_OP_CONJUGATE_TRANSPOSE, b->guess, b->refined_adjoint));
  b->z = b->refined, b->z_adjoint = b->refined_adjoint;
  TRY(basis_measure(solver, b));
  /* In an SCF cycle, S is the same. */
  b->refined->root_error = b->guess->root_error;
  if (b->error <= fmin(2 * b->guess->root_error, fmax(root_error_allowed(solver), b->rounding)))
    return SALVO_SUCCESS;
  TRY(basis_z_norm(b, &norm));
  /* Z multiplies what the filter drops from S Z. */
  const double filter = solver->filter / fmax(norm * sqrt(b->s_scale), 1);
  for (int round = 1; round <= MOST_ROUNDS && b->error < LARGEST_ERROR; round++) {
    const bool is_last = pow(b->error, 5) <= fmax(NOISE * solver->filter, 1e-15);
    TRY(take_round(solver, b, filter));
    TRY(basis_measure(solver, b));
    b->refined->root_error = b->error;
    TRY(solver_report(solver, "sqrt", round, b->error, b->z));
    if (is_last || b->error <= NOISE * solver->filter) return SALVO_SUCCESS;
  }
  b->z = b->z_adjoint = NULL;
  return SALVO_SUCCESS;
}
