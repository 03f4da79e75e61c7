/* Nested timers in a fixed table. One thread at a time uses them. */
#ifndef SALVO_BASE_TIMERS_H
#define SALVO_BASE_TIMERS_H

#include "salvo.h"

#include <stdbool.h>

enum timer {
  TIMER_MULTIPLY,
  TIMER_PANELS,
  TIMER_PATTERN,
  TIMER_SEED,
  TIMER_PACK,
  TIMER_STRIPS,
  TIMER_STACKS,
  TIMER_BUILD,
  TIMER_KERNELS,
  TIMER_WAIT,
  TIMER_COMMIT,
  TIMER_ASSEMBLE,
  TIMER_ROUTE,
  TIMER_READ,
  TIMER_WRITE,
  TIMER_COMBINE,
  TIMER_SCALE,
  TIMER_FILTER,
  TIMER_DIAGONAL,
  TIMER_REDUCE,
  TIMER_VECTOR,
  TIMER_CONVERT,
  TIMER_DERIVE,
  TIMER_LANCZOS,
  TIMER_SQRT,
  TIMER_INVERSE,
  TIMER_SIGN,
  TIMER_PURIFY,
  TIMER_FERMI,
  TIMER_DENSITY,
  TIMER_HOST_ALLOC,
  TIMER_HOST_FREE,
  TIMER_PINNED_ALLOC,
  TIMER_PINNED_FREE,
  TIMER_DEVICE_ALLOC,
  TIMER_DEVICE_FREE,
  TIMER_DEVICE_OPEN,
  TIMER_DEVICE_LOAD,
  TIMER_DEVICE_COMPILE,
  TIMER_DEVICE_CHECK,
  TIMER_DEVICE_WAIT,
  TIMER_UPLOAD,
  TIMER_DOWNLOAD,
  TIMER_COUNT
};

struct timer_totals {
  int64_t calls, depth_sum;
  double self_seconds, total_seconds;
  double self_in_multiplications; /* of self_seconds, the part within TIMER_MULTIPLY */
};

struct timers {
  struct timer_totals totals[TIMER_COUNT];
  struct open_region {
    enum timer timer;
    bool announced;
    double start, nested_seconds;
  } open[TIMER_COUNT]; /* no nesting goes that deep */
  int depth;
  int64_t outermost; /* regions begun at depth 0: the caller's code can run only between those */
  salvo_callback on_start, on_stop;
  void *user;
  void (*start_range)(const char *name); /* for a GPU's profiler; both or neither */
  void (*stop_range)(void);
};

const char *timer_name(enum timer timer);

void timer_start(struct timers *timers, enum timer timer);

/* For a region that any of the caller's threads may enter from a concurrent call. The hooks hear of
 * it only when it is nested in another, as a host's profiler is rarely thread-safe. */
void timer_start_quietly(struct timers *timers, enum timer timer);

/* Ends the innermost region and returns its seconds. */
double timer_stop(struct timers *timers);

/* Records a region within the innermost open one, whose seconds the caller has measured. It counts
 * for no more than the open region has left, and no hook hears of it. */
void timer_add_nested(struct timers *timers, enum timer timer, double seconds);

bool timer_is_open(const struct timers *timers, enum timer timer);

/* Seconds on a steady clock. */
double timer_now(void);

/* Times one statement. */
#define TIMED(timers, timer, statement)                                                            \
  do {                                                                                             \
    timer_start(timers, timer);                                                                    \
    statement;                                                                                     \
    timer_stop(timers);                                                                            \
  } while (0)

#endif
