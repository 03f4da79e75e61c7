/* What became of this process's calls, and the report's section on it. */
#ifndef SALVO_ADAPTER_TALLY_H
#define SALVO_ADAPTER_TALLY_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* DBCSR's, and then CP2K's. */
enum routine {
  ROUTINE_MULTIPLY,
  ROUTINE_TRS4,
  ROUTINE_SQRT,
  ROUTINE_EXTREMAL,
  ROUTINE_VECTOR,
  ROUTINE_DOT,
  ROUTINE_DBM,
  ROUTINES
};

/* All but the first are reasons to pass a call on. */
enum outcome {
  OUTCOME_DONE,
  OUTCOME_VERSION,
  OUTCOME_TURNED_OFF,
  OUTCOME_OPTION,
  OUTCOME_TYPES,
  OUTCOME_COMMUNICATORS,
  OUTCOME_LIMITS,
  OUTCOME_UNFINISHED,
  OUTCOME_STORAGE,
  OUTCOME_SYMMETRY,
  OUTCOME_NO_GAIN,
  OUTCOME_RESTING,
  OUTCOME_FAILURE,
  OUTCOMES
};

enum phase { PHASE_ARRIVAL, PHASE_IMPORT, PHASE_COMPUTE, PHASE_EXPORT, PHASES };
enum direction { TO_SALVO, FROM_SALVO, DIRECTIONS };

/* It is global, as the routines have no argument that could carry it. One thread calls them at a
 * time. */
extern struct tally {
  int64_t calls[ROUTINES][OUTCOMES];
  double seconds[ROUTINES][PHASES];
  int64_t bytes[DIRECTIONS]; /* of the matrices' elements */
  char first_failure[512];   /* its cause, or empty */
} tally;

/* Notes the cause, if it is the first. */
enum outcome tally_failure(const char *cause);

/* Writes the largest figures of any rank from rank 0, whose `destination` counts: one as
 * salvo_context_report() takes it. Collective. */
void tally_report(MPI_Comm comm, const char *destination, bool appends);

#endif
