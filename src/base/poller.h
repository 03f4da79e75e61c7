/* Lets the host follow a long call, and cancel it, through the option `on_poll`. */
#ifndef SALVO_BASE_POLLER_H
#define SALVO_BASE_POLLER_H

#include "base/status.h"

#include <stdatomic.h>
#include <stdbool.h>

struct poller {
  int (*on_poll)(double done, void *user);
  void *user;
  double interval, due; /* in seconds */
  /* Of the multiplication that is running. */
  bool is_listening, may_cancel;
  atomic_bool is_cancelled;
};

/* Calls the host if that is due, and fails if it cancels. It is local, and for the thread that
 * called salvo. */
salvo_status poller_ask(struct poller *poller);

/* These two enclose a multiplication's steps. The second fails if the host has cancelled it. */
void poller_begin_product(struct poller *poller, bool may_cancel);
salvo_status poller_end_product(struct poller *poller);

/* Between them, this calls the host if that is due. `done` is the share of the work that is over.
 */
void poller_report(struct poller *poller, double done);

/* For any thread. Once it is true, an engine may leave out the rest of the product. */
static inline bool poller_is_cancelled(struct poller *poller) {
  return atomic_load_explicit(&poller->is_cancelled, memory_order_relaxed);
}

#endif
