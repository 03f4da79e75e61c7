#include "solvers/hermitian.h"

#include "solvers/attempts.h"
#include "solvers/residual.h"

#include <math.h>

/* An element may be this far from its mirror image, relative to the largest element, beyond what
 * the filter explains. */
#define ASYMMETRY_ALLOWED 1e-6

/* An asymmetry below this, relative to the matrix, is rounding. */
#define ROUNDING 1e-13

/* An asymmetry may change the result this much, even without a filter. */
#define EFFECT_ALLOWED 1e-4

static const char *symmetry_word(const salvo_matrix *matrix) {
  return type_is_complex(matrix->type) ? "Hermitian" : "symmetric";
}

/* Element by element, as a norm over a large matrix would hide one that is wrong. A filtered
 * product may lack a block of size 2 eps on one side, relative to the matrix's typical size. */
static salvo_status check_asymmetry(const struct solver *solver, const salvo_matrix *input,
                                    const salvo_matrix *rest, bool *is_rounding) {
  double typical = 0, asymmetry = 0, largest = 0;
  TRY(solver_typical_size(solver, input, &typical));
  TRY(salvo_matrix_norm(rest, SALVO_NORM_FROBENIUS, &asymmetry));
  *is_rounding = asymmetry <= ROUNDING * typical;
  /* This much is certain without bringing the matrices to the host. */
  if (asymmetry <= ASYMMETRY_ALLOWED * typical / sqrt(fmax(solver->dimension, 1)))
    return SALVO_SUCCESS;
  TRY(salvo_matrix_norm(rest, SALVO_NORM_MAX, &asymmetry));
  TRY(salvo_matrix_norm(input, SALVO_NORM_MAX, &largest));
  if (asymmetry <= ASYMMETRY_ALLOWED * largest + 2 * solver->options.eps * typical)
    return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_ARGUMENT,
              "matrix \"%s\" is not %s: an element and its mirror image differ by %g, and the "
              "largest element is %g",
              input->name, symmetry_word(input), 2 * asymmetry, largest);
}

/* A matrix that is stored as Hermitian can differ from that only in its diagonal blocks. */
static salvo_status copy_diagonal_blocks(const salvo_matrix *input, salvo_matrix *ones,
                                         salvo_matrix *general) {
  TRY(identity_like(input, 1, ones));
  TRY(salvo_matrix_set(ones, salvo_real(1)));
  TRY(salvo_matrix_hadamard(input, ones, ones));
  return salvo_matrix_copy(ones, general);
}

salvo_status solver_hermitian(struct solver *solver, const salvo_matrix *input,
                              const salvo_matrix **matrix) {
  const int mark = solver->work_count;
  const bool is_stored_so = is_hermitian(input);
  salvo_matrix *part = NULL, *rest = NULL;
  bool is_rounding = false;
  TRY(solver_matrix_like(solver, input, SALVO_HERMITIAN, &part));
  TRY(solver_matrix_like(solver, input, SALVO_GENERAL, &rest));
  if (is_stored_so) TRY(copy_diagonal_blocks(input, part, rest));
  TRY(salvo_matrix_symmetrize(SALVO_ANTIHERMITIAN, is_stored_so ? rest : input, rest));
  TRY(check_asymmetry(solver, input, rest, &is_rounding));
  *matrix = is_stored_so ? input : part;
  if (is_rounding)
    solver_unwind(solver, is_stored_so ? mark : mark + 1);
  else
    solver->asymmetries[solver->asymmetry_count++] = (struct asymmetry){*matrix, rest};
  return is_stored_so ? SALVO_SUCCESS : salvo_matrix_symmetrize(SALVO_HERMITIAN, input, part);
}

salvo_status check_asymmetry_effect(const struct solver *solver, const salvo_matrix *matrix,
                                    const salvo_matrix *left, const salvo_matrix *right,
                                    double size) {
  const struct asymmetry *found = solver->asymmetries;
  while (found->matrix && found->matrix != matrix) found++;
  if (!found->matrix) return SALVO_SUCCESS;
  const struct expression effect = {.terms = {{1 / size, {left, found->rest, right}}}},
                          turned = {.terms = {{1 / size, {right, found->rest}}}};
  double change = 0;
  TRY(expression_norm(&effect, left ? &effect : &turned, &change));
  if (change <= fmax(solver_error_allowed(solver), EFFECT_ALLOWED)) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_ARGUMENT,
              "matrix \"%s\" is not %s: its elements differ from their mirror images by enough to "
              "change the result by %g",
              matrix->name, symmetry_word(matrix), change);
}
