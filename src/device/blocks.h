/* Carries out moves and gauges wherever the values are, so that an operation is written once. With
 * `device` NULL each is done at once, on the host. Otherwise they are gathered in the calling
 * thread's lane.
 *
 * Between opening and closing, up to `threads` threads of a parallel region may add: even one
 * thread needs a region, lest it have the number that the caller's gave it. No move may depend on
 * another, and nothing else may use the device. */
#ifndef SALVO_DEVICE_BLOCKS_H
#define SALVO_DEVICE_BLOCKS_H

#include "base/gauge.h"
#include "device/device.h"

/* On the host, memory is a pointer with an offset. The pointer is NULL when the offset is one. */
static inline struct acc_memory host_memory_at(const void *pointer) {
  return (struct acc_memory){(void *)pointer, 0};
}

static inline void *host_address(struct acc_memory memory, int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): adding to NULL would be undefined
  return (void *)((uintptr_t)memory.handle + (uintptr_t)(memory.offset + offset));
}

struct mover {
  struct device *device;
  int threads;
  salvo_type type;
  salvo_scalar scale;
  struct acc_memory to, from;
};

struct mover mover_open(struct device *device, salvo_type type, struct acc_memory to,
                        struct acc_memory from, salvo_scalar scale);
void mover_queue(const struct mover *mover, struct move move);

static inline void mover_add(const struct mover *mover, struct move move) {
  if (mover->device)
    mover_queue(mover, move);
  else
    block_move(mover->type, host_address(mover->to, move.to), host_address(mover->from, move.from),
               &move, mover->scale);
}

/* Adds moves over a run of elements, in pieces that share out well. */
void mover_add_run(const struct mover *mover, struct move move, int64_t elements);

/* A device may not have finished, but does so before whatever is queued next. */
void mover_close(const struct mover *mover);

/* One move over a whole array. */
void move_array(struct device *device, salvo_type type, struct acc_memory to,
                struct acc_memory from, int64_t elements, enum move_action action,
                salvo_scalar scale);

struct gauger {
  struct device *device;
  int threads;
  salvo_type type;
  enum gauge_kind kind;
  struct acc_memory x, y;
};

struct gauger gauger_open(struct device *device, salvo_type type, enum gauge_kind kind,
                          struct acc_memory x, struct acc_memory y);

/* The reading is there after gauger_close(). */
void gauger_add(const struct gauger *gauger, struct gauge gauge, struct reading *reading);
void gauger_close(const struct gauger *gauger);

#endif
