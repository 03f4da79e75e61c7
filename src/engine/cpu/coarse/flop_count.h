/* Counts the fine products that a coarse step stands for, without visiting them. */
#ifndef SALVO_ENGINE_CPU_COARSE_FLOP_COUNT_H
#define SALVO_ENGINE_CPU_COARSE_FLOP_COUNT_H

#include "engine/cpu/job.h"

struct flop_counter {
  const struct job *job; /* the fine one */
  struct counting_thread *threads;
  int thread_count;
  /* A's panel by columns, and the counting sort's cursors for each part of its rows. */
  struct column_entry *entries;
  uint32_t *cursors;
  int64_t parts;
  /* For a symmetric C: each column's place in the order of flop_count.c, and by row the run of
   * places that decides which blocks are stored. */
  int32_t *place_of_col;
  struct stored_run *runs;
};

salvo_status flop_counter_init(struct flop_counter *counter, const struct job *job,
                               struct scope *scope);

void flop_counter_add(const struct flop_counter *counter, int64_t slice, struct tally *tally);

#endif
