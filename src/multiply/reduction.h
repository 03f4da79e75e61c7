/* The second half of a schedule that reduces: each rank's partial sums go to the owners of their
 * blocks of C. They are added on the way, in a tree that the ranks' numbers fix, so that no rank
 * holds more than a few of one block. */
#ifndef SALVO_MULTIPLY_REDUCTION_H
#define SALVO_MULTIPLY_REDUCTION_H

#include "matrix/merge.h"
#include "schedule/schedule.h"

/* It starts as all zeros. */
struct reduction {
  struct problem problem;        /* the engine's, whose C is `partial` */
  struct storage partial, new_c; /* the values of `partial` are the latest level's sums */
  struct merge arrived;
};

/* Sets the problem of this rank's partial sums, which are alpha op(A) op(B) within a workload. */
void reduction_begin(struct reduction *reduction, const struct problem *whole,
                     const struct workload *load);

/* Collective, with this rank's own status in the exchange. Forms the new C beside the old one. */
void reduction_sum(struct reduction *reduction, const struct problem *whole, const salvo_matrix *c,
                   struct exchange *exchange);

/* Puts it in the old one's place, once all ranks have succeeded. */
void reduction_commit(struct reduction *reduction, salvo_matrix *c);

void reduction_release(struct reduction *reduction);

#endif
