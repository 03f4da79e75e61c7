/* Binary files are little-endian, as is every machine that salvo builds on. */
#ifndef SALVO_IO_BYTES_H
#define SALVO_IO_BYTES_H

#include "base/util.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "binary files need their bytes swapped here");

static inline int32_t int32_at(const char *bytes) {
  int32_t value = 0;
  memcpy(&value, bytes, sizeof value);
  return value;
}

/* A binary .csr file's Fortran record: row, column and value, between two markers that give their
 * length. */
enum { MARKER_BYTES = 4, RECORD_LENGTH = 16, COMPLEX_RECORD_LENGTH = 24 };

static inline int whole_record(int length) {
  return length + 2 * MARKER_BYTES;
}

#endif
