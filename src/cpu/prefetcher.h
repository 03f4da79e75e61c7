/* Asks for a stretch of memory, which need not be valid. A prefetcher does so a few lines at a
 * time, so that the requests spread over the arithmetic. */
#ifndef SALVO_CPU_PREFETCHER_H
#define SALVO_CPU_PREFETCHER_H

#include "base/util.h"

struct prefetcher {
  uintptr_t next, end;
  int64_t share;
};

static inline struct prefetcher prefetcher_over(const char *base, int64_t distance, int64_t bytes,
                                                int64_t turns) {
  const uintptr_t start = (uintptr_t)base + (uintptr_t)distance;
  return (struct prefetcher){start, start + (uintptr_t)bytes,
                             (uint32_t)(bytes / CACHE_LINE) / (uint32_t)turns + 1};
}

/* L2 can have more misses outstanding than L1. */
static ALWAYS_INLINE void prefetch_into_l2(uintptr_t address) {
  __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

static ALWAYS_INLINE void prefetch_stretch(const void *base, int64_t distance, int64_t bytes) {
  for (int64_t byte = 0; byte < bytes; byte += CACHE_LINE)
    prefetch_into_l2((uintptr_t)base + (uintptr_t)(distance + byte));
}

static inline void prefetcher_advance(struct prefetcher *prefetcher) {
  for (int64_t i = 0; i < prefetcher->share && prefetcher->next < prefetcher->end; i++) {
    prefetch_into_l2(prefetcher->next);
    prefetcher->next += CACHE_LINE;
  }
}

#endif
