/* The fences between Cannon's steps. A step's stacks run on the channels' streams, after all that
 * is queued on the main stream and after the previous step. Meanwhile the main stream is free to
 * ready the next panels, in the buffers of the other parity. The host never waits here. */
#ifndef SALVO_DEVICE_STEPS_H
#define SALVO_DEVICE_STEPS_H

#include "device/device.h"

void device_start_step(struct device *device);
void device_stop_step(struct device *device, int parity);

/* What the main stream does next comes after the latest step of that parity. */
void device_follow_step(struct device *device, int parity);

#endif
