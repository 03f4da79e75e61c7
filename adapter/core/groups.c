#include "groups.h"

#include <stdio.h>
#include <stdlib.h>

/* This state is global, like the tally. */
static struct group *groups, *latest;
static bool reports_by_default;
static int (*hosts_device)(void);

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

  /* The list is sorted by size and then age, so all ranks close their groups in one order, and the
   * largest reports last. */
  struct group **place = &groups;
  while (*place && (*place)->ranks <= group->ranks) place = &(*place)->next;
  group->next = *place;
  *place = group;
  close_with_mpi();
  return group;
}

static void release_lists(struct group *group) {
  for (int i = 0; i < LISTS; i++) {
    free(group->lists[i].blocks);
    group->lists[i] = (struct block_list){0};
  }
}

/* The ranks may do this at different times, so it keeps the distributions, which they share. */
static void release_buffers(struct group *group) {
  release_lists(group);
  if (group->context) salvo_context_trim(group->context);
}

struct group *group_find(MPI_Fint communicator) {
  struct group *group = groups;
  while (group && !group_matches(group, communicator)) group = group->next;
  if (!group) group = open_group(MPI_Comm_f2c(communicator));
  /* The previous group's context is now idle, so its memory goes back to the system. */
  if (latest && latest != group) release_buffers(latest);
  latest = group;
  return group;
}

bool group_start(struct group *group) {
  if (group->has_started) return group->context != NULL;
  group->has_started = true;
  const int device = hosts_device ? hosts_device() : -1;
  const salvo_context_options options = {.size = sizeof options,
                                         .device = device >= 0 ? &device : NULL};
  if (salvo_context_create_mpi(MPI_Comm_c2f(group->comm), &options, &group->context) !=
      SALVO_SUCCESS) {
    tally_failure(salvo_error_message());
    warn(group, "DBCSR does every multiplication", salvo_error_message());
  }
  return group->context != NULL;
}

bool group_matches(const struct group *group, MPI_Fint communicator) {
  int relation = MPI_UNEQUAL;
  MPI_Comm_compare(group->comm, MPI_Comm_f2c(communicator), &relation);
  return relation == MPI_CONGRUENT;
}

int group_largest(const struct group *group, int value) {
  if (group->ranks > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, group->comm);
  return value;
}

void group_release_memory(struct group *group) {
  distributions_clear(&group->distributions);
  release_buffers(group);
}

void salvo_dbcsr_release_memory(void) {
#pragma omp critical(salvo_dbcsr_release)
  if (latest) release_buffers(latest);
}

void groups_serve_unaware_host(int (*chosen_device)(void)) {
  reports_by_default = true;
  hosts_device = chosen_device;
}

/* CP2K's tensors split the ranks into many groups, so by default only the last one reports. */
static void close_group(struct group *group) {
  int is_last = !group->next;
  MPI_Bcast(&is_last, 1, MPI_INT, 0, group->comm);
  const char *destination = getenv("SALVO_REPORT");
  const bool is_named = destination && *destination, has_context = group->context != NULL;
  if (!is_named) destination = reports_by_default ? "stdout" : "off";
  int asks = has_context && is_last && !is_named && reports_by_default;
  MPI_Bcast(&asks, 1, MPI_INT, 0, group->comm);
  distributions_clear(&group->distributions);
  release_lists(group);
  if (asks && salvo_context_report(group->context, "stdout") != SALVO_SUCCESS)
    warn(group, "no report", salvo_error_message());
  if (salvo_context_destroy(group->context) != SALVO_SUCCESS)
    warn(group, "no report", salvo_error_message());
  if (is_last) tally_report(group->comm, destination, has_context);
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
  tally = (struct tally){0};
}
