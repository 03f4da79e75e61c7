#include "base/poller.h"

#include <time.h>

/* It is read after each row of a product, and costs a fraction of the precise clock. */
static double coarse_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool host_cancels(struct poller *poller, double done) {
  if (!poller->on_poll || coarse_seconds() < poller->due) return false;
  const bool cancels = poller->on_poll(done, poller->user) != 0;
  /* The answer may come where it cannot be followed, so the next chance to ask is not let go. */
  if (!cancels) poller->due = coarse_seconds() + poller->interval;
  return cancels;
}

static salvo_status fail_as_cancelled(void) {
  return FAIL(SALVO_ERROR_CANCELLED, "the poll callback has cancelled the call");
}

salvo_status poller_ask(struct poller *poller) {
  return host_cancels(poller, -1) ? fail_as_cancelled() : SALVO_SUCCESS;
}

void poller_begin_product(struct poller *poller, bool may_cancel) {
  poller->is_listening = true;
  poller->may_cancel = may_cancel;
}

salvo_status poller_end_product(struct poller *poller) {
  poller->is_listening = false;
  return atomic_exchange(&poller->is_cancelled, false) ? fail_as_cancelled() : SALVO_SUCCESS;
}

void poller_report(struct poller *poller, double done) {
  if (!poller->is_listening || !host_cancels(poller, done)) return;
  poller->is_listening = false;
  poller->is_cancelled = poller->may_cancel;
}
