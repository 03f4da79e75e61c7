#include "base/system.h"

#include "base/tuning.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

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

static struct caches caches;

/* The first core speaks for all, so that results do not depend on where a process starts. */
static int64_t read_cache_size(int index, int64_t assumed) {
  char text[64];
  snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
  FILE *file = fopen(text, "re");
  if (!file) return assumed;
  const int64_t kib = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
  fclose(file);
  return kib > 0 ? kib * KIB : assumed;
}

static void read_cache_sizes(void) {
  caches =
      (struct caches){read_cache_size(0, ASSUMED_L1_BYTES), read_cache_size(2, ASSUMED_L2_BYTES)};
}

struct caches cache_sizes(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_cache_sizes);
  return caches;
}
