#include "base/tuning.h"
#include "device/memory.h"

enum { SLOT_ALIGNMENT = 256 };

/* ---- Slots ---- */

static void reclaim(struct device *device, struct slot *slot) {
  if (!slot->is_in_flight) return;
  device->acc->call->host_await(device->acc, slot->done);
  if (slot->collect && !acc_has_failed(device->acc)) slot->collect(slot);
  slot->collect = NULL;
  slot->is_in_flight = false;
}

struct slot *lane_claim(struct device *device, struct lane *lane) {
  struct slot *slot = &lane->slots[lane->turn];
  lane->turn = (lane->turn + 1) % device->staging.slots_per_lane;
  reclaim(device, slot);
  return slot;
}

void slot_submit(struct device *device, struct slot *slot, acc_stream *stream) {
  device->acc->call->record(device->acc, stream, slot->done);
  slot->is_in_flight = true;
}

void lane_drain(struct device *device, struct lane *lane) {
  reclaim(device, &lane->slots[lane->turn]);
  reclaim(device, &lane->slots[1 - lane->turn]);
}

void slot_upload(struct device *device, const struct slot *slot, acc_stream *stream, int64_t offset,
                 int64_t bytes) {
  device->acc->call->upload(device->acc, stream, acc_at(slot->twin, offset), slot->host + offset,
                            bytes);
  device->bytes[TO_DEVICE] += bytes;
}

void slot_download(struct device *device, const struct slot *slot, acc_stream *stream,
                   int64_t offset, int64_t bytes) {
  device->acc->call->download(device->acc, stream, slot->host + offset, acc_at(slot->twin, offset),
                              bytes);
  device->bytes[FROM_DEVICE] += bytes;
}

/* ---- Their memory ---- */

static void drain_all(struct device *device) {
  for (int i = 0; i < device->staging.lanes_used; i++)
    lane_drain(device, &device->staging.lanes[i]);
}

static void destroy_lane(struct acc *acc, const struct lane *lane) {
  for (int i = 0; i < COUNT_OF(lane->slots); i++)
    acc->call->destroy_event(acc, lane->slots[i].done);
  acc->call->destroy_event(acc, lane->finished);
  acc->call->destroy_stream(acc, lane->stream);
}

static salvo_status create_lanes(struct device *device, int count) {
  struct staging *staging = &device->staging;
  struct acc *acc = device->acc;
  if (count <= staging->lanes_created) return SALVO_SUCCESS;
  struct lane *lanes = host_alloc(device->host, LABEL_HANDLES, count, SIZEOF(struct lane));
  if (!lanes) return SALVO_ERROR_MEMORY;
  copy_bytes(lanes, staging->lanes, staging->lanes_created * SIZEOF(struct lane));
  host_free(device->host, staging->lanes);
  staging->lanes = lanes;
  for (; staging->lanes_created < count; staging->lanes_created++) {
    struct lane *lane = &lanes[staging->lanes_created];
    *lane = (struct lane){
        .stream = acc->call->create_stream(acc),
        .finished = acc->call->create_event(acc),
        .slots = {{.done = acc->call->create_event(acc)}, {.done = acc->call->create_event(acc)}}};
    if (lane->stream && lane->finished && lane->slots[0].done && lane->slots[1].done) continue;
    destroy_lane(acc, lane);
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

salvo_status staging_ensure(struct device *device, int threads, int64_t bytes) {
  struct staging *staging = &device->staging;
  const int64_t budget =
      min64(min64(device->pool.limit / 4, device->pinned.limit), device->pool.backing.largest_slab);
  const int64_t even = budget / 2 / threads / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
  int64_t wanted = device->settings->slot_bytes;
  while (8 * wanted * threads <= min64(staging->data_bytes / DATA_PER_STAGING, STAGING_BYTES))
    wanted *= 4;
  const int64_t usual = max64(min64(even, wanted), SMALLEST_SLOT_BYTES);
  const int64_t slot_bytes = round_up(max64(usual, bytes), SLOT_ALIGNMENT);
  const int slots = (int)max64(min64(budget / slot_bytes, 2 * (int64_t)threads), 1);
  const int slots_per_lane = slots > 1 ? 2 : 1, lanes = slots / slots_per_lane;
  const int64_t total = slot_bytes * slots_per_lane * lanes;

  /* The device comes first: making room on it downloads through the slots as they are. */
  drain_all(device);
  TRY(device_ensure_size(device, &staging->on_device, LABEL_STAGING, total));
  drain_all(device);
  staging->lanes_used = 0;
  char *host = NULL;
  TRY(create_lanes(device, lanes));
  TRY(ensure_host_side(device, total, &host));
  for (int64_t i = 0; i < (int64_t)slots_per_lane * lanes; i++) {
    struct lane *lane = &staging->lanes[i / slots_per_lane];
    lane->turn = 0;
    lane->slots[i % slots_per_lane].host = host + i * slot_bytes;
    lane->slots[i % slots_per_lane].twin =
        acc_at(region_memory(staging->on_device), i * slot_bytes);
  }
  staging->lanes_used = lanes;
  staging->slots_per_lane = slots_per_lane;
  staging->slot_bytes = slot_bytes;
  return SALVO_SUCCESS;
}

void staging_release(struct device *device) {
  struct staging *staging = &device->staging;
  drain_all(device);
  staging->lanes_used = 0;
  pool_release(&device->pinned, staging->pinned);
  staging->pinned = NULL;
  buffer_release(device->host, &staging->pageable);
  while (staging->lanes_created > 0)
    destroy_lane(device->acc, &staging->lanes[--staging->lanes_created]);
  host_free(device->host, staging->lanes);
  staging->lanes = NULL;
}
