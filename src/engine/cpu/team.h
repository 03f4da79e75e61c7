/* The threads that multiply one job's panels on the CPU. */
#ifndef SALVO_ENGINE_CPU_TEAM_H
#define SALVO_ENGINE_CPU_TEAM_H

#include "engine/cpu/coarse/coarsening.h"
#include "engine/cpu/coarse/flop_count.h"
#include "engine/cpu/packed_panels.h"

struct team {
  const struct job *job;
  const struct coarsening *coarsening; /* NULL for a job in the caller's blocks */
  bool scatters;                       /* each coarse row into the caller's blocks */
  bool *has_value;                     /* by block of the new C, or of a held coarse result */
  struct strips strips;
  struct packed_panels packed; /* on that route */
  struct worker *workers;      /* one for each thread */
  /* For a coarse job. The report is in the caller's blocks, so their products are counted apart. */
  struct flop_counter counter;
  struct tally counted;
};

/* Takes all the memory that the steps need. */
salvo_status team_init(struct team *team, const struct job *job,
                       const struct coarsening *coarsening, bool *has_value, struct scope *scope);

/* Readies the indices for a step. */
void team_index(struct team *team, int64_t slice);

/* Adds the product of a step's panels to the new C. Unless they have been packed, their offsets
 * count from `values`. */
void team_multiply(struct team *team, struct panel_pair pair, const void *const values[SIDES],
                   struct progress progress);

/* Takes its place for a coarse step that has no products, as fine ones may still count. */
void team_count(struct team *team, int64_t slice);

/* Adds the work of all steps. The team may be all zeros. */
void team_tally(const struct team *team, struct tally *tally);

#endif
