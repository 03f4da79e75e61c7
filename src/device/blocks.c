#include "device/blocks.h"

#include "base/threads.h"
#include "base/tuning.h"

static int threads_for(const struct device *device) {
  return device ? staging_threads(&device->staging) : threads_wanted();
}

/* The calling thread's lane, with a slot open. */
static struct lane *open_lane(struct device *device) {
  struct lane *lane = &device->staging.lanes[thread_number()];
  if (!lane->open) {
    lane->open = lane_claim(device, lane);
    lane->entries = lane->elements = 0;
  }
  return lane;
}

/* ---- Moves ---- */

struct mover mover_open(struct device *device, salvo_type type, struct acc_memory to,
                        struct acc_memory from, salvo_scalar scale) {
  return (struct mover){device, threads_for(device), type, scale, to, from};
}

static int64_t team_for(const struct lane *lane) {
  enum { ELEMENTS_PER_THREAD = 4 };
  int64_t team = 1;
  while (team < LARGEST_TEAM && team * ELEMENTS_PER_THREAD * lane->entries < lane->elements)
    team *= 2;
  return team;
}

static void ship_moves(const struct mover *mover, struct lane *lane) {
  struct device *device = mover->device;
  if (!lane->open) return;
  slot_upload(device, lane->open, device->main, 0, lane->entries * SIZEOF(struct move));
  const struct acc_moves moves = {.type = mover->type,
                                  .scale = mover->scale,
                                  .count = lane->entries,
                                  .team = team_for(lane),
                                  .moves = lane->open->twin,
                                  .to = mover->to,
                                  .from = mover->from};
  device->acc->call->run_moves(device->acc, device->main, &moves);
  slot_submit(device, lane->open, device->main);
  lane->open = NULL;
}

void mover_queue(const struct mover *mover, struct move move) {
  if (move.rows == 0 || move.cols == 0) return;
  struct lane *lane = open_lane(mover->device);
  ((struct move *)lane->open->host)[lane->entries++] = move;
  lane->elements += (int64_t)move.rows * move.cols;
  if ((lane->entries + 1) * SIZEOF(struct move) > mover->device->staging.slot_bytes)
    ship_moves(mover, lane);
}

void mover_add_run(const struct mover *mover, struct move move, int64_t elements) {
  enum { PIECE = 4096 };
  const int64_t step = PIECE * type_bytes(mover->type);
  move.cols = 1;
  for (; elements > 0; elements -= PIECE, move.to += step, move.from += step) {
    move.rows = (int32_t)min64(elements, PIECE);
    mover_add(mover, move);
  }
}

void mover_close(const struct mover *mover) {
  for (int i = 0; mover->device && i < mover->threads; i++)
    ship_moves(mover, &mover->device->staging.lanes[i]);
}

void move_array(struct device *device, salvo_type type, struct acc_memory to,
                struct acc_memory from, int64_t elements, enum move_action action,
                salvo_scalar scale) {
  const int64_t element = type_bytes(type), share = PARALLEL_BYTES / element;
  const struct mover mover = mover_open(device, type, to, from, scale);
#pragma omp parallel for schedule(static) num_threads(mover.threads) if (elements > share)
  for (int64_t first = 0; first < elements; first += share)
    mover_add_run(
        &mover,
        (struct move){.to = first * element, .from = first * element, .action = (uint8_t)action},
        min64(share, elements - first));
  mover_close(&mover);
}

/* ---- Gauges ---- */

/* A slot holds the gauges, then their readings, then where each reading goes. */
struct gauge_layout {
  int64_t capacity, readings, destinations;
};

static struct gauge_layout gauge_layout(const struct device *device) {
  const int64_t capacity =
      device->staging.slot_bytes / (SIZEOF(struct gauge) + SIZEOF(struct reading) + SIZEOF(void *));
  return (struct gauge_layout){capacity, capacity * SIZEOF(struct gauge),
                               capacity * (SIZEOF(struct gauge) + SIZEOF(struct reading))};
}

struct gauger gauger_open(struct device *device, salvo_type type, enum gauge_kind kind,
                          struct acc_memory x, struct acc_memory y) {
  return (struct gauger){device, threads_for(device), type, kind, x, y};
}

static void deliver_readings(const struct slot *slot) {
  const struct gauge_layout layout = gauge_layout(slot->target);
  const struct reading *readings = (const void *)(slot->host + layout.readings);
  struct reading *const *destinations = (const void *)(slot->host + layout.destinations);
  for (int64_t i = 0; i < slot->count; i++)
    reading_merge((enum gauge_kind)slot->detail, destinations[i], readings[i]);
}

static void ship_gauges(const struct gauger *gauger, struct lane *lane) {
  struct device *device = gauger->device;
  struct slot *slot = lane->open;
  if (!slot) return;
  const int64_t readings = gauge_layout(device).readings;
  const struct acc_gauges gauges = {.type = gauger->type,
                                    .kind = gauger->kind,
                                    .count = lane->entries,
                                    .gauges = slot->twin,
                                    .readings = acc_at(slot->twin, readings),
                                    .x = gauger->x,
                                    .y = gauger->y};
  slot_upload(device, slot, device->main, 0, lane->entries * SIZEOF(struct gauge));
  device->acc->call->run_gauges(device->acc, device->main, &gauges);
  slot_download(device, slot, device->main, readings, lane->entries * SIZEOF(struct reading));
  slot->collect = deliver_readings;
  slot->target = device;
  slot->count = lane->entries;
  slot->detail = gauger->kind;
  slot_submit(device, slot, device->main);
  lane->open = NULL;
}

void gauger_add(const struct gauger *gauger, struct gauge gauge, struct reading *reading) {
  if (!gauger->device) {
    *reading = block_gauge(gauger->type, gauger->kind, host_address(gauger->x, gauge.x),
                           host_address(gauger->y, gauge.y), gauge.count, gauge.stride);
    return;
  }
  const struct gauge_layout layout = gauge_layout(gauger->device);
  const int64_t step = GAUGE_SEGMENT * type_bytes(gauger->type) * gauge.stride;
  *reading = (struct reading){0, 0};
  for (int64_t left = gauge.count; left > 0;
       left -= GAUGE_SEGMENT, gauge.x += step, gauge.y += step) {
    struct lane *lane = open_lane(gauger->device);
    gauge.count = (int32_t)min64(left, GAUGE_SEGMENT);
    ((struct gauge *)lane->open->host)[lane->entries] = gauge;
    ((struct reading **)(lane->open->host + layout.destinations))[lane->entries] = reading;
    if (++lane->entries == layout.capacity) ship_gauges(gauger, lane);
  }
}

void gauger_close(const struct gauger *gauger) {
  struct device *device = gauger->device;
  if (!device) return;
  for (int i = 0; i < gauger->threads; i++) ship_gauges(gauger, &device->staging.lanes[i]);
  timer_start(device->timers, TIMER_DEVICE_WAIT);
  for (int i = 0; i < gauger->threads; i++) lane_drain(device, &device->staging.lanes[i]);
  timer_stop(device->timers);
}
