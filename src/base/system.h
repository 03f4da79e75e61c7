/* The system's limits on this process, and its caches. */
#ifndef SALVO_BASE_SYSTEM_H
#define SALVO_BASE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the system may refuse a mapping of ordinary size: under `ulimit -v` or `ulimit -d`, or
 * when it does not overcommit. A control group's limit refuses nothing, as it kills instead. */
bool memory_is_limited(void);

/* A core's own data caches, in bytes. The last level is left out: a virtual machine or a processor
 * of several dies reports far more of it than one core can use. */
struct caches {
  int64_t level1, level2;
};

struct caches cache_sizes(void);

#endif
