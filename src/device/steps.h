/* The fences around the steps of a multiplication. A step's kernels run on a stream of their own,
 * after all that is queued on the main stream. Meanwhile the main stream is free to pack, send and
 * receive the next panels, in the buffers of the other parity. The host never waits here. */
#ifndef SALVO_DEVICE_STEPS_H
#define SALVO_DEVICE_STEPS_H

#include "device/device.h"

/* Kernels that are launched between these two belong to the step. */
void device_start_step(struct device *device);
void device_stop_step(struct device *device);

/* Within a step: what is launched from here on does not read its panel buffers. */
void device_release_panels(struct device *device, int64_t step);

/* What the main stream does next may overwrite the buffers that this step is to use. */
void device_reclaim_panels(struct device *device, int64_t step);

/* What the main stream does next comes after all steps. */
void device_follow_steps(struct device *device);

#endif
