/* The memory pool, for any kind of memory.
 *
 * It carves regions from slabs that grow geometrically, so requests that creep upwards cost a
 * logarithmic number of system calls. Its bookkeeping lies outside the slabs, which the host need
 * not be able to address. Threads may acquire and release at once. */
#ifndef SALVO_MEMORY_POOL_H
#define SALVO_MEMORY_POOL_H

#include "base/status.h"
#include "base/timers.h"

#include <pthread.h>

/* What memory is for. Accounts are kept per label. */
enum label {
  LABEL_HANDLES,
  LABEL_VALUES,
  LABEL_INDEX,
  LABEL_QUEUED,
  LABEL_PANELS,
  LABEL_STACKS,
  LABEL_TILES,
  LABEL_WORK,
  LABEL_FILES,
  LABEL_VECTORS,
  LABEL_STAGING,
  LABEL_COUNT
};

const char *label_name(enum label label);

/* Where a pool's slabs come from. */
struct backing {
  const char *name;
  const char *limit_setting; /* named when the limit refuses a request */
  int64_t smallest_slab, alignment;
  int64_t largest_slab; /* and so the largest request; 0 means any */
  enum timer allocate_timer, free_timer;
  /* Each region is a slab of its own, freed with it: the backing does the reusing, or nobody. */
  bool passes_through;
  /* Returns an opaque handle, or NULL with the reason as the message. */
  void *(*allocate)(void *state, int64_t bytes);
  void (*free)(void *state, void *handle, int64_t bytes);
  void (*settle)(void *state);  /* optional: waits until nothing uses a slab that is to be freed */
  int64_t (*held)(void *state); /* optional: what the backing's own pool holds */
  void *state;
};

/* Bytes offset .. offset + capacity - 1 of `handle`. Only the pool writes to this struct. */
struct region {
  void *handle;
  int64_t offset, capacity;
  int64_t used; /* bytes asked for */
  enum label label;
  struct slab *slab;
  struct region *previous, *next; /* neighbours in the slab, in use or not */
  struct region *next_hole;
  bool is_hole;
};

struct pool {
  struct backing backing;
  double resize_factor;
  int64_t limit;
  struct timers *timers;
  int64_t multiplication; /* to which growth is put down, or 0; set by the pool's owner */
  double seconds_in_multiplications; /* of stats.system_seconds */
  int64_t slab_bytes;                /* what the limit applies to */
  pthread_mutex_t lock;              /* recursive; it also guards the timers in concurrent calls */
  struct slab *slabs;                /* oldest first */
  salvo_memory_stats stats;
  struct label_account {
    int64_t used, peak_used;
  } accounts[LABEL_COUNT];
};

/* A limit of 0 means none. */
void pool_init(struct pool *pool, struct backing backing, double resize_factor, int64_t limit,
               struct timers *timers);

/* Frees every slab, with the regions that are still in use. */
void pool_destroy(struct pool *pool);

/* With `room_to_grow`, the capacity is the resize factor times `bytes`, unless memory is short. */
salvo_status pool_acquire(struct pool *pool, enum label label, int64_t bytes, bool room_to_grow,
                          struct region **region);

/* NULL is ignored. */
void pool_release(struct pool *pool, struct region *region);

/* Records that `bytes` of the region's capacity are now asked for. */
void pool_set_used(struct pool *pool, struct region *region, int64_t bytes);

/* Gives back all but the region's first `bytes`. */
void pool_shrink(struct pool *pool, struct region *region, int64_t bytes);

/* For a work buffer that persists, and starts as NULL. Does nothing when `bytes` fit. Otherwise
 * replaces it, contents and all, by one with room to grow; after a failure it is NULL. */
salvo_status pool_ensure_size(struct pool *pool, struct region **region, enum label label,
                              int64_t bytes);

/* Makes sure that a request of `bytes` will be served without the system. More than the largest
 * slab is taken in several. */
salvo_status pool_reserve(struct pool *pool, int64_t bytes);

/* Returns the empty slabs to the system. */
void pool_trim(struct pool *pool);

#endif
