/* Decides how much of a multiplication lies on the device, and takes the memory for its values.
 * Each rank decides for itself, by what fits; the result is the same to the last bit. */
#ifndef SALVO_MULTIPLY_PLACEMENT_H
#define SALVO_MULTIPLY_PLACEMENT_H

#include "device/batch.h"
#include "multiply/plan.h"

/* Before the panels are built: readies the device, if there is one. */
salvo_status placement_begin(struct plan *plan);

/* Once C's pattern is known. */
salvo_status placement_choose(struct plan *plan);

/* All of a step's operands but their memory. */
struct batch_operands placement_operands(const struct plan *plan);

#endif
