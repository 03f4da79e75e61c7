#include "memory/pool.h"

#include "base/tuning.h"

#include <stdlib.h>

/* More than any machine has; it keeps the sums below from overflowing. */
#define LARGEST_REQUEST ((int64_t)1 << 56)

struct slab {
  void *handle;
  int64_t bytes;
  struct region *first; /* all regions, by address */
  struct region *holes; /* the free ones, by address */
  struct slab *next;
};

const char *label_name(enum label label) {
  static const char *const names[LABEL_COUNT] = {
      [LABEL_HANDLES] = "handles",     [LABEL_VALUES] = "matrix values",
      [LABEL_INDEX] = "matrix index",  [LABEL_QUEUED] = "queued blocks",
      [LABEL_PANELS] = "panels",       [LABEL_STACKS] = "stacks",
      [LABEL_WORK] = "working arrays", [LABEL_VECTORS] = "vectors",
      [LABEL_FILES] = "file entries",  [LABEL_STAGING] = "staging",
      [LABEL_TILES] = "tiles"};
  return names[label];
}

void pool_init(struct pool *pool, struct backing backing, double resize_factor, int64_t limit,
               struct timers *timers) {
  *pool = (struct pool){.backing = backing,
                        .resize_factor = resize_factor,
                        .limit = limit > 0 ? limit : 2 * LARGEST_REQUEST,
                        .timers = timers};
  const int64_t largest = backing.largest_slab > 0 ? backing.largest_slab : LARGEST_REQUEST;
  pool->backing.largest_slab =
      min64(largest, LARGEST_REQUEST) / backing.alignment * backing.alignment;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&pool->lock, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

/* ---- Slabs ---- */

static void stop_system_timer(struct pool *pool) {
  const double seconds = timer_stop(pool->timers);
  pool->stats.system_seconds += seconds;
  if (timer_is_open(pool->timers, TIMER_MULTIPLY)) pool->seconds_in_multiplications += seconds;
}

static void note_reserved(struct pool *pool) {
  const int64_t reserved =
      pool->backing.held ? pool->backing.held(pool->backing.state) : pool->slab_bytes;
  if (pool->multiplication && reserved > pool->stats.reserved)
    pool->stats.last_growth = pool->multiplication;
  pool->stats.reserved = reserved;
  pool->stats.peak_reserved = max64(pool->stats.peak_reserved, reserved);
}

static void free_slab(struct pool *pool, struct slab *slab) {
  if (pool->backing.settle) pool->backing.settle(pool->backing.state);
  timer_start_quietly(pool->timers, pool->backing.free_timer);
  pool->backing.free(pool->backing.state, slab->handle, slab->bytes);
  stop_system_timer(pool);
  pool->stats.system_frees++;
  pool->slab_bytes -= slab->bytes;
  note_reserved(pool);
  for (struct region *region = slab->first, *next = NULL; region; region = next) {
    next = region->next;
    free(region);
  }
  free(slab);
}

static void free_empty_slabs(struct pool *pool) {
  for (struct slab **link = &pool->slabs; *link;) {
    struct slab *slab = *link;
    if (slab->first->is_hole && !slab->first->next) {
      *link = slab->next;
      free_slab(pool, slab);
    } else {
      link = &slab->next;
    }
  }
}

/* Returns the new slab's one hole, or NULL. */
static struct region *add_slab(struct pool *pool, int64_t bytes) {
  struct slab *slab = malloc(sizeof *slab);
  struct region *hole = malloc(sizeof *hole);
  void *handle = NULL;
  if (slab && hole) {
    timer_start_quietly(pool->timers, pool->backing.allocate_timer);
    handle = pool->backing.allocate(pool->backing.state, bytes);
    stop_system_timer(pool);
  } else {
    set_message("no memory for the pool's bookkeeping");
  }
  if (!handle) {
    free(slab);
    free(hole);
    return NULL;
  }
  *hole = (struct region){.handle = handle, .capacity = bytes, .slab = slab, .is_hole = true};
  *slab = (struct slab){.handle = handle, .bytes = bytes, .first = hole, .holes = hole};
  struct slab **end = &pool->slabs;
  while (*end) end = &(*end)->next;
  *end = slab;

  pool->stats.system_allocations++;
  pool->slab_bytes += bytes;
  note_reserved(pool);
  return hole;
}

static int64_t scaled(const struct pool *pool, int64_t bytes, double factor) {
  const double product = factor * (double)bytes;
  return round_up(product < (double)LARGEST_REQUEST ? (int64_t)product : LARGEST_REQUEST,
                  pool->backing.alignment);
}

/* Adds a slab of `generous` bytes if that is easily had, and otherwise of `needed`. */
static salvo_status grow(struct pool *pool, const char *purpose, int64_t needed, int64_t generous,
                         struct region **hole) {
  const int64_t allowed = pool->limit - pool->slab_bytes;
  if (needed > allowed)
    return FAIL(SALVO_ERROR_MEMORY,
                "%" PRId64 " bytes of %s memory for %s exceed %s: %" PRId64 " of its %" PRId64
                " bytes are taken",
                needed, pool->backing.name, purpose, pool->backing.limit_setting, pool->slab_bytes,
                pool->limit);

  /* Near the limit, slack would take the room that the next request needs. */
  generous = min64(generous, allowed / 2 / pool->backing.alignment * pool->backing.alignment);
  generous = min64(generous, pool->backing.largest_slab);
  *hole = generous > needed ? add_slab(pool, generous) : NULL;
  if (!*hole) *hole = add_slab(pool, needed);
  if (!*hole)
    return FAIL(SALVO_ERROR_MEMORY,
                "the system refused %" PRId64 " bytes of %s memory for %s, with %" PRId64
                " bytes already taken: %s",
                needed, pool->backing.name, purpose, pool->slab_bytes, salvo_error_message());
  return SALVO_SUCCESS;
}

/* As matrices fill in, all regions outgrow their places together. So a new slab has room for all of
 * them, as long as the pool stays within its bound on slack. */
static int64_t next_slab_bytes(const struct pool *pool, int64_t needed) {
  const double factor = pool->resize_factor;
  const int64_t everything = pool->stats.used + needed;
  const int64_t within_bound =
      scaled(pool, everything, 1 + POOL_SLACK * (factor - 1)) - pool->slab_bytes;
  return max64(
      max64(min64(scaled(pool, everything, factor), within_bound), scaled(pool, needed, factor)),
      pool->backing.smallest_slab);
}

/* ---- Holes ---- */

/* First fit, oldest slab first: a sequence of requests that is repeated lands where it did before,
 * on pages that have been touched. */
static struct region *find_hole(const struct pool *pool, int64_t bytes) {
  for (const struct slab *slab = pool->slabs; slab; slab = slab->next)
    for (struct region *hole = slab->holes; hole; hole = hole->next_hole)
      if (hole->capacity >= bytes) return hole;
  return NULL;
}

/* The link in the slab's list of holes at which this region stands, or would stand. */
static struct region **hole_link(const struct region *region) {
  struct region **link = &region->slab->holes;
  while (*link && (*link)->offset < region->offset) link = &(*link)->next_hole;
  return link;
}

static void coalesce_with_next_hole(struct region *hole) {
  struct region *next = hole->next;
  if (!next || !next->is_hole) return;
  hole->capacity += next->capacity;
  hole->next_hole = next->next_hole;
  hole->next = next->next;
  if (hole->next) hole->next->previous = hole;
  free(next);
}

static void make_hole(struct region *region) {
  struct region **link = hole_link(region);
  region->is_hole = true;
  region->next_hole = *link;
  *link = region;
  coalesce_with_next_hole(region);
  if (region->previous && region->previous->is_hole) coalesce_with_next_hole(region->previous);
}

/* Without memory for the bookkeeping, the region just keeps its tail. */
static void release_tail(struct region *region, int64_t capacity) {
  struct region *tail = capacity < region->capacity ? malloc(sizeof *tail) : NULL;
  if (!tail) return;
  *tail = *region;
  tail->offset += capacity;
  tail->capacity -= capacity;
  tail->previous = region;
  if (tail->next) tail->next->previous = tail;
  region->next = tail;
  region->capacity = capacity;
  make_hole(tail);
}

/* ---- Regions ---- */

static void account(struct pool *pool, struct region *region, int64_t used) {
  struct label_account *label = &pool->accounts[region->label];
  label->used += used - region->used;
  label->peak_used = max64(label->peak_used, label->used);
  pool->stats.used += used - region->used;
  pool->stats.peak_used = max64(pool->stats.peak_used, pool->stats.used);
  region->used = used;
}

static int64_t capacity_for(const struct pool *pool, int64_t bytes) {
  return round_up(max64(bytes, 1), pool->backing.alignment);
}

static salvo_status acquire(struct pool *pool, enum label label, int64_t bytes, bool room_to_grow,
                            struct region **region) {
  const int64_t needed = capacity_for(pool, bytes);
  const int64_t roomy = scaled(pool, needed, pool->resize_factor);
  const bool limit_is_near = roomy > (pool->limit - pool->stats.used) / 2;
  const int64_t wanted = room_to_grow && !limit_is_near
                             ? max64(min64(roomy, pool->backing.largest_slab), needed)
                             : needed;
  const bool reuses = !pool->backing.passes_through;
  struct region *hole = reuses ? find_hole(pool, wanted) : NULL;
  if (!hole) {
    free_empty_slabs(pool);
    const salvo_status status = grow(pool, label_name(label), needed,
                                     reuses ? next_slab_bytes(pool, needed) : wanted, &hole);
    if (status != SALVO_SUCCESS && reuses) hole = find_hole(pool, needed);
    if (!hole) return status;
  }
  *hole_link(hole) = hole->next_hole;
  hole->is_hole = false;
  hole->label = label;
  hole->used = 0;
  release_tail(hole, wanted);
  account(pool, hole, bytes);
  pool->stats.requests++;
  *region = hole;
  return SALVO_SUCCESS;
}

salvo_status pool_acquire(struct pool *pool, enum label label, int64_t bytes, bool room_to_grow,
                          struct region **region) {
  if (bytes < 0 || bytes > LARGEST_REQUEST)
    return FAIL(SALVO_ERROR_MEMORY, "no machine has %" PRId64 " bytes of %s memory for %s", bytes,
                pool->backing.name, label_name(label));
  if (bytes > pool->backing.largest_slab)
    return FAIL(SALVO_ERROR_MEMORY,
                "%" PRId64
                " bytes of %s memory for %s exceed the largest single allocation, of %" PRId64,
                bytes, pool->backing.name, label_name(label), pool->backing.largest_slab);
  pthread_mutex_lock(&pool->lock);
  const salvo_status status = acquire(pool, label, bytes, room_to_grow, region);
  pthread_mutex_unlock(&pool->lock);
  return status;
}

void pool_release(struct pool *pool, struct region *region) {
  if (!region) return;
  pthread_mutex_lock(&pool->lock);
  account(pool, region, 0);
  make_hole(region);
  if (pool->backing.passes_through) free_empty_slabs(pool);
  pthread_mutex_unlock(&pool->lock);
}

void pool_set_used(struct pool *pool, struct region *region, int64_t bytes) {
  pthread_mutex_lock(&pool->lock);
  account(pool, region, bytes);
  pthread_mutex_unlock(&pool->lock);
}

void pool_shrink(struct pool *pool, struct region *region, int64_t bytes) {
  pthread_mutex_lock(&pool->lock);
  account(pool, region, bytes);
  release_tail(region, capacity_for(pool, bytes));
  pthread_mutex_unlock(&pool->lock);
}

salvo_status pool_ensure_size(struct pool *pool, struct region **region, enum label label,
                              int64_t bytes) {
  if (*region && bytes <= (*region)->capacity) {
    pool_set_used(pool, *region, bytes);
    return SALVO_SUCCESS;
  }
  pool_release(pool, *region);
  *region = NULL;
  return bytes > 0 ? pool_acquire(pool, label, bytes, true, region) : SALVO_SUCCESS;
}

/* Whether the holes hold `bytes`, cut into pieces of the largest slab. */
static bool has_room(const struct pool *pool, int64_t bytes) {
  const int64_t largest = pool->backing.largest_slab, rest = bytes % largest;
  int64_t whole = 0, fitting = 0;
  for (const struct slab *slab = pool->slabs; slab; slab = slab->next)
    for (const struct region *hole = slab->holes; hole; hole = hole->next_hole) {
      whole += hole->capacity == largest;
      fitting += hole->capacity >= rest;
    }
  return whole >= bytes / largest && fitting >= ceil_div(bytes, largest);
}

salvo_status pool_reserve(struct pool *pool, int64_t bytes) {
  if (bytes < 0 || bytes > LARGEST_REQUEST)
    return FAIL(SALVO_ERROR_ARGUMENT, "%" PRId64 " bytes cannot be reserved", bytes);
  const int64_t needed = capacity_for(pool, bytes), largest = pool->backing.largest_slab;
  struct region *hole = NULL;
  salvo_status status = SALVO_SUCCESS;
  pthread_mutex_lock(&pool->lock);
  if (bytes > 0 && (pool->backing.passes_through || !has_room(pool, needed))) {
    free_empty_slabs(pool);
    for (int64_t left = needed; left > 0 && status == SALVO_SUCCESS; left -= largest)
      status = grow(pool, "a reservation", min64(left, largest), 0, &hole);
  }
  if (pool->backing.passes_through || status != SALVO_SUCCESS) free_empty_slabs(pool);
  pthread_mutex_unlock(&pool->lock);
  return status;
}

void pool_trim(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  free_empty_slabs(pool);
  note_reserved(pool);
  pthread_mutex_unlock(&pool->lock);
}

void pool_destroy(struct pool *pool) {
  for (struct slab *slab = pool->slabs, *next = NULL; slab; slab = next) {
    next = slab->next;
    free_slab(pool, slab);
  }
  pool->slabs = NULL;
  pthread_mutex_destroy(&pool->lock);
}
