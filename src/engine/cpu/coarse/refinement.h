/* Turns a held coarse result into the new C, in one pass: it cuts the coarse blocks into the
 * caller's, adds beta C, and drops what is below eps.
 *
 * Both have one array of values. The coarse ones lie at its end, and the fine ones never catch up
 * with those that are still to be read. */
#ifndef SALVO_ENGINE_CPU_COARSE_REFINEMENT_H
#define SALVO_ENGINE_CPU_COARSE_REFINEMENT_H

#include "engine/cpu/coarse/coarsening.h"

struct refinement {
  const struct coarsening *coarsening;
  bool *has_value;      /* by coarse block */
  struct storage new_c; /* with room for all blocks that could stay */
  struct draft *drafts; /* one for each thread */
};

/* Takes all memory, and gives the coarse result its values. Release `new_c` also after a failure.
 */
salvo_status refinement_reserve(struct refinement *refinement, struct coarsening *coarsening,
                                struct scope *scope);

/* Replaces C. */
void refinement_commit(struct refinement *refinement);

#endif
