/* A device's staging memory. A slot is a piece of pinned memory with a buffer of the same size on
 * the device. A channel is one thread's stream and its two slots. */
#ifndef SALVO_DEVICE_SLOTS_H
#define SALVO_DEVICE_SLOTS_H

#include "acc.h"
#include "memory/host.h"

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

#endif
