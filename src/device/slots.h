/* A device's staging memory. A slot is a piece of pinned memory with a buffer of the same size on
 * the device. A channel is one thread's two slots. */
#ifndef SALVO_DEVICE_SLOTS_H
#define SALVO_DEVICE_SLOTS_H

#include "acc.h"
#include "memory/host.h"

struct slot {
  char *host;
  struct acc_memory device_buffer;
  acc_event *done;
  bool is_in_flight;
  void *target; /* unless NULL, where the bytes go that come back in the slot */
  int64_t bytes;
};

struct channel {
  _Alignas(CACHE_LINE) struct slot slots[2];
  int turn;
  /* The slot that a queue of axpys is filling, if any. */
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
};

#endif
