/* A sweep multiplies one block of A with a run of blocks from a row of B, straight from the panel's
 * index. A stays in registers, while the columns of B and C stream past. For small blocks this
 * beats a stack, whose sorting costs more than their arithmetic. All blocks are column-major. */
#ifndef SALVO_CPU_SWEEP_H
#define SALVO_CPU_SWEEP_H

#include "base/panel_block.h"
#include "salvo.h"

/* Kernels look at this many blocks past a run, to prefetch. Those need a valid column. */
enum { SWEEP_LOOKAHEAD = 2 };

struct sweep {
  salvo_type type;
  int32_t m, n, k; /* the blocks of a run have one width */
  const void *a;   /* the block */
  const void *b;   /* the panel */
  const struct panel_block *first, *end;
  int32_t cutoff;                  /* the run also ends at a block that is not above this */
  const struct panel_block *later; /* the first block of a run to prefetch */
  char *const *targets;            /* the blocks of C, by the `col` of those of B */
};

#endif
