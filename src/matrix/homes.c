#include "matrix/homes.h"

#include "comm/agree.h"

/* Whether the diagonal would give this rank over 1.5 times an even part of its grid row's elements,
 * beyond one block. */
static bool diagonal_crowds(const salvo_distribution *distribution) {
  const struct axis *axis = distribution->axis;
  const salvo_grid *grid = distribution->grid;
  int64_t all = 0, mine = 0;
  for (int64_t row = 0; row < axis[ROWS].local_count; row++) {
    all += axis[ROWS].local_size[row];
    if (axis[COLS].owner[axis[ROWS].global[row]] == grid->mine[COLS])
      mine += axis[ROWS].local_size[row];
  }
  const int64_t even = all / grid->size[COLS];
  return mine > even + even / 2 + axis[ROWS].largest;
}

/* Returns the number of lines, and lists them unless `global` is NULL. */
static int64_t list_share(const struct homes *homes, int32_t *global) {
  const struct axis *rows = &homes->distribution->axis[ROWS];
  const int rank = homes->distribution->grid->context->comm.rank;
  int64_t count = 0;
  for (int64_t row = 0; row < rows->local_count; row++) {
    if (home_of(homes, rows->global[row]) != rank) continue;
    if (global) global[count] = rows->global[row];
    count++;
  }
  return count;
}

salvo_status homes_create(const salvo_distribution *distribution, const int32_t *sizes,
                          salvo_status status, struct scope *scope, struct homes *homes) {
  struct comm *comm = &distribution->grid->context->comm;
  int64_t takes_turns = !distribution_is_square(distribution) || diagonal_crowds(distribution);
  TRY(keeping_failure(comm_agree_on_largest(comm, status, &takes_turns, 1), status));
  *homes = (struct homes){.distribution = distribution, .follow_diagonal = !takes_turns};
  TRY(comm_agree(comm, line_set_create(scope, list_share(homes, NULL), &homes->share)));
  list_share(homes, homes->share.global);
  line_set_lay_out(&homes->share, sizes);
  return SALVO_SUCCESS;
}
