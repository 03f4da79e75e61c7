/* A rank's device, with the policy that all back ends share.
 *
 * Copies, axpys, reductions and allocations all go to the main stream, so they need no ordering
 * among themselves, and a region may be released while work on it is still queued. Only stacks run
 * on other streams, between the fences of steps.h. */
#ifndef SALVO_DEVICE_DEVICE_H
#define SALVO_DEVICE_DEVICE_H

#include "base/panel_block.h"
#include "base/settings.h"
#include "device/claims.h"
#include "device/slots.h"

enum direction { TO_DEVICE, FROM_DEVICE, DIRECTIONS };

enum verdict { UNCHECKED, TRUSTED, DISTRUSTED };

struct device {
  struct acc *acc; /* NULL when the rank has none */
  struct acc_info info;
  int number;
  /* The ranks on this device: those in the communicator, and all. The second may change if the
   * node has ranks outside the communicator, which are known by their claims alone. */
  int sharers_inside, sharers;
  bool has_ranks_outside;
  struct device_claim claim;
  bool is_given_up;
  char why_cpu[MESSAGE_BYTES]; /* without a device, or once it is given up */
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
  bool nothing_is_busy; /* the current operation has let go of its matrices */

  acc_stream *main, *join;
  acc_event *panels_ready, *go, *finished[2]; /* see steps.c */
  enum verdict verdicts[SALVO_COMPLEX_DOUBLE + 1][FAMILIES];
  bool cache_has_failed;
  atomic_int_least64_t bytes[DIRECTIONS], value_bytes[DIRECTIONS];
  atomic_int_least64_t waits; /* of the host, for the device */
  double kernel_seconds;      /* in multiplications, by the device's own clock */
};

static inline bool device_is_usable(const struct device *device) {
  return device->acc && !device->is_given_up;
}

/* The status and the message for a stream or an event that was not created. */
salvo_status device_fail_to_create(const struct device *device);

/* Warns, once, and leaves further work to the CPU. */
void device_give_up(struct device *device, const char *reason);

/* Both wait for the main stream. device_wait() also reports the device's failure. */
void device_finish(struct device *device);
salvo_status device_wait(struct device *device);

#endif
