/* Working arrays on the device, which are freed together. */
#ifndef SALVO_DEVICE_SCRATCH_H
#define SALVO_DEVICE_SCRATCH_H

#include "device/memory.h"

enum { MOST_SCRATCH_ARRAYS = 48, ARENA_ALIGNMENT = 128 };

/* As in a host's scope, the first failure sticks in `status` and fails all later requests. All
 * zeros apart from the device is an empty one. */
struct scratch {
  struct device *device;
  salvo_status status;
  /* If it is given an arena, the arrays are cut from that, and the pool is never asked. */
  struct acc_memory arena;
  int64_t arena_bytes, arena_used;
  struct region *regions[MOST_SCRATCH_ARRAYS];
  int count;
};

struct acc_memory scratch_take(struct scratch *scratch, int64_t count, int64_t each);
#define SCRATCH_NEW(scratch, type, count) scratch_take(scratch, count, SIZEOF(type))

/* An array whose 32-bit words all have this value. */
struct acc_memory scratch_filled(struct scratch *scratch, int64_t count, int64_t each,
                                 int32_t word);
#define SCRATCH_ZEROED(scratch, type, count) scratch_filled(scratch, count, SIZEOF(type), 0)

/* An array with a copy of the host's. */
struct acc_memory scratch_upload(struct scratch *scratch, const void *from, int64_t count,
                                 int64_t each);

/* Frees one array early, unless it lies in an arena. */
void scratch_drop(struct scratch *scratch, struct acc_memory array);

/* Frees all arrays, and forgets a failure. */
void scratch_clear(struct scratch *scratch);

#endif
