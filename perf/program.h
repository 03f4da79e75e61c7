/* What the benchmarks on salvo.h have in common. */
#ifndef SALVO_PERF_PROGRAM_H
#define SALVO_PERF_PROGRAM_H

#include <salvo.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void require(salvo_status status) {
  if (status == SALVO_SUCCESS) return;
  fprintf(stderr, "salvo: %s\n", salvo_error_message());
  exit(3);
}

/* In all of the context's multiplications so far. */
static inline double multiply_seconds(const salvo_context *context) {
  salvo_timer_stats timer = {.size = sizeof timer, .name = ""};
  for (int i = 0; strcmp(timer.name, "salvo_multiply") != 0; i++)
    require(salvo_context_get_timer(context, i, &timer));
  return timer.total_seconds;
}

#endif
