/* The figures of all ranks, brought together for the report. */
#ifndef SALVO_CONTEXT_SUMMARY_H
#define SALVO_CONTEXT_SUMMARY_H

#include "context/context.h"

/* Nothing but doubles, so that one reduction serves them all. */
struct figures {
  struct timer_figures {
    double calls, depth_sum, self_seconds, total_seconds;
  } timers[TIMER_COUNT];
  struct pool_figures {
    double requests, system_allocations, system_frees, system_seconds;
    double peak_used, peak_reserved, last_growth;
    double label_peaks[LABEL_COUNT];
  } host;
  double provider_flop[KERNEL_CHOICES];
  double flop, products, multiplies, bytes_sent, messages_sent;
  double threads, is_short_of_cores, peak_resident, profiler_bytes;
};

struct summary {
  int ranks;
  struct figures sum, max;
  struct shape_table shapes; /* complete on rank 0 only */
};

/* Collective. It takes no memory from the pool, so a run that has exhausted it is still reported.
 */
salvo_status summarise(salvo_context *context, struct summary *summary);

#endif
