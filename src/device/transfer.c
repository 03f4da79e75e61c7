/* Matrix values lie in pageable memory. Threads copy them through their slots, so that the bus runs
 * at the speed of pinned memory without more of it being pinned. */
#include "device/transfer.h"

#include "base/threads.h"
#include "device/staging.h"

static bool has_pinned_slots(const struct staging *staging) {
  return staging->channels_used > 0 && !staging->pageable.data;
}

static void copy_out(const struct slot *slot) {
  copy_bytes(slot->target, slot->host, slot->count);
}

static void upload_through_slots(struct device *device, struct acc_memory to, const char *from,
                                 int64_t bytes) {
  const struct staging *staging = &device->staging;
  const int64_t piece = staging->slot_bytes;
#pragma omp parallel for schedule(static, 1)                                                       \
    num_threads(staging_threads(staging)) if (bytes > piece)
  for (int64_t done = 0; done < bytes; done += piece) {
    struct slot *slot = channel_claim(device, &staging->channels[thread_number()]);
    const int64_t length = min64(piece, bytes - done);
    copy_bytes(slot->host, from + done, length);
    device->acc->call->upload(device->acc, device->main, acc_at(to, done), slot->host, length);
    slot_submit(device, slot, device->main);
  }
}

static void download_through_slots(struct device *device, void *to, struct acc_memory from,
                                   int64_t bytes) {
  const struct staging *staging = &device->staging;
  const int64_t piece = staging->slot_bytes;
#pragma omp parallel num_threads(staging_threads(staging)) if (bytes > piece)
  {
    struct channel *channel = &staging->channels[thread_number()];
#pragma omp for schedule(static, 1) nowait
    for (int64_t done = 0; done < bytes; done += piece) {
      struct slot *slot = channel_claim(device, channel);
      slot->collect = copy_out;
      slot->target = (char *)to + done;
      slot->count = min64(piece, bytes - done);
      device->acc->call->download(device->acc, device->main, slot->host, acc_at(from, done),
                                  slot->count);
      slot_submit(device, slot, device->main);
    }
    channel_drain(device, channel);
  }
}

void device_upload(struct device *device, enum label label, struct acc_memory to, const void *from,
                   int64_t bytes) {
  if (bytes == 0) return;
  timer_start_quietly(device->timers, TIMER_UPLOAD);
  if (has_pinned_slots(&device->staging)) {
    upload_through_slots(device, to, from, bytes);
  } else {
    device->acc->call->upload(device->acc, device->main, to, from, bytes);
    device->acc->call->finish(device->acc, device->main);
  }
  timer_stop(device->timers);
  device->bytes[TO_DEVICE] += bytes;
  if (label != LABEL_VECTORS) device->value_bytes[TO_DEVICE] += bytes;
}

void device_download(struct device *device, enum label label, void *to, struct acc_memory from,
                     int64_t bytes) {
  if (bytes == 0) return;
  timer_start_quietly(device->timers, TIMER_DOWNLOAD);
  if (has_pinned_slots(&device->staging)) {
    download_through_slots(device, to, from, bytes);
  } else {
    device->acc->call->download(device->acc, device->main, to, from, bytes);
    device->acc->call->finish(device->acc, device->main);
  }
  timer_stop(device->timers);
  device->bytes[FROM_DEVICE] += bytes;
  if (label != LABEL_VECTORS) device->value_bytes[FROM_DEVICE] += bytes;
}
