#include "context/summary.h"

#include "base/text.h"
#include "base/threads.h"

#include <stdio.h>
#include <sys/resource.h>

static struct pool_figures pool_figures(const struct pool *pool) {
  struct pool_figures figures = {.requests = (double)pool->stats.requests,
                                 .system_allocations = (double)pool->stats.system_allocations,
                                 .system_frees = (double)pool->stats.system_frees,
                                 .system_seconds = pool->stats.system_seconds,
                                 .seconds_in_multiplications = pool->seconds_in_multiplications,
                                 .peak_used = (double)pool->stats.peak_used,
                                 .peak_reserved = (double)pool->stats.peak_reserved,
                                 .last_growth = (double)pool->stats.last_growth};
  for (int label = 0; label < LABEL_COUNT; label++)
    figures.label_peaks[label] = (double)pool->accounts[label].peak_used;
  return figures;
}

static struct figures local_figures(const salvo_context *context) {
  const struct statistics *statistics = &context->statistics;
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  const struct device *device = &context->device;
  struct figures figures = {.has_device = device->acc != NULL,
                            .uses_device = device_is_usable(device),
                            .feeds_mpi = device->feeds_mpi,
                            .sharers = device->acc ? device->sharers : 0,
                            .device_limit = (double)device->pool.limit,
                            .device_waits = (double)device->waits,
                            .kernel_seconds = device->kernel_seconds,
                            .streamed = (double)statistics->streamed,
                            .evictions = (double)statistics->evictions,
                            .flop = statistics_flop(statistics),
                            .single_flop = statistics->single_flop,
                            .products = (double)statistics->products,
                            .multiplies = (double)statistics->multiplies,
                            .reductions = (double)statistics->reductions,
                            .bytes_sent = (double)statistics->bytes_sent,
                            .messages_sent = (double)statistics->messages_sent,
                            .all_bytes_sent = (double)context->comm.bytes_sent,
                            .threads = statistics->most_threads,
                            .is_short_of_cores = statistics->most_threads > cores_allowed(),
                            .peak_resident = (double)(usage.ru_maxrss * KIB),
                            .profiler_bytes = (double)context_profiler_bytes(context)};
  for (int space = 0; space < MEMORY_SPACES; space++)
    figures.pools[space] = pool_figures(context_pool(context, space));
  for (int way = 0; way < DIRECTIONS; way++) {
    figures.bus_bytes[way] = (double)device->bytes[way];
    figures.bus_value_bytes[way] = (double)device->value_bytes[way];
  }
  memcpy(figures.provider_flop, statistics->flop, sizeof figures.provider_flop);
  for (int i = 0; i < TIMER_COUNT; i++) {
    const struct timer_totals *totals = &context->timers.totals[i];
    figures.timers[i] = (struct timer_figures){(double)totals->calls, (double)totals->depth_sum,
                                               totals->self_seconds, totals->total_seconds,
                                               totals->self_in_multiplications};
  }
  return figures;
}

/* Adds the ranks' tables together, up a binary tree. */
static salvo_status gather_shapes(struct comm *comm, struct shape_table *table) {
  for (int stride = 1; stride < comm->size; stride *= 2) {
    if (comm->rank & stride) {
      comm_send(comm, comm->rank - stride, table, sizeof *table);
      return comm_wait(comm);
    }
    if (comm->rank + stride >= comm->size) continue;
    struct shape_table theirs = {0};
    comm_receive(comm, comm->rank + stride, &theirs, sizeof theirs);
    TRY(comm_wait(comm));
    for (int64_t i = 0; i < theirs.count; i++) shape_table_add(table, theirs.shapes[i]);
  }
  return SALVO_SUCCESS;
}

/* Gives all ranks the data of the first that has some. */
static salvo_status take_from_first(struct comm *comm, bool has_some, void *data, int64_t bytes) {
  int64_t from_the_end = has_some ? comm->size - comm->rank : 1;
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &from_the_end, 1));
  return comm_broadcast(comm, data, bytes, comm->size - (int)from_the_end);
}

static salvo_status describe_devices(salvo_context *context, struct summary *summary) {
  const struct device *device = &context->device;
  zero_bytes(&summary->device, sizeof summary->device);
  snprintf(summary->device.backend, sizeof summary->device.backend, "%s",
           backend_name(device->acc ? device->acc->call->id : SALVO_BACKEND_CPU));
  snprintf(summary->device.allocator, sizeof summary->device.allocator, "%s",
           allocator_name(device->allocator));
  memcpy(summary->device.name, device->info.name, sizeof summary->device.name);
  memcpy(summary->why_cpu, device->why_cpu, sizeof summary->why_cpu);
  make_printable(summary->device.name);
  make_printable(summary->why_cpu);
  TRY(take_from_first(&context->comm, device->acc, &summary->device, sizeof summary->device));
  return take_from_first(&context->comm, !device_is_usable(device), summary->why_cpu,
                         sizeof summary->why_cpu);
}

salvo_status summarise(salvo_context *context, struct summary *summary) {
  struct comm *comm = &context->comm;
  const int count = sizeof(struct figures) / sizeof(double);
  summary->ranks = comm->size;
  summary->sum = summary->max = local_figures(context);
  summary->shapes = context->statistics.shapes;
  TRY(comm_reduce_reals(comm, REDUCE_SUM, (double *)&summary->sum, count));
  TRY(comm_reduce_reals(comm, REDUCE_MAX, (double *)&summary->max, count));
  TRY(describe_devices(context, summary));
  return gather_shapes(comm, &summary->shapes);
}
