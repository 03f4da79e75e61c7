/* One call of a routine that salvo stands in for. Its outcome is the same on every rank. Once that
 * is not OUTCOME_DONE, the functions that take the call do nothing, so a routine need not test each
 * step. The host's results change in the last step, which cannot fail. */
#ifndef SALVO_ADAPTER_CALL_H
#define SALVO_ADAPTER_CALL_H

#include "groups.h"

enum { MOST_CALL_MATRICES = 10 };

struct call {
  enum routine routine;
  struct group *group;
  enum outcome outcome;
  enum phase phase;
  double phase_start;
  salvo_matrix *matrices[MOST_CALL_MATRICES];
  int matrix_count;
};

static inline bool call_goes_on(const struct call *call) {
  return call->outcome == OUTCOME_DONE;
}

/* These two give this rank's own outcome. */
static inline enum outcome outcome_of(salvo_status status) {
  return status == SALVO_SUCCESS ? OUTCOME_DONE : tally_failure(salvo_error_message());
}

static inline enum outcome outcome_of_allocation(const void *memory) {
  return memory ? OUTCOME_DONE : tally_failure("the adapter has no memory for a list");
}

/* For a collective call of salvo. */
#define CALL_STEP(call, status)                                                                    \
  do {                                                                                             \
    if (call_goes_on(call)) (call)->outcome = outcome_of(status);                                  \
  } while (0)

/* Collective. For an outcome that each rank finds for itself. */
#define CALL_AGREE(call, own_outcome)                                                              \
  do {                                                                                             \
    if (call_goes_on(call))                                                                        \
      (call)->outcome = (enum outcome)group_largest((call)->group, (int)(own_outcome));            \
  } while (0)

/* Collective. Returns false if the call cannot even be counted, and then needs no closing. */
bool call_open(struct call *call, enum routine routine, MPI_Fint communicator);

/* Destroys the matrices and counts the call. Returns whether salvo has done it. */
bool call_close(struct call *call);

void call_begin_phase(struct call *call, enum phase phase);

/* This rank's verdict on whether salvo can take a matrix in this call. */
enum outcome call_check_layout(const struct call *call, const struct layout *layout,
                               salvo_type type);

/* Collective. An empty matrix, which lasts until the call is closed. */
salvo_matrix *call_matrix(struct call *call, const char *name, const struct layout *layout,
                          salvo_symmetry symmetry);

/* Collective. Fills a matrix with the host's blocks. One that is only read may stay in them. */
void call_take(struct call *call, salvo_matrix *matrix, const struct block_list *list,
               bool is_only_read);

/* These two are local. The second appends this rank's blocks, which it brings to the host. */
enum outcome list_reserve(struct block_list *list, int64_t capacity);
enum outcome list_append(struct block_list *list, salvo_matrix *matrix);

/* Counts a result's bytes, and returns its elements. */
int64_t count_returned(const salvo_matrix *matrix);

#endif
