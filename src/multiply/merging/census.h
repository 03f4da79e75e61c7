/* Counts the products of the caller's blocks that a step stands for, without computing them. */
#ifndef SALVO_MULTIPLY_MERGING_CENSUS_H
#define SALVO_MULTIPLY_MERGING_CENSUS_H

#include "multiply/workload.h"

/* One thread's. */
struct census {
  const struct workload *load;
  uint32_t *hits;       /* by column */
  struct lines *b_rows; /* by position in a slice */
};

salvo_status census_init(struct census *census, const struct workload *load, struct scope *scope);

/* All threads of a team call this. Each adds its share to its tally, and returns that share's
 * flops. */
int64_t census_take(const struct census *census, int64_t slice, struct tally *tally);

#endif
