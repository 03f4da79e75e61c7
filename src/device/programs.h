/* Readies kernels for their first use. */
#ifndef SALVO_DEVICE_PROGRAMS_H
#define SALVO_DEVICE_PROGRAMS_H

#include "device/device.h"

/* Where a back end compiles at run time, the program comes from the cache or goes into it. Trouble
 * with the cache costs only time, and gives one warning. */
salvo_status device_load_kernels(struct device *device, salvo_type type, enum kernel_family family);

#endif
