/* A product that lies on the device as a whole: its operands, their tiles, and C. */
#ifndef SALVO_ENGINE_GPU_RESIDENT_H
#define SALVO_ENGINE_GPU_RESIDENT_H

#include "engine/cpu/job.h"
#include "engine/gpu/sum.h"
#include "engine/gpu/tiles.h"

struct resident {
  /* The caller sets these, and all else to zero. Without a workload, the problem is whole, and the
   * tiles come straight from its storages. */
  const struct job *job;
  struct tile_format format;
  enum kernel_family family;
  bool uses_blas;

  struct scratch scratch;
  struct scope scope;
  struct tiled_product product;
  struct sum c; /* which starts it as beta C */
  struct dropping dropping;
  struct device_tally tally;
  struct acc_memory partial;
  bool has_small_blocks; /* that are not left to BLAS */
};

/* Brings the matrices to the device, finds C's pattern, and takes all memory. Release it also after
 * a failure. */
salvo_status resident_plan(struct resident *resident);

void resident_seed(struct resident *resident);
void resident_accumulate(struct resident *resident, struct panel_pair pair);
salvo_status resident_commit(struct resident *resident, struct tally *tally);
void resident_release(struct resident *resident);

#endif
