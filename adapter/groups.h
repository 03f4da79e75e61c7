/* The adapter keeps one salvo context, and one tally, for each group of ranks that multiplies. */
#ifndef SALVO_ADAPTER_GROUPS_H
#define SALVO_ADAPTER_GROUPS_H

#include "tally.h"

#include <salvo.h>

enum { CACHED_MATRICES = 3 };

struct group {
  MPI_Comm comm; /* a duplicate, as the host may free its own and reuse the handle */
  int rank, ranks;
  salvo_context *context;               /* NULL if salvo could not start */
  struct tally tally;                   /* with this rank's first failure */
  salvo_matrix *cache[CACHED_MATRICES]; /* see cache.h */
  struct group *next;
};

/* The group of that communicator's ranks, in its order; NULL without memory. Collective. */
struct group *group_find(MPI_Fint communicator);
bool group_matches(const struct group *group, MPI_Fint communicator);

/* Collective. */
enum outcome group_agree(const struct group *group, enum outcome outcome);
bool group_any(const struct group *group, bool holds);
unsigned group_common_bits(const struct group *group, unsigned bits);

void group_clear_cache(struct group *group);

/* Clears the cache, and returns the context's idle memory to the system. */
void group_release_memory(struct group *group);

/* These turn a local result into an outcome, and keep the cause of the first failure. */
enum outcome group_fail(struct group *group, const char *cause);
enum outcome group_check(struct group *group, salvo_status status);
enum outcome group_check_memory(struct group *group, bool allocated);

/* Has the report written to standard output, unless SALVO_REPORT says otherwise. */
void salvo_dbcsr_report_by_default(void);

/* Writes each group's report and frees it, which MPI_Finalize does otherwise. Collective. */
void salvo_dbcsr_close_groups(void);

#endif
