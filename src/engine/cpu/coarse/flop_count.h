/* Counts the fine products that a coarse step stands for, without computing them. */
#ifndef SALVO_ENGINE_CPU_COARSE_FLOP_COUNT_H
#define SALVO_ENGINE_CPU_COARSE_FLOP_COUNT_H

#include "engine/cpu/job.h"

/* One thread's scratch memory. It has one of the two arrays. */
struct flop_counter {
  const struct job *job; /* the fine one */
  uint32_t *hits;        /* by column of C: the products that reach it */
  struct b_run *b_rows;  /* by row of B's panel, when every product counts */
};

salvo_status flop_counter_init(struct flop_counter *counter, const struct job *job,
                               struct scope *scope);

/* All threads of a team call this, and each adds its share of the step to its tally. */
void flop_counter_add(const struct flop_counter *counter, int64_t slice, struct tally *tally);

#endif
