#include "device/scratch.h"

#include "device/launch.h"
#include "device/transfer.h"

#include <assert.h>

/* Aligning every array to a cache line would waste much of a small arena. */
static struct acc_memory cut_from_arena(struct scratch *scratch, int64_t bytes) {
  enum { WIDEST_LOAD = 16 };
  const int64_t begin =
      round_up(scratch->arena_used, bytes < 4 * KIB ? WIDEST_LOAD : ARENA_ALIGNMENT);
  if (bytes > scratch->arena_bytes - begin) {
    scratch->status = FAIL(SALVO_ERROR_MEMORY, "a piece of a product exceeds its %" PRId64 " bytes",
                           scratch->arena_bytes);
    return (struct acc_memory){0};
  }
  scratch->arena_used = begin + bytes;
  return acc_at(scratch->arena, begin);
}

struct acc_memory scratch_take(struct scratch *scratch, int64_t count, int64_t each) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(count, each, &bytes)) bytes = INT64_MAX;
  if (scratch->status != SALVO_SUCCESS) return (struct acc_memory){0};
  if (scratch->arena.handle) return cut_from_arena(scratch, bytes);
  assert(scratch->count < MOST_SCRATCH_ARRAYS);
  struct region **region = &scratch->regions[scratch->count];
  scratch->status = device_acquire(scratch->device, LABEL_WORK, bytes, region);
  if (scratch->status != SALVO_SUCCESS) return (struct acc_memory){0};
  scratch->count++;
  return region_memory(*region);
}

struct acc_memory scratch_filled(struct scratch *scratch, int64_t count, int64_t each,
                                 int32_t word) {
  const struct acc_memory array = scratch_take(scratch, count, each);
  if (array.handle) LAUNCH(scratch->device, fill, array, count * each / SIZEOF(int32_t), word);
  return array;
}

struct acc_memory scratch_upload(struct scratch *scratch, const void *from, int64_t count,
                                 int64_t each) {
  const struct acc_memory array = scratch_take(scratch, count, each);
  if (array.handle) device_upload(scratch->device, LABEL_INDEX, array, from, count * each);
  return array;
}

void scratch_drop(struct scratch *scratch, struct acc_memory array) {
  for (int i = 0; i < scratch->count; i++) {
    struct region *region = scratch->regions[i];
    if (region->handle != array.handle || region->offset != array.offset) continue;
    pool_release(&scratch->device->pool, region);
    scratch->regions[i] = scratch->regions[--scratch->count];
    return;
  }
}

void scratch_clear(struct scratch *scratch) {
  while (scratch->count > 0)
    pool_release(&scratch->device->pool, scratch->regions[--scratch->count]);
  scratch->arena_used = 0;
  scratch->status = SALVO_SUCCESS;
}
