/* One thread's tool for multiplying small blocks in sweeps (see cpu/sweep.h). */
#ifndef SALVO_ENGINE_CPU_SWEEPER_H
#define SALVO_ENGINE_CPU_SWEEPER_H

#include "cpu/cpu.h"
#include "engine/cpu/strips.h"

struct sweeper {
  const struct job *job;
  char **targets; /* the blocks of C, by column; all NULL outside sweeper_add() */
  struct tally *tally;
  struct panel_block *wanted; /* see keep_wanted() */
};

salvo_status sweeper_init(struct sweeper *sweeper, const struct job *job, struct tally *tally,
                          struct scope *scope);

/* Adds a row strip's products to the result, and counts them in the tally. */
void sweeper_add(struct sweeper *sweeper, const struct row_strip *work,
                 const struct cpu_operands *operands);

#endif
