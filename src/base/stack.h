/* A stack: the form in which the CPU's kernels receive block products.
 *
 * It lists blocks of C, each with its products. So a kernel can sum them in registers, and write
 * once. Blocks of A and C are column-major. Those of B are
 * column-major or row-major. */
#ifndef SALVO_BASE_STACK_H
#define SALVO_BASE_STACK_H

#include "base/block_work.h"

struct product {
  uint32_t offset[SIDES]; /* in elements, from the start of each panel */
  uint32_t k;
};

struct stack_block {
  int64_t offset; /* in elements, from the start of C */
  int32_t m, n;
  uint32_t first, count; /* its products: at least one, summed in this order */
  uint32_t depth;        /* the sum of their k */
  bool overwrite;        /* C has no value here yet, and must not be read */
  uint8_t precision;     /* of packed products; see base/precision.h */
};

/* Kernels look this many products past the last one, to prefetch. The offsets there must be
 * readable, but need not be valid. */
enum { STACK_LOOKAHEAD = 32 };

struct stack {
  const struct stack_block *blocks;
  int64_t block_count;
  const struct product *products;
};

#endif
