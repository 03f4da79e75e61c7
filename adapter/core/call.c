#include "call.h"

#include <assert.h>
#include <stdlib.h>

bool call_open(struct call *call, enum routine routine, MPI_Fint communicator) {
  int has_mpi = 0;
  MPI_Initialized(&has_mpi);
  if (!has_mpi) return false;
  *call = (struct call){.routine = routine, .phase = PHASE_ARRIVAL, .phase_start = MPI_Wtime()};
  call->group = group_find(communicator);
  return call->group != NULL;
}

bool call_close(struct call *call) {
  while (call->matrix_count > 0) salvo_matrix_destroy(call->matrices[--call->matrix_count]);
  if (call->outcome == OUTCOME_FAILURE)
    group_release_memory(call->group); /* the host may need it */
  call_begin_phase(call, call->phase);
  tally.calls[call->routine][call->outcome]++;
  return call_goes_on(call);
}

void call_begin_phase(struct call *call, enum phase phase) {
  const double now = MPI_Wtime();
  tally.seconds[call->routine][call->phase] += now - call->phase_start;
  call->phase = phase;
  call->phase_start = now;
}

enum outcome call_check_layout(const struct call *call, const struct layout *layout,
                               salvo_type type) {
  if (layout->type != type) return OUTCOME_TYPES;
  if (!group_matches(call->group, layout->communicator)) return OUTCOME_COMMUNICATORS;
  return layout->is_finalized ? OUTCOME_DONE : OUTCOME_UNFINISHED;
}

static salvo_distribution *distribution_for(struct call *call, const struct layout *layout) {
  struct group *group = call->group;
  salvo_distribution *found = distributions_find(&group->distributions, layout);
  if (found) return found;
  int *ranks = malloc(sizeof *ranks * (size_t)layout->grid_rows * (size_t)layout->grid_cols);
  CALL_AGREE(call, outcome_of_allocation(ranks));
  if (call_goes_on(call) && ranks)
    call->outcome =
        outcome_of(distributions_add(&group->distributions, group->context, layout, ranks));
  else
    free(ranks);
  return group->distributions.entries[0].distribution;
}

salvo_matrix *call_matrix(struct call *call, const char *name, const struct layout *layout,
                          salvo_symmetry symmetry) {
  assert(call->matrix_count < MOST_CALL_MATRICES);
  salvo_matrix **matrix = &call->matrices[call->matrix_count++];
  if (call_goes_on(call) && !group_start(call->group)) call->outcome = OUTCOME_FAILURE;
  salvo_distribution *distribution = call_goes_on(call) ? distribution_for(call, layout) : NULL;
  CALL_STEP(call, salvo_matrix_create(distribution, name, layout->type, symmetry, matrix));
  /* DBCSR uses diagonal blocks as they are, and its own products leave them unsymmetric. */
  CALL_STEP(call, salvo_matrix_trust_symmetry(*matrix));
  return *matrix;
}

static int64_t count_bytes(const salvo_matrix *matrix, enum direction direction) {
  salvo_matrix_info info = {.size = sizeof info};
  salvo_matrix_get_info(matrix, &info);
  tally.bytes[direction] += info.local_elements * (int64_t)element_bytes(info.type);
  return info.local_elements;
}

void call_take(struct call *call, salvo_matrix *matrix, const struct block_list *list,
               bool is_only_read) {
  CALL_STEP(call, salvo_matrix_from_blocks(matrix, list->count, list->blocks, is_only_read));
  if (call_goes_on(call)) count_bytes(matrix, TO_SALVO);
}

int64_t count_returned(const salvo_matrix *matrix) {
  return count_bytes(matrix, FROM_SALVO);
}

enum outcome list_reserve(struct block_list *list, int64_t capacity) {
  if (capacity < list->capacity) return OUTCOME_DONE;
  capacity += capacity / 4 + 1;
  salvo_listed_block *grown = realloc(list->blocks, sizeof *grown * (size_t)capacity);
  if (grown) *list = (struct block_list){grown, list->count, capacity};
  return outcome_of_allocation(grown);
}

enum outcome list_append(struct block_list *list, salvo_matrix *matrix) {
  salvo_matrix_info info = {.size = sizeof info};
  salvo_matrix_get_info(matrix, &info);
  enum outcome outcome = list_reserve(list, list->count + info.local_blocks);
  if (outcome == OUTCOME_DONE)
    outcome =
        outcome_of(salvo_matrix_list_blocks(matrix, info.local_blocks, list->blocks + list->count));
  if (outcome == OUTCOME_DONE) list->count += info.local_blocks;
  return outcome;
}
