/* Everything reaches the device, and comes back, through slots: pieces of pinned memory, each with
 * a twin on the device. A thread owns a lane, and fills one of its slots while the other is in
 * flight. */
#ifndef SALVO_DEVICE_STAGING_H
#define SALVO_DEVICE_STAGING_H

#include "acc.h"
#include "memory/host.h"

struct device;

struct slot {
  char *host;
  struct acc_memory twin;
  acc_event *done;
  bool is_in_flight;
  /* Unless NULL, takes what has come back in the slot. The other three are its arguments. */
  void (*collect)(const struct slot *slot);
  void *target;
  int64_t count, detail;
};

struct lane {
  _Alignas(CACHE_LINE) acc_stream *stream; /* for stacks */
  acc_event *finished;
  struct slot slots[2];
  int turn;
  /* The slot that a mover or gauger is filling, if any. */
  struct slot *open;
  int64_t entries, elements;
};

struct staging {
  struct lane *lanes;
  int lanes_created, lanes_used; /* none is used while there is no memory for slots */
  int slots_per_lane;
  int64_t slot_bytes;
  struct region *on_device, *pinned;
  struct buffer pageable; /* where pinning fails */
  bool has_warned;
  int64_t data_bytes; /* the largest operands so far, with which the slots grow */
  /* The threads of a step have their lanes, so the first must do with its own. */
  bool is_shared_out;
};

static inline int staging_threads(const struct staging *staging) {
  return staging->is_shared_out ? 1 : staging->lanes_used;
}

/* Provides slots of at least `bytes`, in a lane for each thread if the limits allow. */
salvo_status staging_ensure(struct device *device, int threads, int64_t bytes);

/* Frees the lanes and the host side of their slots. */
void staging_release(struct device *device);

/* Waits until the lane's next slot is free. */
struct slot *lane_claim(struct device *device, struct lane *lane);

/* Marks the slot as busy until the stream has done what is queued so far. */
void slot_submit(struct device *device, struct slot *slot, acc_stream *stream);

/* Waits for the lane's slots, and collects them in order. */
void lane_drain(struct device *device, struct lane *lane);

/* Copy a part of a slot to its twin, or back. */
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
