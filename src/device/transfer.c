/* Matrix values lie in pageable memory. Threads copy them through their slots, so that the bus runs
 * at the speed of pinned memory without more of it being pinned. */
#include "device/transfer.h"

#include "base/threads.h"
#include "device/staging.h"

static bool is_values(enum label label) {
  return label != LABEL_VECTORS && label != LABEL_INDEX;
}

static bool has_pinned_slots(const struct staging *staging) {
  return staging->channels_used > 0 && !staging->pageable.data;
}

static void upload_through_slots(struct device *device, struct acc_memory to, const char *from,
                                 int64_t bytes) {
  const struct staging *staging = &device->staging;
  const int64_t piece = staging->slot_bytes;
#pragma omp parallel for schedule(static, 1) num_threads(staging->channels_used) if (bytes > piece)
  for (int64_t done = 0; done < bytes; done += piece) {
    struct slot *slot = channel_claim(device, &staging->channels[thread_number()]);
    const int64_t length = min64(piece, bytes - done);
    copy_bytes(slot->host, from + done, length);
    device->acc->call->upload(device->acc, device->main, acc_at(to, done), slot->host, length);
    slot_submit(device, slot);
  }
}

static void download_through_slots(struct device *device, void *to, struct acc_memory from,
                                   int64_t bytes) {
  const struct staging *staging = &device->staging;
  const int64_t piece = staging->slot_bytes;
#pragma omp parallel num_threads(staging->channels_used) if (bytes > piece)
  {
    struct channel *channel = &staging->channels[thread_number()];
#pragma omp for schedule(static, 1) nowait
    for (int64_t done = 0; done < bytes; done += piece) {
      struct slot *slot = channel_claim(device, channel);
      slot->target = (char *)to + done;
      slot->bytes = min64(piece, bytes - done);
      device->acc->call->download(device->acc, device->main, slot->host, acc_at(from, done),
                                  slot->bytes);
      slot_submit(device, slot);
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
    device->waits++;
  }
  timer_stop(device->timers);
  device->bytes[TO_DEVICE] += bytes;
  if (is_values(label)) device->value_bytes[TO_DEVICE] += bytes;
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
    device->waits++;
  }
  timer_stop(device->timers);
  device->bytes[FROM_DEVICE] += bytes;
  if (is_values(label)) device->value_bytes[FROM_DEVICE] += bytes;
}

/* A driver may block in a copy to pageable memory, so that counts as waiting too. */
salvo_status device_fetch(struct device *device, const struct fetch *fetches, int count) {
  timer_start_quietly(device->timers, TIMER_DEVICE_WAIT);
  for (const struct fetch *fetch = fetches; fetch < fetches + count; fetch++) {
    device->acc->call->download(device->acc, device->main, fetch->to, fetch->from, fetch->bytes);
    device->bytes[FROM_DEVICE] += fetch->bytes;
  }
  timer_stop(device->timers);
  return device_wait(device);
}
