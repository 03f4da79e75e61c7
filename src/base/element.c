#include "base/element.h"

#include <math.h>

enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };

/* Orders like |value|, with NaNs above infinity, and compares without raising exceptions. */
static inline uint64_t magnitude_bits(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits & INT64_MAX;
}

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

void block_copy(salvo_type type, void *to, const void *from, int64_t rows, int64_t cols,
                salvo_op op, salvo_scalar scale) {
  const bool is_complex = type_is_complex(type);
  const bool reorders = (op & SALVO_OP_TRANSPOSE) && rows > 1 && cols > 1;
  const bool conjugates = (op & SALVO_OP_CONJUGATE) && is_complex;
  if (!reorders && !conjugates && scalar_equals(scale, 1)) {
    if (to != from) copy_bytes(to, from, rows * cols * type_bytes(type));
  } else if (type_is_double(type)) {
    copy_doubles(to, from, rows, cols, op, scale, is_complex);
  } else {
    copy_floats(to, from, rows, cols, op, scale, is_complex);
  }
}

void block_add(salvo_type type, void *to, const void *from, int64_t count) {
  if (type_is_double(type))
    add_doubles(to, from, count * type_parts(type));
  else
    add_floats(to, from, count * type_parts(type));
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

static uint64_t largest_of(salvo_type type, const void *values, int64_t count, uint64_t enough) {
  return type_is_double(type) ? largest_doubles(values, count * type_parts(type), enough)
                              : largest_floats(values, count * type_parts(type), enough);
}

/* The power of two that brings a finite magnitude near 1, and its exponent. */
static double normaliser(uint64_t magnitude, int *exponent) {
  *exponent = (int)max64(EXPONENT_BIAS - (int64_t)(magnitude >> MANTISSA_BITS), 1 - EXPONENT_BIAS);
  const uint64_t bits = (uint64_t)(*exponent + EXPONENT_BIAS) << MANTISSA_BITS;
  double scale = 0;
  memcpy(&scale, &bits, sizeof scale);
  return scale;
}

static double sum_of_squares(salvo_type type, const void *values, int64_t count, double scale) {
  return type_is_double(type) ? sum_of_squares_doubles(values, count * type_parts(type), scale)
                              : sum_of_squares_floats(values, count * type_parts(type), scale);
}

double block_log2_norm(salvo_type type, const void *values, int64_t count) {
  const uint64_t infinite = magnitude_bits((double)INFINITY);
  const uint64_t largest = largest_of(type, values, count, infinite);
  if (largest >= infinite) return (double)INFINITY;
  if (largest == 0) return -(double)INFINITY;
  int exponent = 0;
  const double scale = normaliser(largest, &exponent);
  return 0.5 * log2(sum_of_squares(type, values, count, scale)) - exponent;
}

bool block_is_below(salvo_type type, const void *values, int64_t count, double threshold) {
  const uint64_t limit = magnitude_bits(threshold);
  if (largest_of(type, values, count, limit) >= limit) return false;
  int exponent = 0;
  const double scale = normaliser(limit, &exponent);
  return sum_of_squares(type, values, count, scale) < (scale * threshold) * (scale * threshold);
}
