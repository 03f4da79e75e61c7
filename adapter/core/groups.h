/* The adapter keeps one salvo context for each group of ranks that multiplies. */
#ifndef SALVO_ADAPTER_GROUPS_H
#define SALVO_ADAPTER_GROUPS_H

#include "distributions.h"
#include "tally.h"

/* The lists of blocks that a call needs at one time. */
enum { OUR_BLOCKS, THEIR_BLOCKS, LISTS };

/* What lasts between calls is only ever a map or a buffer, and never a matrix's values. */
struct group {
  MPI_Comm comm; /* a duplicate, as the host may free its own and reuse the handle */
  int rank, ranks;
  salvo_context *context; /* NULL until a call needs it, and if salvo could not start */
  bool has_started;
  struct distribution_cache distributions;
  struct block_list lists[LISTS];
  struct rest {
    int64_t calls_left, length;
  } rests[ROUTINES]; /* see cp2k/iterations.c */
  struct group *next;
};

/* The group of that communicator's ranks, in its order; NULL without memory. Collective. */
struct group *group_find(MPI_Fint communicator);
bool group_matches(const struct group *group, MPI_Fint communicator);

/* Collective. Returns whether the group has a context. It tries only once to create one. */
bool group_start(struct group *group);

/* Collective. */
int group_largest(const struct group *group, int value);

static inline bool group_any(const struct group *group, bool holds) {
  return group_largest(group, holds);
}

/* DBCSR and DBM both give each rank the mean of the flops, rounded up. */
static inline int64_t group_mean_flop(const struct group *group, int64_t flop) {
  return (flop + group->ranks - 1) / group->ranks;
}

/* Frees the maps and buffers, and returns the context's idle memory to the system. All ranks must
 * call it. */
void group_release_memory(struct group *group);

/* Returns all idle memory to the system, on this rank. */
void salvo_dbcsr_release_memory(void);

/* For a program that does not know of salvo: has the report written to standard output, unless
 * SALVO_REPORT says otherwise. New contexts take the device that the function returns, if it is not
 * negative. */
void groups_serve_unaware_host(int (*chosen_device)(void));

/* Writes the reports and frees all groups, which MPI_Finalize does otherwise. Collective. */
void salvo_dbcsr_close_groups(void);

#endif
