#include "multiply/columns.h"

#include "base/tuning.h"

void extent_from_workload(struct problem *problem, const struct workload *load, int axis) {
  const struct dimension *own = &load->dimension[axis];
  struct extent *extent = &problem->extent[axis];
  extent->local_count = own->count;
  extent->global = own->global;
  /* No line has this number, so even an empty list gets a fingerprint of its own. */
  extent->local_fingerprint = fingerprint_add(extent->local_fingerprint, -1);
  for (int64_t i = 0; i < own->count; i++)
    extent->local_fingerprint = fingerprint_add(extent->local_fingerprint, own->global[i]);
}

void columns_narrow(struct problem *problem, const struct workload *load,
                    const struct axis *columns) {
  const struct dimension *kept = &load->dimension[COLS];
  const struct storage *c = problem->c;
  if (kept->count == columns->local_count) return;
  extent_from_workload(problem, load, COLS);
#pragma omp parallel for schedule(static) if (c->blocks >= PARALLEL_BLOCKS)
  for (int64_t block = 0; block < c->blocks; block++)
    c->col[block] = (int32_t)place_among(kept->global, kept->count, columns->global[c->col[block]]);
}

void columns_restore(const struct problem *problem, const struct axis *columns) {
  const struct extent *kept = &problem->extent[COLS];
  const struct storage *c = problem->c;
  if (kept->local_count == columns->local_count) return;
#pragma omp parallel for schedule(static) if (c->blocks >= PARALLEL_BLOCKS)
  for (int64_t block = 0; block < c->blocks; block++)
    c->col[block] = columns->local[kept->global[c->col[block]]];
}
