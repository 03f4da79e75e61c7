/* The new C, from its allocation to the moment that it replaces the old one. */
#ifndef SALVO_MULTIPLY_RESULT_H
#define SALVO_MULTIPLY_RESULT_H

#include "multiply/plan.h"

/* Frees the old C first when nothing of it is needed, so that the new one can take its memory. */
void result_discard_unneeded(struct plan *plan);

/* Finds the pattern. */
salvo_status result_prepare(struct plan *plan);

/* Takes the memory for the values, on that device or else the host. Nothing after this can fail. */
salvo_status result_allocate(struct plan *plan, struct device *device);

static inline bool result_reads_old_values(const struct request *request) {
  return !scalar_equals(request->beta, 0) || !window_is_whole(request);
}

/* Starts the result from beta C. */
void result_seed(struct plan *plan);

/* Completes the blocks that the limits cut, filters, and makes the result C. */
void result_commit(struct plan *plan);

#endif
