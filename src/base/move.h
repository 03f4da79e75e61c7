/* Moves and gauges: with stacks, all the work that is done on blocks. The host and the devices
 * carry them out alike, to the last bit. Offsets are in bytes. */
#ifndef SALVO_BASE_MOVE_H
#define SALVO_BASE_MOVE_H

#include <stdint.h>

/* A form says how stored values give a block: a salvo_op, and perhaps a change of sign. Forms
 * compose by exclusive or. */
enum { FORM_TRANSPOSE = 1, FORM_CONJUGATE = 2, FORM_NEGATE = 4 };

/* With x = scale form(from), element by element. */
enum move_action {
  MOVE_SET,       /* to = x; `to` may be `from` unless the form transposes */
  MOVE_ADD,       /* to += x */
  MOVE_MULTIPLY,  /* to *= x */
  MOVE_FILL,      /* to = scale */
  MOVE_SHIFT,     /* to += scale, on the diagonal */
  MOVE_SYMMETRIZE /* to = (to + form(to)) / 2, where the form transposes */
};

struct move {
  int64_t to, from;
  int32_t rows, cols; /* of `to` */
  uint8_t form, action;
};

/* A device carries out each move with a power of two of threads, up to this. */
enum { LARGEST_TEAM = 256 };

enum gauge_kind {
  GAUGE_NORM, /* the largest |real| in x, and the sum of the squares, scaled as gauge.h says */
  GAUGE_DOT,  /* the sum of conj(x) y, as its real and imaginary parts */
  GAUGE_SUM   /* the sum of x, likewise */
};

/* Over `count` elements, `stride` elements apart. A norm's are always adjacent. */
struct gauge {
  int64_t x, y;
  int32_t count, stride;
};

/* A gauge takes its terms in turn into this many partial sums, and then adds those up in order. */
enum { GAUGE_CHAINS = 8 };

/* Larger blocks are gauged in segments of this many elements, which a device takes in parallel. */
enum { GAUGE_SEGMENT = 2048 };

struct reading {
  double first, second;
};

#endif
