#include "device/axpys.h"

#include "base/threads.h"
#include "device/launch.h"
#include "device/staging.h"

static int threads_for(const struct device *device) {
  return device ? device->staging.channels_used : threads_wanted();
}

/* The calling thread's channel, with a slot open. */
static struct channel *open_channel(struct device *device) {
  struct channel *channel = &device->staging.channels[thread_number()];
  if (!channel->open) {
    channel->open = channel_claim(device, channel);
    channel->entries = channel->elements = 0;
  }
  return channel;
}

struct axpy_queue axpy_queue_open(struct device *device, salvo_type type, struct acc_memory to,
                                  struct acc_memory from, salvo_scalar scale) {
  return (struct axpy_queue){device, threads_for(device), type, scale, to, from};
}

static void ship_axpys(const struct axpy_queue *queue, struct channel *channel) {
  struct device *device = queue->device;
  if (!channel->open) return;
  struct acc *acc = device->acc;
  const int64_t bytes = channel->entries * SIZEOF(struct axpy);
  const int64_t team = team_for(channel->entries, channel->elements);
  const struct axpys_arguments arguments = {
      channel->open->device_buffer, queue->to, queue->from,
      channel->entries * team,      team,      factor_of(queue->scale)};
  acc->call->upload(acc, device->main, arguments.axpys, channel->open->host, bytes);
  device->bytes[TO_DEVICE] += bytes;
  /* Any thread may be here, so the kernel goes untimed. */
  acc->call->launch(acc, device->main, &(struct acc_launch){KERNEL_axpys, queue->type, &arguments});
  slot_submit(device, channel->open);
  channel->open = NULL;
}

void axpy_queue_defer(const struct axpy_queue *queue, struct axpy axpy) {
  if (axpy.rows == 0 || axpy.cols == 0) return;
  struct channel *channel = open_channel(queue->device);
  ((struct axpy *)channel->open->host)[channel->entries++] = axpy;
  channel->elements += (int64_t)axpy.rows * axpy.cols;
  if ((channel->entries + 1) * SIZEOF(struct axpy) > queue->device->staging.slot_bytes)
    ship_axpys(queue, channel);
}

void axpy_queue_close(const struct axpy_queue *queue) {
  for (int i = 0; queue->device && i < queue->threads; i++)
    ship_axpys(queue, &queue->device->staging.channels[i]);
}
