/* Everything reaches the device, and comes back, through slots: pieces of pinned memory, each with
 * a buffer of the same size on the device. A thread owns a channel, and fills one of its slots
 * while the other is in flight. */
#ifndef SALVO_DEVICE_STAGING_H
#define SALVO_DEVICE_STAGING_H

#include "acc.h"
#include "memory/host.h"

struct device;

struct slot {
  char *host;
  struct acc_memory device_buffer;
  acc_event *done;
  bool is_in_flight;
  /* Unless NULL, takes what has come back in the slot. The other three are its arguments. */
  void (*collect)(const struct slot *slot);
  void *target;
  int64_t count, detail;
};

struct channel {
  _Alignas(CACHE_LINE) acc_stream *stream; /* for stacks */
  acc_event *finished;
  struct slot slots[2];
  int turn;
  /* The slot that a queue of axpys or reductions is filling, if any. */
  struct slot *open;
  int64_t entries, elements;
};

struct staging {
  struct channel *channels;
  int channels_created, channels_used; /* none is used while there is no memory for slots */
  int slots_per_channel;
  int64_t slot_bytes;
  struct region *on_device, *pinned;
  struct buffer pageable; /* where pinning fails */
  bool has_warned;
  int64_t data_bytes; /* the largest operands so far, with which the slots grow */
  /* Set during a step, when each thread owns its channel. Copies then use only the first channel.
   */
  bool is_shared_out;
};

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

/* Copy on the main stream; all but vectors count as matrix values. Both are done with the host
 * memory when they return. */
void device_upload(struct device *device, enum label label, struct acc_memory to, const void *from,
                   int64_t bytes);
void device_download(struct device *device, enum label label, void *to, struct acc_memory from,
                     int64_t bytes);

#endif
