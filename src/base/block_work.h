/* The work on single blocks: axpys and reductions. Here "axpy" stands for every element-wise update
 * of a block, of which a copy is the simplest. The host and the devices carry out both kinds alike,
 * to the last bit. Offsets are in bytes. */
#ifndef SALVO_BASE_BLOCK_WORK_H
#define SALVO_BASE_BLOCK_WORK_H

#include "base/integers.h"

enum side { SIDE_A, SIDE_B, SIDES };

/* A dimension's commonest block sizes have a class each, and the last class holds all others. */
enum { SIZE_CLASSES = 8, RARE_SIZES = SIZE_CLASSES - 1 };

/* A form says how stored values give a block: a salvo_op, and perhaps a change of sign. Forms
 * compose by exclusive or. */
enum { FORM_TRANSPOSE = 1, FORM_CONJUGATE = 2, FORM_NEGATE = 4 };

/* With x = scale form(from), element by element. */
enum axpy_action {
  AXPY_SET,       /* to = x; `to` may be `from` unless the form transposes */
  AXPY_ADD,       /* to += x */
  AXPY_MULTIPLY,  /* to *= x */
  AXPY_FILL,      /* to = scale */
  AXPY_SHIFT,     /* to += scale, on the diagonal */
  AXPY_SYMMETRIZE /* to = (to + form(to)) / 2, where the form transposes */
};

struct axpy {
  int64_t to, from;
  int32_t rows, cols; /* of `to` */
  uint8_t form, action;
};

enum reduction_kind {
  REDUCTION_NORM, /* the largest |real| in x, and the sum of the squares, scaled as reduction.h says
                   */
  REDUCTION_DOT,  /* the sum of conj(x) y, as its real and imaginary parts */
  REDUCTION_SUM   /* the sum of x, likewise */
};

/* A reduction takes its terms in turn into this many partial sums, and then adds those up in order.
 */
enum { REDUCTION_CHAINS = 8 };

/* Larger blocks are reduced in segments of this many elements, which a device takes in parallel. */
enum { REDUCTION_SEGMENT = 2048 };

/* The results of many blocks are combined in a tree, in which each node takes this many in
 * order. */
enum { REDUCTION_FAN_IN = 64 };

/* A vector is reduced as if it consisted of blocks of this many elements. */
enum { REDUCTION_RUN = 256 };

struct reduction_result {
  double first, second;
};

/* An element of a solver's start vector. None is near 0, so a state that lies on one orbital is
 * never overlooked. */
DEVICE double start_element(int64_t i, int64_t seed) {
  const double uniform = (double)(random_bits(i, seed) >> 11) * 0x1p-52 - 1;
  return uniform + (uniform < 0 ? -0.5 : 0.5);
}

#endif
