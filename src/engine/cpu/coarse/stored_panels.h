/* Panels straight from the operands' storages, for a rank that has all blocks.
 *
 * A schedule lists, groups and sorts a ref for each block. For tiny blocks that costs a good part
 * of the whole product, and coarsening needs none of it. */
#ifndef SALVO_ENGINE_CPU_COARSE_STORED_PANELS_H
#define SALVO_ENGINE_CPU_COARSE_STORED_PANELS_H

#include "engine/cpu/job.h"

/* Whether the job can take such panels, and has enough to gain to risk making them in vain. */
bool stored_panels_are_worth_trying(const struct job *job);

/* Each row keeps the storage's order, and the offsets point into its values. There are no sources.
 */
salvo_status stored_panels_build(struct workload *load, const struct job *job, struct scope *scope);

#endif
