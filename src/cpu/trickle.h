/* Asks for a stretch of memory a few lines at a time, so that the requests spread over the
 * arithmetic. The stretch need not be valid. */
#ifndef SALVO_CPU_TRICKLE_H
#define SALVO_CPU_TRICKLE_H

#include "base/util.h"

struct trickle {
  uintptr_t next, end;
  int64_t share;
};

static inline struct trickle trickle_over(const char *base, int64_t distance, int64_t bytes,
                                          int64_t turns) {
  const uintptr_t start = (uintptr_t)base + (uintptr_t)distance;
  return (struct trickle){start, start + (uintptr_t)bytes,
                          (uint32_t)(bytes / CACHE_LINE) / (uint32_t)turns + 1};
}

static inline void trickle_on(struct trickle *trickle) {
  for (int64_t i = 0; i < trickle->share && trickle->next < trickle->end; i++) {
    __builtin_prefetch((const void *)trickle->next, 0, 2); // NOLINT(performance-no-int-to-ptr)
    trickle->next += CACHE_LINE;
  }
}

#endif
