/* Everything reaches the device, and comes back, through the slots of slots.h. A thread fills one
 * slot of its channel while the other is in flight. */
#ifndef SALVO_DEVICE_STAGING_H
#define SALVO_DEVICE_STAGING_H

#include "device/device.h"

/* Provides a channel for each thread, if the limits allow. The memory on the device is also enough
 * for a product in pieces, which so never fails for lack of it. */
salvo_status staging_ensure(struct device *device, int threads);

/* Frees the channels and the host side of their slots. */
void staging_release(struct device *device);

/* Waits until the channel's next slot is free. */
struct slot *channel_claim(struct device *device, struct channel *channel);

/* Marks the slot as busy until the main stream has done what is queued so far. */
void slot_submit(struct device *device, struct slot *slot);

/* Waits for the channel's slots, and collects them in order. */
void channel_drain(struct device *device, struct channel *channel);

#endif
