/* No kernel is trusted until it has agreed with the CPU on this device. Each family is loaded and
 * checked once, when its type is first used. */
#ifndef SALVO_ENGINE_GPU_CHECK_H
#define SALVO_ENGINE_GPU_CHECK_H

#include "engine/engine.h"

/* Warns of a failed check, and falls back: from tensor cores to plain multiply-adds, and from those
 * to the CPU. Fails only for lack of memory. */
salvo_status check_kernels(const struct resources *resources, salvo_type type);

/* Loads and checks the vendor's BLAS. Without it, tiles do all sizes. */
salvo_status check_blas(const struct resources *resources, salvo_type type);

static inline enum kernel_family trusted_family(const struct device *device, salvo_type type) {
  return device->verdicts[type][FAMILY_TENSOR] == TRUSTED ? FAMILY_TENSOR : FAMILY_FMA;
}

#endif
