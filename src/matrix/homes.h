/* How the ranks share a vector that goes with a distribution's rows. The piece at a block row has
 * its home on one rank of the grid row that owns it, and a rank's share is the pieces that are at
 * home there. Any rank can work out any home, so there is no table of them. */
#ifndef SALVO_MATRIX_HOMES_H
#define SALVO_MATRIX_HOMES_H

#include "matrix/footprint.h"

struct homes {
  const salvo_distribution *distribution;
  /* The owner of the diagonal block is the best home, as all blocks that touch the piece lie in its
   * grid row or grid column. Where that would crowd a few ranks, the grid row's take turns. */
  bool follow_diagonal;
  struct line_set share;
};

/* Collective; `status` is how the caller's own work went. `sizes` is as for line_set_lay_out(). */
salvo_status homes_create(const salvo_distribution *distribution, const int32_t *sizes,
                          salvo_status status, struct scope *scope, struct homes *homes);

static inline int home_of(const struct homes *homes, int64_t line) {
  const struct axis *axis = homes->distribution->axis;
  const salvo_grid *grid = homes->distribution->grid;
  return grid_rank(grid, axis[ROWS].owner[line],
                   homes->follow_diagonal ? axis[COLS].owner[line]
                                          : axis[ROWS].local[line] % grid->size[COLS]);
}

#endif
