/* One thread's tool for building stacks from the panels' indices. */
#ifndef SALVO_ENGINE_CPU_STACKER_H
#define SALVO_ENGINE_CPU_STACKER_H

#include "engine/cpu/packed_panels.h"

/* Takes a finished stack. The stack's memory is reused as soon as this returns. */
typedef void (*stack_sink)(const struct stack *stack, void *state);

struct stacker {
  _Alignas(CACHE_LINE) const struct job *job;
  const struct packed_panels *packed; /* NULL if the kernels read the panels as they are */
  stack_sink sink;
  void *sink_state;

  /* Each block of C in the current row strip has a bucket of slots for each precision. Slot 0 takes
   * the products of blocks that C does not have. */
  int precisions;
  struct product *slots;
  int64_t slot_count;
  uint32_t *cursors[PRECISIONS]; /* by column: the next free slot */
  struct bucket *buckets;

  struct stack_block *blocks;
  struct product *products;
  int64_t block_count, product_count;

  struct tally *tally;
};

/* The caller has set the first four members and the tally, and zeroed the others. */
salvo_status stacker_allocate(struct stacker *stacker, struct scope *scope);

/* Lists a row strip's products that pass the filter, and counts them in the tally. It may hand
 * stacks to the sink. `a_values` are those of a panel that is not packed. */
void stacker_add(struct stacker *stacker, const struct row_strip *work, const void *a_values);

/* Hands what has been added to the sink. */
void stacker_flush(struct stacker *stacker);

#endif
