/* Blocks of C whose edges are both large go to the vendor's BLAS, product by product. Each fills
 * the device by itself, so the host's walk over the panels costs nothing beside them. */
#ifndef SALVO_ENGINE_GPU_LARGE_H
#define SALVO_ENGINE_GPU_LARGE_H

#include "engine/cpu/job.h"

/* Adds a step's products to the large blocks of C. It lies on the device, with its index on the
 * host too. */
void large_blocks_multiply(const struct job *job, struct panel_pair pair, const struct storage *c);

#endif
