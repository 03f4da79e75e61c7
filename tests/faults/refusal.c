#include "faults/refusal.h"

#include "support/harness.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_HEAP_BLOCKS = 4096 };

static struct refusal current = {.source = SOURCES};
static atomic_int_least64_t requests;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *alive[MOST_HEAP_BLOCKS];
static int alive_count;

void refusal_start(struct refusal refusal) {
  current = refusal;
  requests = 0;
}

int64_t refusal_stop(void) {
  current = (struct refusal){.source = SOURCES};
  return requests;
}

int heap_blocks_alive(void) {
  return alive_count;
}

static bool refuses(enum source source) {
  if (source != current.source) return false;
  const int64_t number = ++requests;
  return number == current.nth || (current.persists && number > current.nth);
}

static bool pool_refuses(const struct pool *pool, enum label label) {
  const enum timer timer = pool->backing.allocate_timer;
  if (timer != TIMER_DEVICE_ALLOC)
    return refuses(timer == TIMER_HOST_ALLOC ? HOST_POOL : PINNED_POOL);
  return refuses(DEVICE_POOL) || (current.device_is_full && label != LABEL_STAGING);
}

static void *remember(void *block) {
  if (!block || current.source == SOURCES) return block;
  pthread_mutex_lock(&lock);
  CHECK(alive_count < MOST_HEAP_BLOCKS);
  alive[alive_count++] = block;
  pthread_mutex_unlock(&lock);
  return block;
}

static void forget(const void *block) {
  pthread_mutex_lock(&lock);
  int index = alive_count - 1;
  while (index >= 0 && alive[index] != block) index--;
  if (index >= 0) alive[index] = alive[--alive_count];
  pthread_mutex_unlock(&lock);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(pool_acquire) __real_pool_acquire, __wrap_pool_acquire;
__typeof__(pool_ensure_size) __real_pool_ensure_size, __wrap_pool_ensure_size;
__typeof__(pool_reserve) __real_pool_reserve, __wrap_pool_reserve;

salvo_status __wrap_pool_acquire(struct pool *pool, enum label label, int64_t bytes,
                                 bool room_to_grow, struct region **region) {
  if (pool_refuses(pool, label)) return FAIL(SALVO_ERROR_MEMORY, REFUSAL_MESSAGE);
  return __real_pool_acquire(pool, label, bytes, room_to_grow, region);
}

/* It calls pool_acquire() within one file, where the linker cannot come between. */
salvo_status __wrap_pool_ensure_size(struct pool *pool, struct region **region, enum label label,
                                     int64_t bytes) {
  if (bytes <= (*region ? (*region)->capacity : 0) || !pool_refuses(pool, label))
    return __real_pool_ensure_size(pool, region, label, bytes);
  CHECK(__real_pool_ensure_size(pool, region, label, INT64_MAX) == SALVO_ERROR_MEMORY);
  return FAIL(SALVO_ERROR_MEMORY, REFUSAL_MESSAGE);
}

salvo_status __wrap_pool_reserve(struct pool *pool, int64_t bytes) {
  if (pool_refuses(pool, LABEL_WORK)) return FAIL(SALVO_ERROR_MEMORY, REFUSAL_MESSAGE);
  return __real_pool_reserve(pool, bytes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void *refusable_malloc(size_t bytes) {
  return refuses(MALLOC) ? NULL : remember(malloc(bytes));
}

void *refusable_calloc(size_t count, size_t each) {
  return refuses(CALLOC) ? NULL : remember(calloc(count, each));
}

void refusable_free(void *block) {
  forget(block);
  free(block);
}
