/* Carries out the axpys that the host lists, wherever the values are, as for blocks that travel.
 * With `device` NULL each is done at once, on the host. Otherwise they are gathered in the calling
 * thread's channel.
 *
 * Between opening and closing, up to `threads` threads of a parallel region may add. Even one
 * thread must open a region: otherwise it would keep its number from the application's region, and
 * take the wrong channel. No axpy may depend on another, and nothing else may use the device. */
#ifndef SALVO_DEVICE_AXPYS_H
#define SALVO_DEVICE_AXPYS_H

#include "device/device.h"

struct axpy_queue {
  struct device *device;
  int threads;
  salvo_type type;
  salvo_scalar scale;
  struct acc_memory to, from;
};

struct axpy_queue axpy_queue_open(struct device *device, salvo_type type, struct acc_memory to,
                                  struct acc_memory from, salvo_scalar scale);
void axpy_queue_defer(const struct axpy_queue *queue, struct axpy axpy);

static inline void axpy_queue_add(const struct axpy_queue *queue, struct axpy axpy) {
  if (queue->device)
    axpy_queue_defer(queue, axpy);
  else
    block_axpy(queue->type, host_address(queue->to, axpy.to), host_address(queue->from, axpy.from),
               &axpy, queue->scale);
}

/* A device may not have finished, but does so before whatever is queued next. */
void axpy_queue_close(const struct axpy_queue *queue);

#endif
