#include "matrix/symmetry.h"

#include <math.h>

salvo_status symmetry_check(salvo_symmetry symmetry) {
  if ((unsigned)symmetry > SALVO_ANTIHERMITIAN)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_symmetry", (int)symmetry);
  return SALVO_SUCCESS;
}

const char *symmetry_name(salvo_symmetry symmetry) {
  static const char *const names[] = {"general", "symmetric", "antisymmetric", "Hermitian",
                                      "anti-Hermitian"};
  return names[symmetry];
}

salvo_status symmetry_check_factor(const salvo_matrix *matrix, const char *name,
                                   salvo_scalar factor) {
  if ((matrix_mirror_form(matrix) & FORM_CONJUGATE) && factor.im != 0)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "%s has the imaginary part %g, but matrix \"%s\" must stay %s", name, factor.im,
                matrix->name, symmetry_name(matrix->symmetry));
  return SALVO_SUCCESS;
}

salvo_status symmetry_check_diagonal(const salvo_matrix *matrix, salvo_scalar value) {
  const salvo_scalar image = scalar_in_form(value, matrix_mirror_form(matrix));
  if (islessgreater(image.re, value.re) || islessgreater(image.im, value.im))
    return FAIL(SALVO_ERROR_ARGUMENT, "matrix \"%s\" is %s, and cannot have %g%+gi on its diagonal",
                matrix->name, symmetry_name(matrix->symmetry), value.re, value.im);
  return SALVO_SUCCESS;
}

salvo_status symmetry_check_result(const salvo_matrix *to, int form) {
  if (to->symmetry != SALVO_GENERAL && matrix_mirror_form(to) != form)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "matrix \"%s\" is %s, but the result need not be; see salvo_matrix_symmetrize",
                to->name, symmetry_name(to->symmetry));
  return SALVO_SUCCESS;
}
