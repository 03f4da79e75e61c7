#include "run.h"

#include "world.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double flop_so_far(const salvo_context *context) {
  salvo_counters counters = {.size = sizeof counters};
  salvo_context_get_counters(context, &counters);
  world_sum(&counters.flop, 1);
  return counters.flop;
}

static enum outcome repeat(struct run *run, const struct timed_work *timed, int64_t repeats,
                           double *seconds) {
  const double flop = flop_so_far(run->context);
  for (int64_t i = 0; i < repeats; i++) {
    if (i > 0 && timed->restore) STEP(timed->restore(run, timed->state));
    world_barrier();
    const double start = now();
    STEP(timed->work(run, timed->state));
    seconds[i] = now() - start;
  }
  if (run->flop == 0) run->flop = (int64_t)((flop_so_far(run->context) - flop) / (double)repeats);
  world_max(seconds, (int)repeats);
  qsort(seconds, (size_t)repeats, sizeof *seconds, ascending);
  run->seconds = (seconds[(repeats - 1) / 2] + seconds[repeats / 2]) / 2;
  say("flop          %" PRId64, run->flop);
  say("seconds       %.6f (median of %" PRId64 "; %.6f to %.6f)", run->seconds, repeats, seconds[0],
      seconds[repeats - 1]);
  say("GFLOP/s       %.3f", 1e-9 * (double)run->flop / run->seconds);
  return SUCCEEDED;
}

enum outcome time_repeats(struct run *run, const struct timed_work *timed, int64_t repeats) {
  double *seconds = calloc((size_t)repeats, sizeof *seconds);
  const enum outcome outcome = world_all(seconds != NULL)
                                   ? repeat(run, timed, repeats, seconds)
                                   : COMPLAIN(FAILED, "no memory for %" PRId64 " timings", repeats);
  free(seconds);
  return outcome;
}

static enum outcome multiply(struct run *run, void *state) {
  const struct product_call *call = state;
  return outcome_of(salvo_multiply(call->op_a, call->op_b, call->alpha, run->a, run->b, call->beta,
                                   run->c, &call->options, &run->flop));
}

static enum outcome restore(struct run *run, void *state) {
  const struct product_call *call = state;
  return call->restore ? call->restore(run, call->state) : SUCCEEDED;
}

enum outcome time_product(struct run *run, const struct product_call *call, int64_t repeats) {
  STEP(time_repeats(run, &(struct timed_work){multiply, restore, (void *)call}, repeats));
  STEP(agree(salvo_matrix_place(run->c, SALVO_MEMORY_HOST)));
  say_matrix("C", run->c);
  return SUCCEEDED;
}
