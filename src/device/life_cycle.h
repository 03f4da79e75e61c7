/* Starting and closing a device, and the frame of each operation on it. */
#ifndef SALVO_DEVICE_LIFE_CYCLE_H
#define SALVO_DEVICE_LIFE_CYCLE_H

#include "device/device.h"

/* Creates the streams and pools of a device that device_find() has opened. Count its sharers first,
 * and close the device also after a failure. */
salvo_status device_start(struct device *device);
void device_close(struct device *device);

/* These two bracket an operation, also one that fails, and either may be repeated. device_begin()
 * updates the limit and takes the staging memory, after which the device may be unusable. It fails
 * only for lack of memory. */
salvo_status device_begin(struct device *device, int threads);
void device_end(struct device *device);

/* Releases all work buffers, and returns what is free to the driver. */
void device_trim(struct device *device);

#endif
