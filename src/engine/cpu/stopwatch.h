/* Divides one thread's time in a step among its activities. They alternate too often, and on too
 * many threads, to be regions of the timers themselves. */
#ifndef SALVO_ENGINE_CPU_STOPWATCH_H
#define SALVO_ENGINE_CPU_STOPWATCH_H

#include "base/threads.h"
#include "engine/workload.h"

enum activity { OTHER_WORK, BUILDING_STACKS, ARITHMETIC, ACTIVITIES };

/* It starts as all zeros. */
struct stopwatch {
  enum activity activity;
  double since, seconds[ACTIVITIES];
};

/* Returns the activity that ends. */
static inline enum activity stopwatch_switch(struct stopwatch *watch, enum activity activity) {
  const enum activity ended = watch->activity;
  const double now = timer_now();
  watch->seconds[ended] += now - watch->since;
  watch->since = now;
  watch->activity = activity;
  return ended;
}

/* Each thread of a team calls this last. It adds the thread's share to the team's mean. */
static inline void stopwatch_stop(struct stopwatch *watch, double mean[ACTIVITIES]) {
  stopwatch_switch(watch, OTHER_WORK);
  for (int i = BUILDING_STACKS; i < ACTIVITIES; i++) {
#pragma omp atomic
    mean[i] += watch->seconds[i] / threads_in_team();
  }
  *watch = (struct stopwatch){0};
}

static inline void stopwatch_report(const double mean[ACTIVITIES], struct timers *timers) {
  timer_add_nested(timers, TIMER_BUILD, mean[BUILDING_STACKS]);
  timer_add_nested(timers, TIMER_KERNELS, mean[ARITHMETIC]);
}

/* Lets the schedule make progress, as other work, until it has no more to make. */
static inline void poll_progress(struct progress *progress, struct stopwatch *watch) {
  if (!progress->call) return;
  const enum activity interrupted = stopwatch_switch(watch, OTHER_WORK);
  if (!progress->call(progress->state)) progress->call = NULL;
  stopwatch_switch(watch, interrupted);
}

#endif
