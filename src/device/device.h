/* A rank's device, with the policy that all back ends share.
 *
 * Copies, kernels and allocations all go to the main stream, so they need no ordering among
 * themselves, and a region may be released while work on it is still queued. Only the steps of a
 * multiplication run on another stream, between the fences of steps.h. */
#ifndef SALVO_DEVICE_DEVICE_H
#define SALVO_DEVICE_DEVICE_H

#include "base/panel_block.h"
#include "base/settings.h"
#include "device/claims.h"
#include "device/slots.h"

enum direction { TO_DEVICE, FROM_DEVICE, DIRECTIONS };

enum verdict { UNCHECKED, TRUSTED, DISTRUSTED };

/* The events around the latest kernels of a multiplication; see launch.h. */
enum { TIMED_KERNELS = 64 };

struct kernel_clock {
  acc_event *before[TIMED_KERNELS], *after[TIMED_KERNELS];
  int64_t launched, read;
};

/* What the host has worked out about a dimension and left on the device; see tables.h. */
enum { MOST_TABLES = 16 };

struct table {
  uint64_t key;
  struct region *region; /* NULL for a free entry */
  int64_t last_use;
  struct tiler tiler; /* of a tiling: the state after its last line */
};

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
  struct region *panels[SIDES][PANEL_BUFFERS], *tiles[SIDES];
  struct table tables[MOST_TABLES];
  int64_t table_uses;
  int64_t refused_bytes; /* of the last request that found no room */
  struct staging staging;
  /* Frees the device memory of one idle matrix; false when there is none. */
  bool (*evict)(void *state);
  void *evict_state;

  acc_stream *main, *steps;
  acc_event *panels_ready, *panels_read[2], *step_finished;
  bool nothing_is_busy; /* the current operation has let go of its matrices */
  bool is_multiplying, is_in_step;
  bool has_open_steps; /* the main stream does not yet wait for them */
  bool is_checking;    /* the self-check decides what a failure means */
  enum verdict verdicts[SALVO_COMPLEX_DOUBLE + 1][FAMILIES];
  bool has_index_program, cache_has_failed;
  atomic_int_least64_t bytes[DIRECTIONS], value_bytes[DIRECTIONS];
  atomic_int_least64_t waits; /* of the host, for the device */
  struct kernel_clock clock;
  double kernel_seconds; /* in multiplications, by the device's own clock */
};

static inline bool device_is_usable(const struct device *device) {
  return device->acc && !device->is_given_up;
}

/* The status and the message for a stream or an event that was not created. */
salvo_status device_fail_to_create(const struct device *device);

/* Warns, once, and leaves further work to the CPU. */
void device_give_up(struct device *device, const char *reason);

/* Waits for an event, and counts that. */
void device_await(struct device *device, acc_event *event);

/* Adds the times of the oldest kernels, up to this number among all, which have finished. */
void device_read_clock(struct device *device, int64_t end);

/* Both wait for the main stream. device_wait() also reports the device's failure. */
void device_finish(struct device *device);
salvo_status device_wait(struct device *device);

#endif
