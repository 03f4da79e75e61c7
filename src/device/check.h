/* No kernel is trusted until it has agreed with the CPU on this device. Each is loaded and checked
 * once, when its type is first used. */
#ifndef SALVO_DEVICE_CHECK_H
#define SALVO_DEVICE_CHECK_H

#include "device/device.h"

/* Warns of a failed check, and falls back: from tensor cores to plain multiply-adds, and from those
 * to the CPU. Fails only for lack of memory. */
salvo_status device_check(struct device *device, salvo_type type);

/* Loads and checks the family for large blocks. Without it, tiles do all sizes. */
salvo_status device_check_large(struct device *device, salvo_type type);

static inline enum kernel_family device_family(const struct device *device, salvo_type type) {
  return device->verdicts[type][FAMILY_TENSOR] == TRUSTED ? FAMILY_TENSOR : FAMILY_FMA;
}

#endif
