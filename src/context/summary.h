/* The figures of all ranks, brought together for the report. */
#ifndef SALVO_CONTEXT_SUMMARY_H
#define SALVO_CONTEXT_SUMMARY_H

#include "context/context.h"

/* Nothing but doubles, so that one reduction serves them all. */
struct figures {
  struct timer_figures {
    double calls, depth_sum, self_seconds, total_seconds, self_in_multiplications;
  } timers[TIMER_COUNT];
  struct pool_figures {
    double requests, system_allocations, system_frees, system_seconds, seconds_in_multiplications;
    double peak_used, peak_reserved, last_growth;
    double label_peaks[LABEL_COUNT];
  } pools[MEMORY_SPACES];
  double provider_flop[PROVIDERS];
  double has_device, uses_device, feeds_mpi, sharers, device_limit, streamed, evictions;
  double bus_bytes[DIRECTIONS], bus_value_bytes[DIRECTIONS], device_waits, kernel_seconds;
  double flop, single_flop, products, multiplies, reductions;
  double bytes_sent, messages_sent, all_bytes_sent;
  double threads, is_short_of_cores, peak_resident, profiler_bytes;
};

struct summary {
  int ranks;
  struct figures sum, max;
  struct {
    char backend[16], name[ACC_NAME_BYTES], allocator[16];
  } device;                    /* of the first rank that has one */
  char why_cpu[MESSAGE_BYTES]; /* of the first rank that uses none */
  struct shape_table shapes;   /* complete on rank 0 only */
};

/* Collective. It takes no memory from the pool, so a run that has exhausted it is still
 * reported. */
salvo_status summarise(salvo_context *context, struct summary *summary);

#endif
