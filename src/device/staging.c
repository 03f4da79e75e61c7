#include "device/staging.h"

#include "base/tuning.h"
#include "device/memory.h"

enum { SLOT_ALIGNMENT = 256 };

/* ---- Slots ---- */

static void reclaim(struct device *device, struct slot *slot) {
  if (!slot->is_in_flight) return;
  device_await(device, slot->done);
  if (slot->target && !acc_has_failed(device->acc))
    copy_bytes(slot->target, slot->host, slot->bytes);
  slot->target = NULL;
  slot->is_in_flight = false;
}

struct slot *channel_claim(struct device *device, struct channel *channel) {
  struct slot *slot = &channel->slots[channel->turn];
  channel->turn = (channel->turn + 1) % device->staging.slots_per_channel;
  reclaim(device, slot);
  return slot;
}

void slot_submit(struct device *device, struct slot *slot) {
  device->acc->call->record(device->acc, device->main, slot->done);
  slot->is_in_flight = true;
}

void channel_drain(struct device *device, struct channel *channel) {
  reclaim(device, &channel->slots[channel->turn]);
  reclaim(device, &channel->slots[1 - channel->turn]);
}

/* ---- Their memory ---- */

static void drain_all(struct device *device) {
  for (int i = 0; i < device->staging.channels_used; i++)
    channel_drain(device, &device->staging.channels[i]);
}

static void destroy_channel(struct acc *acc, const struct channel *channel) {
  for (int i = 0; i < COUNT_OF(channel->slots); i++)
    acc->call->destroy_event(acc, channel->slots[i].done);
}

static salvo_status create_channels(struct device *device, int count) {
  struct staging *staging = &device->staging;
  struct acc *acc = device->acc;
  if (count <= staging->channels_created) return SALVO_SUCCESS;
  struct channel *channels = host_alloc(device->host, LABEL_HANDLES, count, SIZEOF(struct channel));
  if (!channels) return SALVO_ERROR_MEMORY;
  copy_bytes(channels, staging->channels, staging->channels_created * SIZEOF(struct channel));
  host_free(device->host, staging->channels);
  staging->channels = channels;
  for (; staging->channels_created < count; staging->channels_created++) {
    struct channel *channel = &channels[staging->channels_created];
    *channel = (struct channel){.slots = {{.done = acc->call->create_event(acc, false)},
                                          {.done = acc->call->create_event(acc, false)}}};
    if (channel->slots[0].done && channel->slots[1].done) continue;
    destroy_channel(acc, channel);
    return device_fail_to_create(device);
  }
  return SALVO_SUCCESS;
}

/* Pinned if the limit and the system allow. Once the system has refused, it is not asked again. */
static salvo_status ensure_host_side(struct device *device, int64_t bytes, char **memory) {
  struct staging *staging = &device->staging;
  if (!staging->has_warned && bytes <= device->pinned.limit) {
    if (pool_ensure_size(&device->pinned, &staging->pinned, LABEL_STAGING, bytes) ==
        SALVO_SUCCESS) {
      buffer_release(device->host, &staging->pageable);
      *memory = (char *)staging->pinned->handle + staging->pinned->offset;
      return SALVO_SUCCESS;
    }
    staging->has_warned = true;
    settings_warn(device->settings, "%.900s; going on with pageable memory, which is slower",
                  salvo_error_message());
  }
  TRY(buffer_ensure_size(device->host, &staging->pageable, LABEL_STAGING, bytes, 0));
  *memory = staging->pageable.data;
  return SALVO_SUCCESS;
}

salvo_status staging_ensure(struct device *device, int threads) {
  struct staging *staging = &device->staging;
  const int64_t budget = min64(min64(device->pool.limit / STAGING_PER_LIMIT, device->pinned.limit),
                               device->pool.backing.largest_slab);
  const int64_t even = budget / 2 / threads / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
  const int64_t slot_bytes = max64(min64(even, device->settings->slot_bytes), SMALLEST_SLOT_BYTES);
  const int slots = (int)max64(min64(budget / slot_bytes, 2 * (int64_t)threads), 1);
  const int slots_per_channel = slots > 1 ? 2 : 1, channels = slots / slots_per_channel;
  const int64_t total = slot_bytes * slots_per_channel * channels;

  /* The device comes first: making room on it downloads through the slots as they are. */
  drain_all(device);
  TRY(device_ensure_size(device, &staging->on_device, LABEL_STAGING,
                         max64(total, SMALLEST_ARENA_BYTES)));
  drain_all(device);
  staging->channels_used = 0;
  char *host = NULL;
  TRY(create_channels(device, channels));
  TRY(ensure_host_side(device, total, &host));
  for (int64_t i = 0; i < (int64_t)slots_per_channel * channels; i++) {
    struct channel *channel = &staging->channels[i / slots_per_channel];
    channel->turn = 0;
    channel->slots[i % slots_per_channel].host = host + i * slot_bytes;
    channel->slots[i % slots_per_channel].device_buffer =
        acc_at(region_memory(staging->on_device), i * slot_bytes);
  }
  staging->channels_used = channels;
  staging->slots_per_channel = slots_per_channel;
  staging->slot_bytes = slot_bytes;
  return SALVO_SUCCESS;
}

void staging_release(struct device *device) {
  struct staging *staging = &device->staging;
  drain_all(device);
  staging->channels_used = 0;
  pool_release(&device->pinned, staging->pinned);
  staging->pinned = NULL;
  buffer_release(device->host, &staging->pageable);
  while (staging->channels_created > 0)
    destroy_channel(device->acc, &staging->channels[--staging->channels_created]);
  host_free(device->host, staging->channels);
  staging->channels = NULL;
}
