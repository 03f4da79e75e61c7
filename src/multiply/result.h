/* The new C, from its allocation to the moment that it replaces the old one. */
#ifndef SALVO_MULTIPLY_RESULT_H
#define SALVO_MULTIPLY_RESULT_H

#include "multiply/plan.h"

/* Frees the old C first when nothing of it is needed, so that the new one can take its memory. */
void result_discard_unneeded(struct plan *plan);

/* Finds the pattern and takes all the memory that the result needs. Only this can fail. */
salvo_status result_prepare(struct plan *plan);

/* Starts the result from beta C. */
void result_seed(struct plan *plan);

/* Completes the blocks that the limits cut, filters, and makes the result C. */
void result_commit(struct plan *plan);

#endif
