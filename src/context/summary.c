#include "context/summary.h"

#include "base/threads.h"

#include <sys/resource.h>

static struct pool_figures pool_figures(const struct pool *pool) {
  struct pool_figures figures = {.requests = (double)pool->stats.requests,
                                 .system_allocations = (double)pool->stats.system_allocations,
                                 .system_frees = (double)pool->stats.system_frees,
                                 .system_seconds = pool->stats.system_seconds,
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
  struct figures figures = {.host = pool_figures(&context->host),
                            .flop = statistics_flop(statistics),
                            .products = (double)statistics->products,
                            .multiplies = (double)statistics->multiplies,
                            .bytes_sent = (double)statistics->bytes_sent,
                            .messages_sent = (double)statistics->messages_sent,
                            .threads = statistics->most_threads,
                            .is_short_of_cores = statistics->most_threads > cores_allowed(),
                            .peak_resident = (double)(usage.ru_maxrss * KIB),
                            .profiler_bytes = (double)context_profiler_bytes(context)};
  memcpy(figures.provider_flop, statistics->flop, sizeof figures.provider_flop);
  for (int i = 0; i < TIMER_COUNT; i++) {
    const struct timer_totals *totals = &context->timers.totals[i];
    figures.timers[i] = (struct timer_figures){(double)totals->calls, (double)totals->depth_sum,
                                               totals->self_seconds, totals->total_seconds};
  }
  return figures;
}

/* Merges the ranks' tables up a binary tree. */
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

salvo_status summarise(salvo_context *context, struct summary *summary) {
  struct comm *comm = &context->comm;
  const int count = sizeof(struct figures) / sizeof(double);
  summary->ranks = comm->size;
  summary->sum = summary->max = local_figures(context);
  summary->shapes = context->statistics.shapes;
  TRY(comm_reduce_reals(comm, REDUCE_SUM, (double *)&summary->sum, count));
  TRY(comm_reduce_reals(comm, REDUCE_MAX, (double *)&summary->max, count));
  return gather_shapes(comm, &summary->shapes);
}
