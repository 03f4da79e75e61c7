/* Arithmetic on one block's elements, for all four types. */
#ifndef SALVO_BASE_ELEMENT_H
#define SALVO_BASE_ELEMENT_H

#include "base/block_work.h"
#include "base/status.h"
#include "base/util.h"

static inline bool type_is_complex(salvo_type type) {
  return type == SALVO_COMPLEX_FLOAT || type == SALVO_COMPLEX_DOUBLE;
}

static inline bool type_is_double(salvo_type type) {
  return type == SALVO_DOUBLE || type == SALVO_COMPLEX_DOUBLE;
}

/* Reals in an element. */
static inline int type_parts(salvo_type type) {
  return type_is_complex(type) ? 2 : 1;
}

static inline int64_t type_bytes(salvo_type type) {
  return type_parts(type) * (type_is_double(type) ? SIZEOF(double) : SIZEOF(float));
}

salvo_status type_check(salvo_type type);
const char *type_name(salvo_type type);

static inline bool scalar_equals(salvo_scalar scalar, double value) {
  return scalar.re == value && scalar.im == 0;
}

/* Rounds to the type's precision. A real type takes no imaginary part. */
salvo_status scalar_round(salvo_type type, const char *name, salvo_scalar *scalar);

uint64_t scalar_fingerprint(uint64_t fingerprint, salvo_scalar scalar);

static inline salvo_scalar scalar_in_form(salvo_scalar x, int form) {
  if (form & FORM_CONJUGATE) x.im = -x.im;
  return form & FORM_NEGATE ? (salvo_scalar){-x.re, -x.im} : x;
}

salvo_status op_check(salvo_op op);

salvo_scalar element_get(salvo_type type, const void *values, int64_t index);
void element_set(salvo_type type, void *values, int64_t index, salvo_scalar value);

/* Carries out an axpy between these two blocks, whatever its offsets. */
void block_axpy(salvo_type type, void *to, const void *from, const struct axpy *axpy,
                salvo_scalar scale);

/* Gives the elements of a rows x cols block that lie outside the kept rows or the kept columns
 * their values in `from`, or zero if that is NULL. */
void block_restore_outside(salvo_type type, void *to, const void *from, int64_t rows, int64_t cols,
                           salvo_range kept_rows, salvo_range kept_cols);

#endif
