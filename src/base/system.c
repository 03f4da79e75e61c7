#include "base/system.h"

#include "base/tuning.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static bool never_overcommits;

static void read_overcommit_policy(void) {
  FILE *file = fopen("/proc/sys/vm/overcommit_memory", "re");
  if (!file) return;
  never_overcommits = fgetc(file) == '2';
  fclose(file);
}

static bool has_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool memory_is_limited(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA)) return true;
  pthread_once(&once, read_overcommit_policy);
  return never_overcommits;
}

struct caches cache_sizes(void) {
  struct caches caches = {0, 0};
#ifdef _SC_LEVEL2_CACHE_SIZE
  caches = (struct caches){sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)};
#endif
  return (struct caches){caches.level1 > 0 ? caches.level1 : ASSUMED_L1_BYTES,
                         caches.level2 > 0 ? caches.level2 : ASSUMED_L2_BYTES};
}
