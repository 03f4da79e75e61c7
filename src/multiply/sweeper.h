/* One thread's tool for multiplying small blocks in sweeps (see cpu/sweep.h). */
#ifndef SALVO_MULTIPLY_SWEEPER_H
#define SALVO_MULTIPLY_SWEEPER_H

#include "multiply/strips.h"

struct sweeper {
  const struct workload *load;
  char **targets; /* by column; all NULL outside sweeper_add() */
  struct tally *tally;
  struct panel_block *wanted; /* see keep_wanted() */
};

salvo_status sweeper_init(struct sweeper *sweeper, const struct workload *load, struct tally *tally,
                          struct scope *scope);

/* Adds the products to the result, and returns their flops. */
int64_t sweeper_add(struct sweeper *sweeper, const struct row_strip *work,
                    const struct cpu_operands *operands);

#endif
