#include "tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

struct tally tally;

static const char *const routines[ROUTINES] = {[ROUTINE_MULTIPLY] = "dbcsr_multiply",
                                               [ROUTINE_TRS4] = "density_matrix_trs4",
                                               [ROUTINE_SQRT] = "matrix_sqrt_newton_schulz",
                                               [ROUTINE_EXTREMAL] = "arnoldi_extremal",
                                               [ROUTINE_VECTOR] = "dbcsr_matrix_colvec_multiply",
                                               [ROUTINE_DOT] = "dbcsr_dot",
                                               [ROUTINE_DBM] = "dbm_multiply"};

static const char *const reasons[OUTCOMES] = {
    [OUTCOME_VERSION] = "this CP2K is not recognised",
    [OUTCOME_TURNED_OFF] = "SALVO_CP2K_ROUTINES is off",
    [OUTCOME_OPTION] = "an option that salvo does not honour",
    [OUTCOME_TYPES] = "types differ",
    [OUTCOME_COMMUNICATORS] = "communicators differ",
    [OUTCOME_LIMITS] = "limits that DBCSR treats in its own way",
    [OUTCOME_UNFINISHED] = "a matrix is not finalized",
    [OUTCOME_STORAGE] = "blocks are replicated or stored transposed",
    [OUTCOME_SYMMETRY] = "a matrix is not symmetric",
    [OUTCOME_NO_GAIN] = "salvo would be no faster",
    [OUTCOME_RESTING] = "it follows a failure",
    [OUTCOME_FAILURE] = "salvo refused or failed"};

static const char *const phases[PHASES] = {[PHASE_ARRIVAL] = "waiting for the other ranks to call",
                                           [PHASE_IMPORT] = "from DBCSR",
                                           [PHASE_COMPUTE] = "multiplying",
                                           [PHASE_EXPORT] = "back to DBCSR"};

static const char rule[] =
    "-------------------------------------------------------------------------------";

enum outcome tally_failure(const char *cause) {
  if (!*tally.first_failure) snprintf(tally.first_failure, sizeof tally.first_failure, "%s", cause);
  return OUTCOME_FAILURE;
}

struct summary {
  int64_t calls[ROUTINES][OUTCOMES], passed_on[ROUTINES], bytes[DIRECTIONS];
  double seconds, routine_seconds[ROUTINES], phase_seconds[PHASES];
  char first_failure[sizeof tally.first_failure];
};

static void summarize(MPI_Comm comm, int rank, struct summary *all) {
  for (int routine = 0; routine < ROUTINES; routine++) {
    for (int outcome = OUTCOME_DONE + 1; outcome < OUTCOMES; outcome++)
      all->passed_on[routine] += tally.calls[routine][outcome];
    for (int phase = 0; phase < PHASES; phase++) {
      all->seconds += tally.seconds[routine][phase];
      all->routine_seconds[routine] += tally.seconds[routine][phase];
      all->phase_seconds[phase] += tally.seconds[routine][phase];
    }
  }
  MPI_Allreduce(tally.calls, all->calls, ROUTINES * OUTCOMES, MPI_INT64_T, MPI_MAX, comm);
  MPI_Allreduce(tally.bytes, all->bytes, DIRECTIONS, MPI_INT64_T, MPI_MAX, comm);
  MPI_Allreduce(MPI_IN_PLACE, all->passed_on, ROUTINES, MPI_INT64_T, MPI_MAX, comm);
  MPI_Allreduce(MPI_IN_PLACE, &all->seconds, 1, MPI_DOUBLE, MPI_MAX, comm);
  MPI_Allreduce(MPI_IN_PLACE, all->routine_seconds, ROUTINES, MPI_DOUBLE, MPI_MAX, comm);
  MPI_Allreduce(MPI_IN_PLACE, all->phase_seconds, PHASES, MPI_DOUBLE, MPI_MAX, comm);
  int witness = *tally.first_failure ? rank : 0;
  MPI_Allreduce(MPI_IN_PLACE, &witness, 1, MPI_INT, MPI_MAX, comm);
  snprintf(all->first_failure, sizeof all->first_failure, "%s", tally.first_failure);
  MPI_Bcast(all->first_failure, sizeof all->first_failure, MPI_CHAR, witness, comm);
}

static void print_reasons(FILE *out, const int64_t *calls, int width) {
  for (int outcome = OUTCOME_DONE + 1; outcome < OUTCOMES; outcome++)
    if (calls[outcome] > 0)
      fprintf(out, "   %-52s %*" PRId64 "\n", reasons[outcome], width, calls[outcome]);
}

static void print_routines(FILE *out, const struct summary *all) {
  bool has_heading = false;
  for (int routine = ROUTINE_MULTIPLY + 1; routine < ROUTINES; routine++) {
    const int64_t done = all->calls[routine][OUTCOME_DONE];
    if (done + all->passed_on[routine] == 0) continue;
    if (!has_heading)
      fprintf(out, " %-40s %13s %12s %11s\n", "ROUTINE OF CP2K", "DONE BY SALVO", "PASSED ON",
              "SECONDS");
    has_heading = true;
    fprintf(out, " %-40s %13" PRId64 " %12" PRId64 " %11.3f\n", routines[routine], done,
            all->passed_on[routine], all->routine_seconds[routine]);
    print_reasons(out, all->calls[routine], 12);
  }
}

static void print(FILE *out, const struct summary *all) {
  const int64_t *products = all->calls[ROUTINE_MULTIPLY];
  fprintf(out, "\n %s\n -%78s\n -%32s%-45s-\n -%78s\n %s\n", rule, "-", "", "SALVO DBCSR ADAPTER",
          "-", rule);
  fprintf(out, " %-54s %24s\n", "COUNTER", "MAXIMUM/RANK");
  fprintf(out, " %-54s %24" PRId64 "\n", "calls done by salvo", products[OUTCOME_DONE]);
  fprintf(out, " %-54s %24" PRId64 "\n", "calls passed on to DBCSR",
          all->passed_on[ROUTINE_MULTIPLY]);
  print_reasons(out, products, 24);
  fprintf(out, " %-54s %24" PRId64 "\n", "matrix bytes taken", all->bytes[TO_SALVO]);
  fprintf(out, " %-54s %24" PRId64 "\n", "matrix bytes returned", all->bytes[FROM_SALVO]);
  fprintf(out, " %-54s %24.3f\n", "seconds in the adapter", all->seconds);
  for (int phase = 0; phase < PHASES; phase++)
    fprintf(out, "   %-52s %24.3f\n", phases[phase], all->phase_seconds[phase]);
  print_routines(out, all);
  if (*all->first_failure) fprintf(out, " First failure: %s\n", all->first_failure);
  fprintf(out, " %s\n", rule);
}

void tally_report(MPI_Comm comm, const char *destination, bool appends) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  struct summary all = {0};
  summarize(comm, rank, &all);
  if (rank != 0 || strcasecmp(destination, "off") == 0) return;

  FILE *standard = strcasecmp(destination, "stdout") == 0   ? stdout
                   : strcasecmp(destination, "stderr") == 0 ? stderr
                                                            : NULL;
  FILE *out = standard ? standard : fopen(destination, appends ? "a" : "w");
  if (out) print(out, &all);
  if (!out || (standard ? fflush(out) : fclose(out)) != 0)
    fprintf(stderr, "salvo: warning: %s: cannot write the adapter's report\n", destination);
}
