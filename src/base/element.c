#include "base/element.h"

#define REAL float
#define NAME(x) x##_floats
#include "base/element_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "base/element_template.h"

salvo_status type_check(salvo_type type) {
  if (type < SALVO_FLOAT || type > SALVO_COMPLEX_DOUBLE)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_type", (int)type);
  return SALVO_SUCCESS;
}

const char *type_name(salvo_type type) {
  static const char *const names[] = {"float", "double", "complex float", "complex double"};
  return names[type - SALVO_FLOAT];
}

salvo_status op_check(salvo_op op) {
  if ((unsigned)op > SALVO_OP_CONJUGATE_TRANSPOSE)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_op", (int)op);
  return SALVO_SUCCESS;
}

salvo_status scalar_round(salvo_type type, const char *name, salvo_scalar *scalar) {
  if (!type_is_complex(type) && scalar->im != 0)
    return FAIL(SALVO_ERROR_ARGUMENT, "%s has the imaginary part %g, but the matrices are real",
                name, scalar->im);
  if (!type_is_double(type))
    *scalar = (salvo_scalar){(double)(float)scalar->re, (double)(float)scalar->im};
  return SALVO_SUCCESS;
}

uint64_t scalar_fingerprint(uint64_t fingerprint, salvo_scalar scalar) {
  const double values[2] = {scalar.re + 0.0, scalar.im + 0.0}; /* adding 0 turns -0 into 0 */
  int64_t bits[2];
  memcpy(bits, values, sizeof bits);
  return fingerprint_add(fingerprint_add(fingerprint, bits[0]), bits[1]);
}

salvo_scalar element_get(salvo_type type, const void *values, int64_t index) {
  const int parts = type_parts(type);
  double part[2] = {0, 0};
  for (int p = 0; p < parts; p++)
    part[p] = type_is_double(type) ? ((const double *)values)[index * parts + p]
                                   : (double)((const float *)values)[index * parts + p];
  return (salvo_scalar){part[0], part[1]};
}

void element_set(salvo_type type, void *values, int64_t index, salvo_scalar value) {
  const int parts = type_parts(type);
  const double part[2] = {value.re, value.im};
  for (int p = 0; p < parts; p++) {
    if (type_is_double(type))
      ((double *)values)[index * parts + p] = part[p];
    else
      ((float *)values)[index * parts + p] = (float)part[p];
  }
}

void block_axpy(salvo_type type, void *to, const void *from, const struct axpy *axpy,
                salvo_scalar scale) {
  const bool is_complex = type_is_complex(type);
  const int64_t bytes = (int64_t)axpy->rows * axpy->cols * type_bytes(type);
  const bool reorders = (axpy->form & FORM_TRANSPOSE) && axpy->rows > 1 && axpy->cols > 1;
  const bool conjugates = (axpy->form & FORM_CONJUGATE) && is_complex;
  if (axpy->form & FORM_NEGATE) scale = (salvo_scalar){-scale.re, -scale.im};
  if (axpy->action == AXPY_SET && !reorders && !conjugates && scalar_equals(scale, 1)) {
    if (to != from) copy_bytes(to, from, bytes);
  } else if (type_is_double(type)) {
    axpy_doubles(to, from, axpy, scale, is_complex);
  } else {
    axpy_floats(to, from, axpy, scale, is_complex);
  }
}

void block_restore_outside(salvo_type type, void *to, const void *from, int64_t rows, int64_t cols,
                           salvo_range kept_rows, salvo_range kept_cols) {
  for (int64_t j = 0; j < cols; j++)
    for (int64_t i = 0; i < rows; i++) {
      if (i >= kept_rows.begin && i < kept_rows.end && j >= kept_cols.begin && j < kept_cols.end)
        continue;
      const int64_t index = i + j * rows;
      element_set(type, to, index, from ? element_get(type, from, index) : salvo_real(0));
    }
}
