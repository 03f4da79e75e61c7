/* Integer arithmetic that the host and the devices share. */
#ifndef SALVO_BASE_INTEGERS_H
#define SALVO_BASE_INTEGERS_H

#include "base/dialect.h"

DEVICE int64_t min64(int64_t a, int64_t b) {
  return a < b ? a : b;
}

DEVICE int64_t max64(int64_t a, int64_t b) {
  return a > b ? a : b;
}

DEVICE int64_t ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

/* Folds a value into a fingerprint, with which ranks compare long arguments. */
DEVICE uint64_t fingerprint_add(uint64_t fingerprint, int64_t value) {
  const uint64_t mixed = (fingerprint + (uint64_t)value + 1) * UINT64_C(0x9e3779b97f4a7c15);
  return mixed ^ (mixed >> 29);
}

/* Entry i of the sequence that a seed fixes. */
DEVICE uint64_t random_bits(int64_t i, int64_t seed) {
  return fingerprint_add(fingerprint_add(fingerprint_add(0, i), seed), 0);
}

#endif
