/* The new C on the host, from its pattern to the moment when it replaces the old one. */
#ifndef SALVO_ENGINE_COMMON_RESULT_H
#define SALVO_ENGINE_COMMON_RESULT_H

#include "engine/engine.h"

struct result {
  const struct problem *problem;
  const struct workload *load;
  struct storage new_c;    /* its index is the symbolic phase's; released for an update in place */
  struct storage *storage; /* `new_c`, or the old C */
  bool *has_value;         /* by block: false until something is written to it */

  /* Set by result_allocate(). */
  const struct engine *drops; /* the engine that filters it, or NULL if nothing is to be dropped */
  struct dropping dropping;
};

/* Call it once `new_c` has its index. It chooses between that and an update in place. */
salvo_status result_begin(struct result *result, const struct problem *problem,
                          const struct workload *load, struct scope *scope);

/* Takes the memory for the values, and for filtering them with that engine. */
salvo_status result_allocate(struct result *result, const struct engine *engine,
                             struct scope *scope);

/* Starts the result as beta C. With beta 0 it writes nothing: a block's first product overwrites
 * it, and the commit zeroes or drops the blocks that got none. */
void result_seed(struct result *result);

/* Zeroes those blocks now, for an engine that only adds. */
void result_zero_the_rest(const struct result *result);

/* Completes and filters the blocks, and makes the result C. */
void result_commit(struct result *result);

static inline void result_release(struct result *result) {
  storage_release(&result->new_c);
}

#endif
