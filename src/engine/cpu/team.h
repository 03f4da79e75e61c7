/* The threads that multiply one job's panels on the CPU. */
#ifndef SALVO_ENGINE_CPU_TEAM_H
#define SALVO_ENGINE_CPU_TEAM_H

#include "engine/cpu/coarse/coarsening.h"
#include "engine/cpu/strips.h"

struct team {
  const struct job *job;
  const struct coarsening *coarsening; /* NULL for a job in the caller's blocks */
  bool *has_value;                     /* of the caller's blocks of the new C */
  struct strips strips;
  struct worker *workers; /* one for each thread */
};

/* Takes all the memory that the steps need. */
salvo_status team_init(struct team *team, const struct job *job,
                       const struct coarsening *coarsening, bool *has_value, struct scope *scope);

/* Adds the product of a slice's panels, whose offsets count from `values`, to the new C. */
void team_multiply(struct team *team, int64_t slice, const void *const values[SIDES],
                   struct progress progress);

/* Adds the work of all steps. The team may be all zeros. */
void team_tally(const struct team *team, struct tally *tally);

#endif
