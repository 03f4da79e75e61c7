/* One multiplication in progress. Its phases fill this in from top to bottom. */
#ifndef SALVO_MULTIPLY_PLAN_H
#define SALVO_MULTIPLY_PLAN_H

#include "matrix/sieve.h"
#include "multiply/merging/merging.h"
#include "multiply/orders.h"

enum placement {
  ON_CPU,
  RESIDENT,   /* operands, panels and C lie on the device */
  STREAMS_C,  /* only the panels do; each batch of stacks carries its blocks of C there and back */
  STREAMS_ALL /* it carries those of A and B too */
};

struct plan {
  struct request request;
  struct scope scope; /* memory that lasts until the call returns */
  int threads;        /* that scratch memory is taken for */

  struct slices slices;
  struct operand operands[SIDES];
  struct workload load; /* in the caller's blocks */
  struct orders orders[SIDES];
  struct merging merging;

  enum placement placement;
  int64_t buffer_bytes[SIDES][PANEL_BUFFERS];

  struct storage grown;   /* the new C, unless the old one is updated in place */
  struct storage *result; /* one or the other */
  bool *has_value;        /* per block of the result: false until something is written to it */
  struct sieve sieve;
};

/* Where the operands and the result lie: on the device, or on the host if this is NULL. */
static inline struct device *plan_home(const struct plan *plan) {
  return plan->placement == RESIDENT ? plan->request.device : NULL;
}

#endif
