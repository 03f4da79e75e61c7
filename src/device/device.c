/* A device's life cycle. */
#include "device/device.h"

#include "base/tuning.h"
#include "comm/agree.h"
#include "device/check.h"
#include "device/find.h"
#include "device/memory.h"

#include <stdio.h>

/* Stream-ordered memory has no IPC handles, on which GPU-aware MPIs rely. */
static bool may_feed_mpi(const struct device *device, const struct comm *comm) {
  const salvo_switch aware = device->settings->options.gpu_aware_mpi;
  const char *obstacle = !device->acc->call->address                  ? "this back end"
                         : device->allocator == SALVO_ALLOCATOR_ASYNC ? "the async allocator"
                                                                      : NULL;
  if (aware == SALVO_ON && obstacle && comm->rank == 0)
    settings_warn(device->settings,
                  "MPI is never handed memory of %s, so SALVO_GPU_AWARE_MPI=on has no effect",
                  obstacle);
  return comm->size > 1 && !obstacle &&
         (aware == SALVO_ON || (aware == SALVO_AUTO && comm_takes_cuda_memory(comm)));
}

salvo_status device_fail_to_create(const struct device *device) {
  if (acc_has_failed(device->acc)) return FAIL(SALVO_ERROR_DEVICE, "%s", device->acc->failure);
  return FAIL(SALVO_ERROR_MEMORY, "no memory for a stream or an event on %s", device->info.name);
}

static salvo_status start(struct device *device, const struct comm *comm) {
  struct acc *acc = device->acc;
  device->main = acc->call->create_stream(acc);
  device->join = acc->call->create_stream(acc);
  device->supplied = acc->call->create_event(acc);
  device->go = acc->call->create_event(acc);
  for (int i = 0; i < COUNT_OF(device->finished); i++)
    device->finished[i] = acc->call->create_event(acc);
  if (!device->main || !device->join || !device->supplied || !device->go || !device->finished[0] ||
      !device->finished[1])
    return device_fail_to_create(device);
  TRY(device_open_pools(device));
  device->timers->start_range = acc->call->start_range;
  device->timers->stop_range = acc->call->stop_range;
  device->feeds_mpi = may_feed_mpi(device, comm);
  return SALVO_SUCCESS;
}

/* All ranks cut their panels alike, so the smallest device decides. */
static salvo_status size_panels(struct device *device, struct settings *settings,
                                struct comm *comm) {
  int64_t negated_bytes = -INT64_MAX;
  if (device->acc)
    negated_bytes = -min64(device->pool.limit / DEVICE_PANELS_PER_LIMIT,
                           device->info.largest_allocation / DEVICE_PANELS_PER_ALLOCATION);
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &negated_bytes, 1));
  device->any_rank_has_one = negated_bytes != -INT64_MAX;
  if (device->any_rank_has_one)
    settings->panel_bytes =
        min64(max64(-negated_bytes, SMALLEST_DEVICE_PANEL_BYTES), LARGEST_DEVICE_PANEL_BYTES);
  if (device->acc) {
    settings->strip_bytes = max64(device->info.cache_bytes / STRIPS_PER_DEVICE_CACHE, MIB);
    settings->stack_products = DEVICE_STACK_PRODUCTS;
    settings->device_large_edge = device->info.large_edge;
  }
  return SALVO_SUCCESS;
}

salvo_status device_open(struct device *device, struct settings *settings, struct comm *comm,
                         struct timers *timers, struct pool *host) {
  *device = (struct device){.settings = settings, .timers = timers, .host = host};
  int place = 0, neighbours = 0;
  TRY(comm_count_on_node(comm, 0, &place, &neighbours));
  TRY(comm_agree(comm, device_find(device, place)));
  TRY(comm_count_on_node(comm, device->acc ? device->info.identity : 0, &place, &device->sharers));
  TRY(comm_agree(comm, device->acc ? start(device, comm) : SALVO_SUCCESS));
  return size_panels(device, settings, comm);
}

void device_close(struct device *device) {
  struct acc *acc = device->acc;
  if (!acc) return;
  staging_release(device);
  device_close_pools(device);
  for (int i = 0; i < COUNT_OF(device->finished); i++)
    acc->call->destroy_event(acc, device->finished[i]);
  acc->call->destroy_event(acc, device->go);
  acc->call->destroy_event(acc, device->supplied);
  acc->call->destroy_stream(acc, device->join);
  acc->call->destroy_stream(acc, device->main);
  acc->call->close(acc);
  device->acc = NULL;
}

void device_give_up(struct device *device, const char *reason) {
  if (device->is_given_up) return;
  device->is_given_up = true;
  snprintf(device->why_cpu, sizeof device->why_cpu, "%s", reason);
  settings_warn(device->settings, "%.900s; this rank goes on with the CPU", reason);
}

void device_finish(struct device *device) {
  timer_start_quietly(device->timers, TIMER_DEVICE_WAIT);
  device->acc->call->finish(device->acc, device->main);
  timer_stop(device->timers);
}

salvo_status device_wait(struct device *device) {
  const struct acc *acc = device->acc;
  device_finish(device);
  if (!acc_has_failed(acc)) return SALVO_SUCCESS;
  device_give_up(device, acc->failure);
  return FAIL(SALVO_ERROR_DEVICE, "%s", acc->failure);
}

salvo_status device_begin(struct device *device, salvo_type type, int threads) {
  if (!device_is_usable(device)) return SALVO_SUCCESS;
  if (device->feeds_mpi && !device->is_entered)
    device->callers_device = device->acc->call->enter(device->acc);
  device->is_entered = device->feeds_mpi;
  salvo_status status = staging_ensure(device, threads, 0);
  if (status == SALVO_ERROR_MEMORY) {
    device_make_room(device);
    status = staging_ensure(device, 1, 0);
  }
  if (status == SALVO_SUCCESS) status = device_check(device, type);
  if (!acc_has_failed(device->acc)) return status;
  device_give_up(device, device->acc->failure);
  return SALVO_SUCCESS;
}

void device_end(struct device *device) {
  if (device->allocator == SALVO_ALLOCATOR_DIRECT) device_release_buffers(device);
  if (device->is_entered) device->acc->call->leave(device->acc, device->callers_device);
  device->is_entered = false;
}
