/* Coarsening. Where neighbouring blocks mostly occur together, as a molecule's atoms do, the engine
 * copies each step's panels into larger blocks, with zeros for the missing ones, and multiplies
 * those. The caller's blocks are then the fine ones. The decision rests on this rank's indices
 * alone.
 *
 * C's pattern and the flop count remain those of the fine blocks. panels.h says why the filter's
 * bound holds too. */
#ifndef SALVO_ENGINE_CPU_COARSE_COARSENING_H
#define SALVO_ENGINE_CPU_COARSE_COARSENING_H

#include "engine/cpu/coarse/groups.h"

#include <float.h>

struct coarsening {
  bool is_used;
  const struct job *fine;
  struct groups groups[DIMENSIONS];

  struct job job; /* in coarse blocks; it points at the next two */
  struct workload load;
  struct storage result;   /* it has values only if it is held */
  struct storage products; /* the blocks that receive one, until the result has its index */
  /* The current step's coarse panels. If they only go on into packed blocks, each thread may
   * instead have room for a row, of so many bytes. */
  void *values[SIDES];
  int64_t row_bytes[SIDES];

  /* Scratch for each thread, with an entry for each column of a coarse panel. */
  int64_t *slots, slots_per_thread;
};

/* If C's small blocks are dropped, its pattern is known only at the end. The coarse result is then
 * held through all steps, and refined once (refinement.h). Otherwise each step adds it to the fine
 * one, a row at a time. The bounds on eps let the refinement divide by it, and double it. */
static inline bool coarse_result_is_held(const struct problem *problem) {
  return drops_small_blocks(problem) && problem->eps >= DBL_MIN && problem->eps <= DBL_MAX / 2;
}

/* Begins the coarse workload, from the groups. */
salvo_status coarsening_set_dimensions(struct coarsening *coarsening, struct scope *scope);

/* The rows or the columns of one panel, with the groups that they form. */
struct coarse_axis {
  const int32_t *size;               /* by fine block of the panel */
  const struct membership *of_block; /* likewise; subtract `first_group` from a group's number */
  const int32_t *group_size;         /* by group of the panel */
  const int32_t *first;              /* likewise; subtract `first_block` from a block's number */
  int32_t first_block, first_group;  /* where the panel starts in its dimension */
  int64_t groups;
};

struct coarse_axis coarse_axis_of(const struct coarsening *coarsening, int side, int which,
                                  int64_t slice);

/* The rows of the fine panel that a row of the coarse one covers. */
static inline salvo_range fine_rows(const struct coarse_axis *rows, int64_t group) {
  return (salvo_range){rows->first[group] - rows->first_block,
                       rows->first[group + 1] - rows->first_block};
}

/* Where a row lies in a coarse panel. */
static inline salvo_range coarse_row_elements(const struct panel *panel, int64_t row) {
  const int64_t begin = panel->row_start[row], end = panel->row_start[row + 1];
  const int64_t count = panel_block_count(panel);
  return (salvo_range){begin < count ? panel->blocks[begin].offset : panel->elements,
                       end < count ? panel->blocks[end].offset : panel->elements};
}

#endif
