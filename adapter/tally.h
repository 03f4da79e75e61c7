/* What became of the calls of dbcsr_multiply, and the report's section on it. */
#ifndef SALVO_ADAPTER_TALLY_H
#define SALVO_ADAPTER_TALLY_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* All but the first are reasons to pass a call on to DBCSR. */
enum outcome {
  OUTCOME_DONE,
  OUTCOME_TYPES,
  OUTCOME_COMMUNICATORS,
  OUTCOME_LIMITS,
  OUTCOME_UNFINISHED,
  OUTCOME_STORAGE,
  OUTCOME_FAILURE,
  OUTCOMES
};

enum phase { PHASE_ARRIVAL, PHASE_IMPORT, PHASE_MULTIPLY, PHASE_EXPORT, PHASES };

struct tally {
  int64_t calls[OUTCOMES];
  double seconds[PHASES];
  char first_failure[512]; /* its cause, or empty */
};

/* Writes from rank 0, whose `destination` counts: one as salvo_context_report() takes it.
 * Collective. */
void tally_report(const struct tally *tally, MPI_Comm comm, const char *destination, bool appends);

#endif
