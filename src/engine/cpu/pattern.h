/* The symbolic phase. */
#ifndef SALVO_ENGINE_CPU_PATTERN_H
#define SALVO_ENGINE_CPU_PATTERN_H

#include "engine/common/result.h"
#include "engine/cpu/coarse/groups.h"

/* Gives the job its workload, and begins its result with the new C's pattern: the blocks that
 * receive a product which passes the filter, and the blocks of the old C that stay. Release the
 * result also after a failure. */
salvo_status pattern_find(struct job *job, const struct workload *load, struct result *result,
                          struct scope *scope);

/* The coarse blocks that receive a product. */
struct cover {
  const struct storage *products;
  const struct groups *groups; /* by dimension */
};

/* The same for a job that has its workload. With a cover, it takes all blocks within that, and need
 * not visit their products. That is for a result whose small blocks are dropped: one whose products
 * all fail the filter is below eps. */
salvo_status pattern_find_within(struct job *job, const struct cover *cover, struct result *result,
                                 struct scope *scope);

/* Only the blocks that receive a product, whatever C has and stores. The pattern has no offsets.
 * Release it also after a failure. */
salvo_status pattern_of_products(const struct job *job, struct storage *pattern);

#endif
