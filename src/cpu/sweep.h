/* A sweep multiplies one block of A with a run of blocks from a row of B, straight from the panel's
 * index. A stays in registers, while the columns of B and C stream past. For small blocks this
 * beats a stack, whose sorting costs more than their arithmetic. All blocks are column-major. */
#ifndef SALVO_CPU_SWEEP_H
#define SALVO_CPU_SWEEP_H

#include "base/panel_block.h"
#include "salvo.h"

/* Where the products with one block column of B go. With no columns, they are skipped. */
struct sweep_target {
  int64_t offset; /* in bytes, from the start of C */
  int32_t columns;
  uint32_t products; /* each one adds 1 */
};

struct sweep {
  salvo_type type;
  int32_t m, k;
  const void *a; /* the block */
  const void *b; /* the panel */
  void *c;
  const struct panel_block *first,
      *end; /* of B; the run also ends at a level of `cutoff` or less */
  int32_t cutoff;
  const struct panel_block *later; /* the first block of a run to prefetch */
  struct sweep_target *targets;    /* by a block's `col` */
};

#endif
