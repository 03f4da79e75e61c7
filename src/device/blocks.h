/* Carries out axpys and reductions wherever the values are, so that an operation is written once.
 * With `device` NULL each is done at once, on the host. Otherwise they are gathered in the calling
 * thread's channel.
 *
 * Between opening and closing, up to `threads` threads of a parallel region may add. Even one
 * thread must open a region: otherwise it would keep its number from the application's region, and
 * take the wrong channel. No axpy may depend on another, and nothing else may use the device. */
#ifndef SALVO_DEVICE_BLOCKS_H
#define SALVO_DEVICE_BLOCKS_H

#include "base/reduction.h"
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

/* Adds axpys over a run of elements, in pieces that share out well. */
void axpy_queue_add_run(const struct axpy_queue *queue, struct axpy axpy, int64_t elements);

/* A device may not have finished, but does so before whatever is queued next. */
void axpy_queue_close(const struct axpy_queue *queue);

/* One axpy over a whole array. */
void axpy_array(struct device *device, salvo_type type, struct acc_memory to,
                struct acc_memory from, int64_t elements, enum axpy_action action,
                salvo_scalar scale);

struct reduction_queue {
  struct device *device;
  int threads;
  salvo_type type;
  enum reduction_kind kind;
  struct acc_memory x, y;
};

struct reduction_queue reduction_queue_open(struct device *device, salvo_type type,
                                            enum reduction_kind kind, struct acc_memory x,
                                            struct acc_memory y);

/* The result is there after reduction_queue_close(). */
void reduction_queue_add(const struct reduction_queue *queue, struct reduction reduction,
                         struct reduction_result *result);
void reduction_queue_close(const struct reduction_queue *queue);

#endif
