#include "base/timers.h"

#include <math.h>
#include <time.h>

/* At most 30 characters and no blanks, for the parsers of the TIMING table. */
static const char *const names[TIMER_COUNT] = {
    [TIMER_MULTIPLY] = "salvo_multiply",
    [TIMER_PANELS] = "salvo_multiply_panels",
    [TIMER_PATTERN] = "salvo_multiply_pattern",
    [TIMER_SEED] = "salvo_multiply_seed",
    [TIMER_PACK] = "salvo_multiply_pack",
    [TIMER_STRIPS] = "salvo_multiply_strips",
    [TIMER_STACKS] = "salvo_multiply_stacks",
    [TIMER_BUILD] = "salvo_stacks_build",
    [TIMER_KERNELS] = "salvo_stacks_kernels",
    [TIMER_WAIT] = "salvo_multiply_wait",
    [TIMER_COMMIT] = "salvo_multiply_commit",
    [TIMER_ASSEMBLE] = "salvo_matrix_assemble",
    [TIMER_ROUTE] = "salvo_route_blocks",
    [TIMER_READ] = "salvo_matrix_read",
    [TIMER_WRITE] = "salvo_matrix_write",
    [TIMER_COMBINE] = "salvo_matrix_combine",
    [TIMER_SCALE] = "salvo_matrix_scale",
    [TIMER_FILTER] = "salvo_matrix_filter",
    [TIMER_DIAGONAL] = "salvo_matrix_diagonal",
    [TIMER_REDUCE] = "salvo_matrix_reduce",
    [TIMER_VECTOR] = "salvo_matrix_vector",
    [TIMER_CONVERT] = "salvo_matrix_convert",
    [TIMER_DERIVE] = "salvo_distribution_derive",
    [TIMER_LANCZOS] = "salvo_lanczos",
    [TIMER_SQRT] = "salvo_sqrt",
    [TIMER_INVERSE] = "salvo_inverse",
    [TIMER_SIGN] = "salvo_sign",
    [TIMER_PURIFY] = "salvo_purify",
    [TIMER_FERMI] = "salvo_fermi_expansion",
    [TIMER_DENSITY] = "salvo_density_matrix",
    [TIMER_HOST_ALLOC] = "salvo_host_alloc",
    [TIMER_HOST_FREE] = "salvo_host_free",
    [TIMER_PINNED_ALLOC] = "salvo_pinned_alloc",
    [TIMER_PINNED_FREE] = "salvo_pinned_free",
    [TIMER_DEVICE_ALLOC] = "salvo_device_alloc",
    [TIMER_DEVICE_FREE] = "salvo_device_free",
    [TIMER_DEVICE_OPEN] = "salvo_device_open",
    [TIMER_DEVICE_LOAD] = "salvo_device_load",
    [TIMER_DEVICE_COMPILE] = "salvo_device_compile",
    [TIMER_DEVICE_CHECK] = "salvo_device_check",
    [TIMER_DEVICE_WAIT] = "salvo_device_wait",
    [TIMER_UPLOAD] = "salvo_device_upload",
    [TIMER_DOWNLOAD] = "salvo_device_download",
};

const char *timer_name(enum timer timer) {
  return names[timer];
}

double timer_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void start(struct timers *timers, enum timer timer, bool announce) {
  if (announce && timers->on_start) timers->on_start(names[timer], timers->user);
  if (timers->start_range) timers->start_range(names[timer]);
  timers->outermost += timers->depth == 0;
  timers->open[timers->depth++] =
      (struct open_region){.timer = timer, .announced = announce, .start = timer_now()};
}

void timer_start(struct timers *timers, enum timer timer) {
  start(timers, timer, true);
}

void timer_start_quietly(struct timers *timers, enum timer timer) {
  start(timers, timer, timers->depth > 0);
}

/* Counts one call of a region at that depth. */
static void record(struct timers *timers, enum timer timer, int depth, double seconds,
                   double self_seconds) {
  struct timer_totals *totals = &timers->totals[timer];
  totals->calls++;
  totals->depth_sum += depth;
  totals->total_seconds += seconds;
  totals->self_seconds += self_seconds;
  if (timer_is_open(timers, TIMER_MULTIPLY)) totals->self_in_multiplications += self_seconds;
}

double timer_stop(struct timers *timers) {
  const struct open_region *region = &timers->open[timers->depth - 1];
  const double seconds = timer_now() - region->start;
  record(timers, region->timer, timers->depth, seconds, seconds - region->nested_seconds);
  if (--timers->depth > 0) timers->open[timers->depth - 1].nested_seconds += seconds;
  if (timers->stop_range) timers->stop_range();
  if (region->announced && timers->on_stop) timers->on_stop(names[region->timer], timers->user);
  return seconds;
}

void timer_add_nested(struct timers *timers, enum timer timer, double seconds) {
  struct open_region *outer = &timers->open[timers->depth - 1];
  seconds = fmin(seconds, timer_now() - outer->start - outer->nested_seconds);
  outer->nested_seconds += seconds;
  record(timers, timer, timers->depth + 1, seconds, seconds);
}

bool timer_is_open(const struct timers *timers, enum timer timer) {
  for (int i = 0; i < timers->depth; i++)
    if (timers->open[i].timer == timer) return true;
  return false;
}
