/* A rank's device, with the policy that all back ends share.
 *
 * Copies, axpys, reductions and allocations all go to the main stream, so they need no ordering
 * among themselves, and a region may be released while work on it is still queued. Only stacks run
 * on other streams, between the fences of steps.h. */
#ifndef SALVO_DEVICE_DEVICE_H
#define SALVO_DEVICE_DEVICE_H

#include "base/settings.h"
#include "comm/comm.h"
#include "device/staging.h"

enum direction { TO_DEVICE, FROM_DEVICE, DIRECTIONS };

/* Each operand has a panel being multiplied, one arriving and one leaving. */
enum { PANEL_EVEN_STEP, PANEL_ODD_STEP, PANEL_OUTGOING, PANEL_BUFFERS };

enum verdict { UNCHECKED, TRUSTED, DISTRUSTED };

struct device {
  struct acc *acc; /* NULL when the rank has none */
  struct acc_info info;
  int number, sharers;
  bool is_given_up;
  char why_cpu[MESSAGE_BYTES]; /* without a device, or once it is given up */
  bool any_rank_has_one;
  /* MPI is handed device memory, so the device is current throughout an operation. */
  bool feeds_mpi;
  bool is_entered;
  void *callers_device;

  const struct settings *settings;
  struct timers *timers;
  struct pool *host;

  salvo_allocator allocator;
  struct pool pool, pinned;
  struct region *panels[SIDES][PANEL_BUFFERS], *compaction;
  struct staging staging;
  /* Frees the device memory of one idle matrix; false when there is none. */
  bool (*evict)(void *state);
  void *evict_state;

  acc_stream *main, *join;
  acc_event *supplied, *go, *finished[2]; /* see steps.c */
  enum verdict verdicts[SALVO_COMPLEX_DOUBLE + 1][FAMILIES];
  bool cache_has_failed;
  atomic_int_least64_t bytes[DIRECTIONS], value_bytes[DIRECTIONS];
};

/* Collective. Picks and opens this rank's device, if the settings and the machine give it one, and
 * sizes the panels in `settings` for it. Close it also after a failure. */
salvo_status device_open(struct device *device, struct settings *settings, struct comm *comm,
                         struct timers *timers, struct pool *host);
void device_close(struct device *device);

static inline bool device_is_usable(const struct device *device) {
  return device->acc && !device->is_given_up;
}

/* The status and the message for a stream or an event that was not created. */
salvo_status device_fail_to_create(const struct device *device);

/* Warns, once, and leaves further work to the CPU. */
void device_give_up(struct device *device, const char *reason);

/* These bracket an operation, also one that fails. The first takes the staging memory and runs the
 * self-check, after which the device may be unusable; it fails only for lack of memory. Either may
 * be repeated. */
salvo_status device_begin(struct device *device, salvo_type type, int threads);
void device_end(struct device *device);

/* Both wait for the main stream. The second also reports the device's failure. */
void device_finish(struct device *device);
salvo_status device_wait(struct device *device);

#endif
