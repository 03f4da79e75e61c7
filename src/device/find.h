/* Which back end and device a rank takes. */
#ifndef SALVO_DEVICE_FIND_H
#define SALVO_DEVICE_FIND_H

#include "device/device.h"

/* `node_rank` counts the ranks on one node. Sets `acc`, `number` and `info`, or else `why_cpu`. */
salvo_status device_find(struct device *device, int node_rank);

#endif
