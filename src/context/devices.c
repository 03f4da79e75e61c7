#include "context/devices.h"

#include "base/tuning.h"
#include "device/find.h"
#include "device/life_cycle.h"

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

/* All ranks cut their panels alike, so the smallest device decides. */
static salvo_status size_panels(salvo_context *context) {
  const struct device *device = &context->device;
  int64_t negated_bytes = -INT64_MAX;
  if (device->acc)
    negated_bytes = -min64(device->pool.limit / DEVICE_PANELS_PER_LIMIT,
                           device->info.largest_allocation / DEVICE_PANELS_PER_ALLOCATION);
  TRY(comm_reduce_integers(&context->comm, REDUCE_MAX, &negated_bytes, 1));
  context->any_rank_has_device = negated_bytes != -INT64_MAX;
  if (context->any_rank_has_device)
    context->settings.panel_bytes =
        min64(max64(-negated_bytes, SMALLEST_DEVICE_PANEL_BYTES), LARGEST_DEVICE_PANEL_BYTES);
  return SALVO_SUCCESS;
}

salvo_status context_open_device(salvo_context *context) {
  struct device *device = &context->device;
  struct settings *settings = &context->settings;
  struct comm *comm = &context->comm;
  *device =
      (struct device){.settings = settings, .timers = &context->timers, .host = &context->host};
  int node_rank = 0, neighbours = 0;
  TRY(comm_count_on_node(comm, 0, &node_rank, &neighbours));
  TRY(comm_agree(comm, device_find(device, node_rank)));
  TRY(comm_count_on_node(comm, device->acc ? device->info.identity : 0, &node_rank,
                         &device->sharers));
  TRY(comm_agree(comm, device->acc ? device_start(device) : SALVO_SUCCESS));
  if (device->acc) {
    device->feeds_mpi = may_feed_mpi(device, comm);
    settings->strip_bytes = max64(device->info.cache_bytes / STRIPS_PER_DEVICE_CACHE, MIB);
    settings->stack_products = DEVICE_STACK_PRODUCTS;
    settings->device_large_edge = device->info.large_edge;
  }
  return size_panels(context);
}
