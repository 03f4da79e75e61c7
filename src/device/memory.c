#include "device/memory.h"

#include "base/tuning.h"

static void *allocate(void *state, int64_t bytes) {
  struct acc *acc = ((struct device *)state)->acc;
  return acc->call->allocate(acc, bytes);
}

static void release(void *state, void *handle, int64_t bytes) {
  struct acc *acc = ((struct device *)state)->acc;
  (void)bytes;
  acc->call->free(acc, handle);
}

/* Timed apart, so that queued work does not count as the cost of freeing. */
static void settle(void *state) {
  device_finish(state);
}

static void trim_ordered(struct device *device) {
  device_finish(device);
  device->acc->call->trim_ordered(device->acc);
}

static void *allocate_ordered(void *state, int64_t bytes) {
  struct device *device = state;
  struct acc *acc = device->acc;
  void *handle = acc->call->allocate_ordered(acc, device->main, bytes);
  if (handle) return handle;
  trim_ordered(device);
  return acc->call->allocate_ordered(acc, device->main, bytes);
}

static void release_ordered(void *state, void *handle, int64_t bytes) {
  struct device *device = state;
  (void)bytes;
  device->acc->call->free_ordered(device->acc, device->main, handle);
}

static int64_t held_ordered(void *state) {
  struct acc *acc = ((struct device *)state)->acc;
  return acc->call->ordered_bytes(acc);
}

static void *pin(void *state, int64_t bytes) {
  struct acc *acc = ((struct device *)state)->acc;
  return acc->call->allocate_pinned(acc, bytes);
}

static void unpin(void *state, void *memory, int64_t bytes) {
  struct acc *acc = ((struct device *)state)->acc;
  (void)bytes;
  acc->call->free_pinned(acc, memory);
}

static salvo_allocator choose_allocator(struct device *device, int64_t limit) {
  const salvo_allocator wanted = device->settings->options.device_allocator;
  if (wanted != SALVO_ALLOCATOR_ASYNC) return wanted;
  const salvo_status status = device->info.has_ordered_allocator
                                  ? device->acc->call->set_up_ordered(device->acc, limit)
                                  : FAIL(SALVO_ERROR_UNAVAILABLE, "it does not support it");
  if (status == SALVO_SUCCESS) return wanted;
  settings_warn(device->settings, "%s takes the pool allocator instead of async: %s",
                device->info.name, salvo_error_message());
  return SALVO_ALLOCATOR_POOL;
}

static struct backing device_backing(struct device *device) {
  struct backing backing = {
      .name = "device",
      .limit_setting = device->settings->options.device_limit > 0
                           ? "SALVO_DEVICE_LIMIT"
                           : "this rank's share of the free memory, the default SALVO_DEVICE_LIMIT",
      .smallest_slab = DEVICE_SLAB_BYTES,
      .largest_slab = device->info.largest_allocation,
      .alignment = device->info.alignment,
      .allocate_timer = TIMER_DEVICE_ALLOC,
      .free_timer = TIMER_DEVICE_FREE,
      .passes_through = device->allocator != SALVO_ALLOCATOR_POOL,
      .allocate = allocate,
      .free = release,
      .settle = settle,
      .state = device};
  if (device->allocator == SALVO_ALLOCATOR_ASYNC) {
    backing.allocate = allocate_ordered;
    backing.free = release_ordered;
    backing.settle = NULL;
    backing.held = held_ordered;
  }
  return backing;
}

static int64_t share_of(int64_t bytes, int sharers) {
  return bytes / 100 * DEVICE_SHARE_PERCENT / sharers;
}

int64_t device_full_limit(const struct device *device, int sharers) {
  const int64_t given = device->settings->options.device_limit;
  return given > 0 ? given
                   : max64(share_of(device->info.memory_bytes, sharers), SMALLEST_DEVICE_LIMIT);
}

/* A rank may add its share of what is free to what it holds. That alone would creep up to all of
 * the memory, so it also leaves a margin of what it could have at most. */
static int64_t current_limit(struct device *device) {
  device->sharers = device->sharers_inside;
  if (device->has_ranks_outside)
    device->sharers = (int)max64(device->sharers, claim_count_sharers(&device->claim));
  const int64_t full = device_full_limit(device, device->sharers);
  if (device->settings->options.device_limit > 0) return full;
  const int64_t free_bytes = device->acc->call->free_bytes(device->acc);
  if (free_bytes < 0) return full;
  const struct pool *pool = &device->pool;
  const int64_t held = pool->backing.held ? pool->backing.held(device) : pool->slab_bytes;
  const int64_t limit =
      min64(held + share_of(free_bytes, device->sharers), share_of(held + free_bytes, 1));
  return min64(max64(limit, SMALLEST_DEVICE_LIMIT), full);
}

