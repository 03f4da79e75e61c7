/* What the threads work on: a workload in the blocks that the kernels see, which are the caller's
 * or coarse ones, with the pattern of its result. */
#ifndef SALVO_ENGINE_CPU_JOB_H
#define SALVO_ENGINE_CPU_JOB_H

#include "base/stack.h"
#include "engine/common/pack.h"
#include "engine/engine.h"

/* How the kernels take the products. */
enum route {
  ROUTE_STACKS, /* from the panels as they are */
  ROUTE_SWEEPS,
  ROUTE_PACKED /* in stacks of packed blocks, which may be in single precision */
};

/* About how many cycles the products take, apart from writing C. */
struct route_costs {
  double in_place, packed;
};

struct job {
  const struct resources *resources;
  const struct problem *problem;
  const struct workload *load;
  const struct storage *result;
  int threads; /* that scratch memory is taken for */
  /* The panels' rows are in the order of their columns, with values to match, and B's lack alpha.
   * Only coarsening takes such a job; see stored_panels.h. */
  bool is_as_stored;
  struct route_costs costs;
  enum route route;
  struct mixing mixing; /* all zeros on the other routes */
  /* Some products that pass the filter have no block in the result, apart from what C's symmetry
   * leaves out. */
  bool lacks_blocks;
};

static inline int job_precisions(const struct job *job) {
  return job->mixing.margin > 0 ? PRECISIONS : 1;
}

/* Of the products that pass the filter, about this share is worked on. A symmetric C skips whole
 * strips, but a retained pattern still has every product looked at. */
static inline double stored_share(const struct job *job) {
  return job->problem->c_mirror_form ? 0.5 : 1;
}

/* The highest log-norm in a row of a panel of B. */
static inline int32_t highest_in_row(const struct panel *b, int64_t row) {
  return b->row_start[row] < b->row_start[row + 1] ? b->blocks[b->row_start[row]].log_norm
                                                   : LOG_NORM_OF_NO_BLOCK;
}

/* Whether a side's blocks can be read or sent from the matrix's own values. */
bool is_stored_as_needed(const struct job *job, int side);

/* panel_pack() for one of the job's sides, under its timer. */
void job_pack(const struct job *job, int side, struct packing_list list, struct device *place,
              struct acc_memory to);

/* Whether C's symmetry lets it store the block in this local row and column. */
static inline bool block_is_stored(const struct job *job, int64_t row, int64_t col) {
  const struct dimension *dimension = job->load->dimension;
  return !job->problem->c_mirror_form ||
         checkerboard_has(job->problem->c_tile_shift, dimension[ROWS].global[row],
                          dimension[COLS].global[col]);
}

/* Whether C's symmetry treats these two local columns of a local row, and all between them, alike.
 */
static inline bool columns_are_stored_alike(const struct job *job, int64_t row, int64_t first,
                                            int64_t last) {
  if (!job->problem->c_mirror_form) return true;
  const int32_t *cols = job->load->dimension[COLS].global;
  const int32_t i = job->load->dimension[ROWS].global[row];
  const int shift = job->problem->c_tile_shift;
  return (int64_t)cols[first] >> shift == (int64_t)cols[last] >> shift &&
         (i <= cols[first]) == (i <= cols[last]);
}

/* Calls `visit` with the column of each block above the cutoff, in a part of a row of B. */
static ALWAYS_INLINE void visit_run(const struct panel_block *b, const struct panel_block *end,
                                    int32_t cutoff, void (*visit)(void *state, int32_t col),
                                    void *state) {
  enum { AT_ONCE = 4 };
  for (; end - b >= AT_ONCE && above_cutoff(b[AT_ONCE - 1].log_norm, cutoff); b += AT_ONCE)
    for (int i = 0; i < AT_ONCE; i++) visit(state, b[i].col);
  for (; b < end && above_cutoff(b->log_norm, cutoff); b++) visit(state, b->col);
}

#endif
