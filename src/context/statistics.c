#include "context/statistics.h"

#include "base/sized.h"
#include "context/context.h"

const char *provider_name(int provider) {
  static const char *const families[FAMILIES] = {"gpu-fma", "gpu-tensor", "gpu-large"};
  return provider < KERNEL_CHOICES ? kernels_name((salvo_kernels)provider)
                                   : families[provider - KERNEL_CHOICES];
}

static bool precedes(struct shape a, struct shape b) {
  return a.m != b.m ? a.m < b.m : a.n != b.n ? a.n < b.n : a.k < b.k;
}

void shape_table_add(struct shape_table *table, struct shape shape) {
  int64_t low = 0;
  for (int64_t high = table->count; low < high;) {
    const int64_t middle = (low + high) / 2;
    if (precedes(table->shapes[middle], shape))
      low = middle + 1;
    else
      high = middle;
  }
  struct shape *place = table->shapes + low;
  if (low < table->count && !precedes(shape, *place)) {
    place->products += shape.products;
  } else if (table->count < MAX_SHAPES) {
    memmove(place + 1, place, (size_t)(table->count++ - low) * sizeof *place);
    *place = shape;
  }
}

int64_t statistics_add(struct statistics *statistics, const struct tally *tally, salvo_type type,
                       const int32_t *m_sizes, const int32_t *n_sizes, const int32_t *k_sizes) {
  for (int m = 0; m < SIZE_CLASSES; m++)
    for (int k = 0; k < SIZE_CLASSES; k++)
      for (int n = 0; n < SIZE_CLASSES; n++) {
        const int64_t products = tally->products[m][k][n];
        statistics->products += products;
        if (products == 0 || m == RARE_SIZES || n == RARE_SIZES || k == RARE_SIZES) continue;
        shape_table_add(&statistics->shapes,
                        (struct shape){m_sizes[m], n_sizes[n], k_sizes[k], products});
      }
  int64_t flop = 0;
  for (int provider = 0; provider < PROVIDERS; provider++) {
    statistics->flop[provider] += (double)tally->flop[provider];
    flop += tally->flop[provider];
  }
  statistics->single_flop += (double)(type_is_double(type) ? tally->single_flop : flop);
  return flop;
}

double statistics_flop(const struct statistics *statistics) {
  double flop = 0;
  for (int provider = 0; provider < PROVIDERS; provider++) flop += statistics->flop[provider];
  return flop;
}

static salvo_status check_index(const char *table, int64_t index, int64_t count) {
  if (index < 0 || index >= count)
    return FAIL(SALVO_ERROR_ARGUMENT, "there is no %s %" PRId64 " among %" PRId64, table, index,
                count);
  return SALVO_SUCCESS;
}

salvo_status salvo_context_get_counters(const salvo_context *context, salvo_counters *counters) {
  REQUIRE_POINTER(context);
  REQUIRE_POINTER(counters);
  const struct statistics *statistics = &context->statistics;
  const salvo_counters ours = {.backend = backend_name(context_backend(context)),
                               .multiplies = statistics->multiplies,
                               .products = statistics->products,
                               .flop = statistics_flop(statistics),
                               .bytes_sent = statistics->bytes_sent,
                               .messages_sent = statistics->messages_sent,
                               .bytes_to_device = context->device.bytes[TO_DEVICE],
                               .bytes_from_device = context->device.bytes[FROM_DEVICE],
                               .value_bytes_to_device = context->device.value_bytes[TO_DEVICE],
                               .value_bytes_from_device = context->device.value_bytes[FROM_DEVICE],
                               .profiler_bytes = context_profiler_bytes(context),
                               .timers = TIMER_COUNT,
                               .providers = PROVIDERS - 1,
                               .shapes = statistics->shapes.count,
                               .device_waits = context->device.waits,
                               .kernel_seconds = context->device.kernel_seconds,
                               .single_flop = statistics->single_flop,
                               .all_bytes_sent = context->comm.bytes_sent,
                               .reductions = statistics->reductions};
  return sized_export(counters, SIZE_THROUGH(salvo_counters, shapes), &ours, sizeof ours);
}

salvo_status salvo_context_get_timer(const salvo_context *context, int index,
                                     salvo_timer_stats *stats) {
  REQUIRE_POINTER(context);
  REQUIRE_POINTER(stats);
  TRY(check_index("timer", index, TIMER_COUNT));
  const struct timer_totals *totals = &context->timers.totals[index];
  const salvo_timer_stats ours = {.name = timer_name((enum timer)index),
                                  .calls = totals->calls,
                                  .self_seconds = totals->self_seconds,
                                  .total_seconds = totals->total_seconds};
  return sized_export(stats, SIZE_THROUGH(salvo_timer_stats, total_seconds), &ours, sizeof ours);
}

salvo_status salvo_context_get_provider(const salvo_context *context, int index,
                                        salvo_provider_stats *stats) {
  REQUIRE_POINTER(context);
  REQUIRE_POINTER(stats);
  TRY(check_index("provider", index, PROVIDERS - 1));
  const int provider = SALVO_KERNELS_PORTABLE + index;
  const salvo_provider_stats ours = {.name = provider_name(provider),
                                     .flop = context->statistics.flop[provider]};
  return sized_export(stats, SIZE_THROUGH(salvo_provider_stats, flop), &ours, sizeof ours);
}

salvo_status salvo_context_get_shape(const salvo_context *context, int64_t index,
                                     salvo_shape_stats *stats) {
  REQUIRE_POINTER(context);
  REQUIRE_POINTER(stats);
  TRY(check_index("shape", index, context->statistics.shapes.count));
  const struct shape shape = context->statistics.shapes.shapes[index];
  const salvo_shape_stats ours = {
      .m = shape.m, .n = shape.n, .k = shape.k, .products = shape.products};
  return sized_export(stats, SIZE_THROUGH(salvo_shape_stats, products), &ours, sizeof ours);
}

salvo_status salvo_context_get_memory(const salvo_context *context, salvo_memory_space space,
                                      salvo_memory_stats *stats) {
  REQUIRE_POINTER(context);
  REQUIRE_POINTER(stats);
  TRY(check_index("memory space", space, SALVO_MEMORY_DEVICE + 1));
  const salvo_memory_stats *ours = &context_pool(context, (int)space)->stats;
  return sized_export(stats, SIZE_THROUGH(salvo_memory_stats, last_growth), ours, sizeof *ours);
}
