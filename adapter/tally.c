#include "tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

static const char *const reasons[OUTCOMES] = {
    [OUTCOME_TYPES] = "types differ",
    [OUTCOME_COMMUNICATORS] = "communicators differ",
    [OUTCOME_LIMITS] = "limits that DBCSR treats in its own way",
    [OUTCOME_UNFINISHED] = "a matrix is not finalized",
    [OUTCOME_STORAGE] = "blocks are replicated or stored transposed",
    [OUTCOME_FAILURE] = "salvo refused or failed"};

static const char *const phases[PHASES] = {[PHASE_ARRIVAL] = "waiting for the other ranks to call",
                                           [PHASE_IMPORT] = "from DBCSR",
                                           [PHASE_MULTIPLY] = "multiplying",
                                           [PHASE_EXPORT] = "back to DBCSR"};

static const char rule[] =
    "-------------------------------------------------------------------------------";

static void print(FILE *out, const struct tally *tally, double seconds) {
  const int64_t *calls = tally->calls;
  int64_t passed_on = 0;
  for (int outcome = OUTCOME_DONE + 1; outcome < OUTCOMES; outcome++) passed_on += calls[outcome];
  fprintf(out, "\n %s\n -%78s\n -%32s%-45s-\n -%78s\n %s\n", rule, "-", "", "SALVO DBCSR ADAPTER",
          "-", rule);
  fprintf(out, " %-54s %24s\n", "COUNTER", "MAXIMUM/RANK");
  fprintf(out, " %-54s %24" PRId64 "\n", "calls done by salvo", calls[OUTCOME_DONE]);
  fprintf(out, " %-54s %24" PRId64 "\n", "calls passed on to DBCSR", passed_on);
  for (int outcome = OUTCOME_DONE + 1; outcome < OUTCOMES; outcome++)
    if (calls[outcome] > 0)
      fprintf(out, "   %-52s %24" PRId64 "\n", reasons[outcome], calls[outcome]);
  fprintf(out, " %-54s %24.3f\n", "seconds in the adapter", seconds);
  for (int phase = 0; phase < PHASES; phase++)
    fprintf(out, "   %-52s %24.3f\n", phases[phase], tally->seconds[phase]);
  if (*tally->first_failure) fprintf(out, " First failure: %s\n", tally->first_failure);
  fprintf(out, " %s\n", rule);
}

void tally_report(const struct tally *tally, MPI_Comm comm, const char *destination, bool appends) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  struct tally all = *tally;
  double seconds = 0;
  for (int phase = 0; phase < PHASES; phase++) seconds += tally->seconds[phase];
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, comm);
  MPI_Allreduce(MPI_IN_PLACE, all.seconds, PHASES, MPI_DOUBLE, MPI_MAX, comm);
  int witness = *all.first_failure ? rank : 0;
  MPI_Allreduce(MPI_IN_PLACE, &witness, 1, MPI_INT, MPI_MAX, comm);
  MPI_Bcast(all.first_failure, sizeof all.first_failure, MPI_CHAR, witness, comm);
  if (rank != 0 || strcasecmp(destination, "off") == 0) return;

  FILE *standard = strcasecmp(destination, "stdout") == 0   ? stdout
                   : strcasecmp(destination, "stderr") == 0 ? stderr
                                                            : NULL;
  FILE *out = standard ? standard : fopen(destination, appends ? "a" : "w");
  if (out) print(out, &all, seconds);
  if (!out || (standard ? fflush(out) : fclose(out)) != 0)
    fprintf(stderr, "salvo: warning: %s: cannot write the adapter's report\n", destination);
}
