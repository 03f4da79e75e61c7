/* A few garbled bytes can claim billions of rows, and every rank spends memory on each row. */
#ifndef SALVO_IO_DIMENSION_H
#define SALVO_IO_DIMENSION_H

#include "base/util.h"

/* So many rows or columns are believed of any file. */
enum { BELIEVED_DIMENSION = 1 << 24 };

/* `accounted_for` is how many the rest of the file makes likely. */
static inline bool dimension_is_credible(int64_t dimension, int64_t accounted_for) {
  return dimension <= max64(BELIEVED_DIMENSION, accounted_for);
}

#endif
