/* One thread's tool for building stacks from the panels' indices. */
#ifndef SALVO_ENGINE_CPU_STACKER_H
#define SALVO_ENGINE_CPU_STACKER_H

#include "engine/cpu/strips.h"

/* Takes a finished stack. The stack's memory is reused as soon as this returns. */
typedef void (*stack_sink)(const struct stack *stack, void *state);

struct stacker {
  _Alignas(CACHE_LINE) const struct job *job;
  stack_sink sink;
  void *sink_state;

  /* The current row's blocks of C in the current strip have buckets, counted from 1. Bucket 0 takes
   * the products of blocks that C does not have. */
  uint32_t *bucket_of_col;
  struct bucket *buckets;
  struct pending_product *pending; /* in the order found, to be sorted by bucket */
  int64_t pending_count, pending_capacity;

  struct stack_block *blocks;
  struct product *products;
  int64_t block_count, product_count;

  struct tally *tally;
};

salvo_status stacker_init(struct stacker *stacker, const struct job *job, struct tally *tally,
                          stack_sink sink, void *sink_state, struct scope *scope);

/* Lists a row strip's products that pass the filter, and counts them in the tally. It may hand
 * stacks to the sink. */
void stacker_add(struct stacker *stacker, const struct row_strip *work);

/* Hands what has been added to the sink. Call it before a block of C is added again. */
void stacker_flush(struct stacker *stacker);

#endif
