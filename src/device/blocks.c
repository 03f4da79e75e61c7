#include "device/blocks.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "device/staging.h"

static int threads_for(const struct device *device) {
  return device ? staging_threads(&device->staging) : threads_wanted();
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

/* ---- Axpys ---- */

struct axpy_queue axpy_queue_open(struct device *device, salvo_type type, struct acc_memory to,
                                  struct acc_memory from, salvo_scalar scale) {
  return (struct axpy_queue){device, threads_for(device), type, scale, to, from};
}

static int64_t team_for(const struct channel *channel) {
  enum { ELEMENTS_PER_THREAD = 4 };
  int64_t team = 1;
  while (team < LARGEST_TEAM && team * ELEMENTS_PER_THREAD * channel->entries < channel->elements)
    team *= 2;
  return team;
}

static void ship_axpys(const struct axpy_queue *queue, struct channel *channel) {
  struct device *device = queue->device;
  if (!channel->open) return;
  slot_upload(device, channel->open, device->main, 0, channel->entries * SIZEOF(struct axpy));
  const struct acc_axpys axpys = {.type = queue->type,
                                  .scale = queue->scale,
                                  .count = channel->entries,
                                  .team = team_for(channel),
                                  .axpys = channel->open->device_buffer,
                                  .to = queue->to,
                                  .from = queue->from};
  device->acc->call->run_axpys(device->acc, device->main, &axpys);
  slot_submit(device, channel->open, device->main);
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

void axpy_queue_add_run(const struct axpy_queue *queue, struct axpy axpy, int64_t elements) {
  enum { PIECE = 4096 };
  const int64_t step = PIECE * type_bytes(queue->type);
  axpy.cols = 1;
  for (; elements > 0; elements -= PIECE, axpy.to += step, axpy.from += step) {
    axpy.rows = (int32_t)min64(elements, PIECE);
    axpy_queue_add(queue, axpy);
  }
}

void axpy_queue_close(const struct axpy_queue *queue) {
  for (int i = 0; queue->device && i < queue->threads; i++)
    ship_axpys(queue, &queue->device->staging.channels[i]);
}

void axpy_array(struct device *device, salvo_type type, struct acc_memory to,
                struct acc_memory from, int64_t elements, enum axpy_action action,
                salvo_scalar scale) {
  const int64_t element = type_bytes(type), share = PARALLEL_BYTES / element;
  const struct axpy_queue queue = axpy_queue_open(device, type, to, from, scale);
#pragma omp parallel for schedule(static) num_threads(queue.threads) if (elements > share)
  for (int64_t first = 0; first < elements; first += share)
    axpy_queue_add_run(
        &queue,
        (struct axpy){.to = first * element, .from = first * element, .action = (uint8_t)action},
        min64(share, elements - first));
  axpy_queue_close(&queue);
}

/* ---- Reductions ---- */

/* A slot holds the reductions, then their results, then where each result goes. */
struct reduction_layout {
  int64_t capacity, results, destinations;
};

static struct reduction_layout reduction_layout(const struct device *device) {
  const int64_t capacity =
      device->staging.slot_bytes /
      (SIZEOF(struct reduction) + SIZEOF(struct reduction_result) + SIZEOF(void *));
  return (struct reduction_layout){
      capacity, capacity * SIZEOF(struct reduction),
      capacity * (SIZEOF(struct reduction) + SIZEOF(struct reduction_result))};
}

struct reduction_queue reduction_queue_open(struct device *device, salvo_type type,
                                            enum reduction_kind kind, struct acc_memory x,
                                            struct acc_memory y) {
  return (struct reduction_queue){device, threads_for(device), type, kind, x, y};
}

static void deliver_results(const struct slot *slot) {
  const struct reduction_layout layout = reduction_layout(slot->target);
  const struct reduction_result *results = (const void *)(slot->host + layout.results);
  struct reduction_result *const *destinations = (const void *)(slot->host + layout.destinations);
  for (int64_t i = 0; i < slot->count; i++)
    reduction_combine((enum reduction_kind)slot->detail, destinations[i], results[i]);
}

static void ship_reductions(const struct reduction_queue *queue, struct channel *channel) {
  struct device *device = queue->device;
  struct slot *slot = channel->open;
  if (!slot) return;
  const int64_t results = reduction_layout(device).results;
  const struct acc_reductions reductions = {.type = queue->type,
                                            .kind = queue->kind,
                                            .count = channel->entries,
                                            .reductions = slot->device_buffer,
                                            .results = acc_at(slot->device_buffer, results),
                                            .x = queue->x,
                                            .y = queue->y};
  slot_upload(device, slot, device->main, 0, channel->entries * SIZEOF(struct reduction));
  device->acc->call->run_reductions(device->acc, device->main, &reductions);
  slot_download(device, slot, device->main, results,
                channel->entries * SIZEOF(struct reduction_result));
  slot->collect = deliver_results;
  slot->target = device;
  slot->count = channel->entries;
  slot->detail = queue->kind;
  slot_submit(device, slot, device->main);
  channel->open = NULL;
}

void reduction_queue_add(const struct reduction_queue *queue, struct reduction reduction,
                         struct reduction_result *result) {
  if (!queue->device) {
    *result = block_reduce(queue->type, queue->kind, host_address(queue->x, reduction.x),
                           host_address(queue->y, reduction.y), reduction.count, reduction.stride);
    return;
  }
  const struct reduction_layout layout = reduction_layout(queue->device);
  const int64_t step = REDUCTION_SEGMENT * type_bytes(queue->type) * reduction.stride;
  *result = (struct reduction_result){0, 0};
  for (int64_t left = reduction.count; left > 0;
       left -= REDUCTION_SEGMENT, reduction.x += step, reduction.y += step) {
    struct channel *channel = open_channel(queue->device);
    reduction.count = (int32_t)min64(left, REDUCTION_SEGMENT);
    ((struct reduction *)channel->open->host)[channel->entries] = reduction;
    ((struct reduction_result **)(channel->open->host + layout.destinations))[channel->entries] =
        result;
    if (++channel->entries == layout.capacity) ship_reductions(queue, channel);
  }
}

void reduction_queue_close(const struct reduction_queue *queue) {
  struct device *device = queue->device;
  if (!device) return;
  for (int i = 0; i < queue->threads; i++) ship_reductions(queue, &device->staging.channels[i]);
  timer_start(device->timers, TIMER_DEVICE_WAIT);
  for (int i = 0; i < queue->threads; i++) channel_drain(device, &device->staging.channels[i]);
  timer_stop(device->timers);
}
