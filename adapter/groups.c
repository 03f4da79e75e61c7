#include "groups.h"

#include <stdio.h>
#include <stdlib.h>

/* This state is global, as dbcsr_multiply has no argument that could carry it. DBCSR is called by
 * one thread at a time. */
static struct group *groups, *latest;
static const char *default_destination = "off";

static int on_finalize(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  salvo_dbcsr_close_groups();
  return MPI_SUCCESS;
}

/* MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, while all of MPI still works. */
static void close_with_mpi(void) {
  static int key = MPI_KEYVAL_INVALID;
  if (key != MPI_KEYVAL_INVALID) return;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void warn(const struct group *group, const char *what, const char *cause) {
  if (group->rank == 0) fprintf(stderr, "salvo: warning: %s: %s\n", what, cause);
}

static struct group *open_group(MPI_Comm comm) {
  struct group *group = calloc(1, sizeof *group);
  int all_have_one = group != NULL;
  MPI_Allreduce(MPI_IN_PLACE, &all_have_one, 1, MPI_INT, MPI_MIN, comm);
  if (!all_have_one || !group) {
    free(group);
    return NULL;
  }
  MPI_Comm_dup(comm, &group->comm);
  MPI_Comm_rank(comm, &group->rank);
  MPI_Comm_size(comm, &group->ranks);
  const salvo_context_options options = {.size = sizeof options, .report = default_destination};
  if (group_check(group, salvo_context_create_mpi(MPI_Comm_c2f(comm), &options, &group->context)))
    warn(group, "DBCSR does every multiplication", salvo_error_message());

  /* The list is sorted by size and then age, so all ranks close their groups in one order, and the
   * largest reports last. */
  struct group **place = &groups;
  while (*place && (*place)->ranks <= group->ranks) place = &(*place)->next;
  group->next = *place;
  *place = group;
  close_with_mpi();
  return group;
}

struct group *group_find(MPI_Fint communicator) {
  struct group *group = groups;
  while (group && !group_matches(group, communicator)) group = group->next;
  if (!group) group = open_group(MPI_Comm_f2c(communicator));
  /* The previous group's context is now idle, so its memory goes back to the system. */
  if (latest && latest != group) group_release_memory(latest);
  latest = group;
  return group;
}

bool group_matches(const struct group *group, MPI_Fint communicator) {
  int relation = MPI_UNEQUAL;
  MPI_Comm_compare(group->comm, MPI_Comm_f2c(communicator), &relation);
  return relation == MPI_CONGRUENT;
}

static int largest(const struct group *group, int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, group->comm);
  return value;
}

enum outcome group_agree(const struct group *group, enum outcome outcome) {
  return (enum outcome)largest(group, (int)outcome);
}

bool group_any(const struct group *group, bool holds) {
  return largest(group, holds);
}

unsigned group_common_bits(const struct group *group, unsigned bits) {
  MPI_Allreduce(MPI_IN_PLACE, &bits, 1, MPI_UNSIGNED, MPI_BAND, group->comm);
  return bits;
}

void group_clear_cache(struct group *group) {
  for (int i = 0; i < CACHED_MATRICES; i++) {
    salvo_matrix_destroy(group->cache[i]);
    group->cache[i] = NULL;
  }
}

void group_release_memory(struct group *group) {
  group_clear_cache(group);
  if (group->context) salvo_context_trim(group->context);
}

enum outcome group_fail(struct group *group, const char *cause) {
  char *kept = group->tally.first_failure;
  if (!*kept) snprintf(kept, sizeof group->tally.first_failure, "%s", cause);
  return OUTCOME_FAILURE;
}

enum outcome group_check(struct group *group, salvo_status status) {
  return status == SALVO_SUCCESS ? OUTCOME_DONE : group_fail(group, salvo_error_message());
}

enum outcome group_check_memory(struct group *group, bool allocated) {
  return allocated ? OUTCOME_DONE : group_fail(group, "the adapter has no memory for a list");
}

void salvo_dbcsr_report_by_default(void) {
  default_destination = "stdout";
}

static void close_group(struct group *group) {
  const char *destination = getenv("SALVO_REPORT");
  if (!destination || !*destination) destination = default_destination;
  const bool follows_report = group->context != NULL;
  if (salvo_context_destroy(group->context) != SALVO_SUCCESS)
    warn(group, "no report", salvo_error_message());
  tally_report(&group->tally, group->comm, destination, follows_report);
  MPI_Comm_free(&group->comm);
  free(group);
}

void salvo_dbcsr_close_groups(void) {
  latest = NULL;
  while (groups) {
    struct group *group = groups;
    groups = group->next;
    close_group(group);
  }
}
