/* One call of dbcsr_multiply. request.f90 binds to this, and stand_ins/dbcsr.c calls it. */
#ifndef SALVO_ADAPTER_PRODUCT_H
#define SALVO_ADAPTER_PRODUCT_H

#include "foreign.h"

enum { ROWS, COLS, INNER, LIMITS };

struct request {
  struct dbcsr *a, *b, *c;
  salvo_type type; /* of alpha and beta */
  char op_a, op_b;
  salvo_scalar alpha, beta;
  int first[LIMITS], last[LIMITS]; /* elements, from 1; 0 is no limit */
  bool retain_sparsity, has_filter;
  double eps;
};

/* Returns false, with C as it was, if DBCSR is to do it. `flop` may be NULL. Collective. */
bool salvo_dbcsr_try(const struct request *request, int64_t *flop);

#endif
