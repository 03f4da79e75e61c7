/* Everything reaches the device, and comes back, through the slots of slots.h. A thread fills one
 * slot of its channel while the other is in flight. */
#ifndef SALVO_DEVICE_STAGING_H
#define SALVO_DEVICE_STAGING_H

#include "device/device.h"

static inline int staging_threads(const struct staging *staging) {
  return staging->is_shared_out ? 1 : staging->channels_used;
}

/* Provides slots of at least `bytes`, in a channel for each thread if the limits allow. */
salvo_status staging_ensure(struct device *device, int threads, int64_t bytes);

/* Frees the channels and the host side of their slots. */
void staging_release(struct device *device);

/* Waits until the channel's next slot is free. */
struct slot *channel_claim(struct device *device, struct channel *channel);

/* Marks the slot as busy until the stream has done what is queued so far. */
void slot_submit(struct device *device, struct slot *slot, acc_stream *stream);

/* Waits for the channel's slots, and collects them in order. */
void channel_drain(struct device *device, struct channel *channel);

/* Copy a part of a slot to its device buffer, or back. */
void slot_upload(struct device *device, const struct slot *slot, acc_stream *stream, int64_t offset,
                 int64_t bytes);
void slot_download(struct device *device, const struct slot *slot, acc_stream *stream,
                   int64_t offset, int64_t bytes);

#endif
