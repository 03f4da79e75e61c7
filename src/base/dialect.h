/* Headers that include this one are in the dialect of acc/kernels/README.md, and are compiled for
 * devices too. These are the host's definitions; a device's compiler has had its own before. */
#ifndef SALVO_BASE_DIALECT_H
#define SALVO_BASE_DIALECT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifndef DEVICE
#define DEVICE static inline
#define GLOBAL

DEVICE int64_t as_long(double value) {
  int64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

DEVICE double as_double(int64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}
#endif

#endif