void device_update_limit(struct device *device) {
  const int64_t limit = current_limit(device);
  if (limit == device->pool.limit) return;
  device->pool.limit = limit;
  if (device->allocator == SALVO_ALLOCATOR_ASYNC)
    device->acc->call->set_up_ordered(device->acc, limit);
  if (device->pool.slab_bytes > limit) pool_trim(&device->pool);
}

salvo_status device_open_pools(struct device *device) {
  const salvo_context_options *options = &device->settings->options;
  const int64_t limit = current_limit(device);
  if (limit < SMALLEST_DEVICE_LIMIT)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the device limit is %" PRId64
                " bytes; SALVO_DEVICE_LIMIT must be at least %" PRId64,
                limit, SMALLEST_DEVICE_LIMIT);
  device->allocator = choose_allocator(device, limit);
  const double factor = device->allocator == SALVO_ALLOCATOR_DIRECT ? 1 : options->resize_factor;
  pool_init(&device->pool, device_backing(device), factor, limit, device->timers);

  const struct backing pinned = {.name = "pinned",
                                 .limit_setting = "SALVO_PINNED_LIMIT",
                                 .largest_slab = device->info.largest_allocation,
                                 .alignment = device->info.alignment,
                                 .allocate_timer = TIMER_PINNED_ALLOC,
                                 .free_timer = TIMER_PINNED_FREE,
                                 .allocate = pin,
                                 .free = unpin,
                                 .state = device};
  const int64_t pinned_limit =
      options->pinned_limit > 0 ? options->pinned_limit : DEFAULT_PINNED_LIMIT;
  pool_init(&device->pinned, pinned, options->resize_factor,
            min64(pinned_limit, LARGEST_PINNED_LIMIT), device->timers);
  return SALVO_SUCCESS;
}

void device_close_pools(struct device *device) {
  if (!device->pool.timers) return;
  pool_destroy(&device->pool);
  device_finish(device);
  pool_destroy(&device->pinned);
}

static bool release_buffer(struct device *device, struct region **region) {
  const bool held_some = *region != NULL;
  pool_release(&device->pool, *region);
  *region = NULL;
  return held_some;
}

bool device_release_product_buffers(struct device *device) {
  bool held_some = false;
  for (int side = 0; side < SIDES; side++) {
    for (int i = 0; i < PANEL_BUFFERS; i++)
      held_some |= release_buffer(device, &device->panels[side][i]);
    held_some |= release_buffer(device, &device->tiles[side]);
  }
  return held_some;
}

/* Idle buffers go before idle matrices, as they need not be copied. */
static bool evicts(struct device *device, salvo_status status) {
  if (status != SALVO_ERROR_MEMORY || acc_has_failed(device->acc)) return false;
  return (!device->is_multiplying && device_release_product_buffers(device)) ||
         (device->evict && device->evict(device->evict_state));
}

salvo_status device_acquire(struct device *device, enum label label, int64_t bytes,
                            struct region **region) {
  salvo_status status = SALVO_SUCCESS;
  do status = pool_acquire(&device->pool, label, bytes, false, region);
  while (bytes <= device->pool.backing.largest_slab && evicts(device, status));
  if (status != SALVO_SUCCESS) device->refused_bytes = bytes;
  return status;
}

salvo_status device_ensure_size(struct device *device, struct region **region, enum label label,
                                int64_t bytes) {
  salvo_status status = SALVO_SUCCESS;
  do status = pool_ensure_size(&device->pool, region, label, bytes);
  while (bytes <= device->pool.backing.largest_slab && evicts(device, status));
  if (status != SALVO_SUCCESS) device->refused_bytes = bytes;
  return status;
}

void device_release_buffers(struct device *device) {
  device_release_product_buffers(device);
  release_buffer(device, &device->staging.on_device);
}

void device_release_tables(struct device *device) {
  for (int i = 0; i < MOST_TABLES; i++) {
    pool_release(&device->pool, device->tables[i].region);
    device->tables[i] = (struct table){0};
  }
}

void device_make_room(struct device *device) {
  device_release_product_buffers(device);
  device_release_tables(device);
  while (evicts(device, SALVO_ERROR_MEMORY)) continue;
  pool_trim(&device->pool);
}

void device_trim_pools(struct device *device) {
  if (device->allocator == SALVO_ALLOCATOR_ASYNC) trim_ordered(device);
  pool_trim(&device->pool);
  pool_trim(&device->pinned);
}
