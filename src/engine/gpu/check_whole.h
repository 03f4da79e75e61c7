/* The part of the self-check that runs a whole, filtered product on the device. */
#ifndef SALVO_ENGINE_GPU_CHECK_WHOLE_H
#define SALVO_ENGINE_GPU_CHECK_WHOLE_H

#include "engine/engine.h"

/* Whether the result is wrong. A device without the memory for it has passed, as it has none for
 * other whole products either. */
bool whole_product_is_wrong(const struct resources *resources, salvo_type type,
                            enum kernel_family family);

#endif
