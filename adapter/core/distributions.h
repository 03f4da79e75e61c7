/* A cache of salvo's distributions, as a program has only a few layouts at a time. It compares
 * layouts by their content, which all ranks know, so they all find the same. */
#ifndef SALVO_ADAPTER_DISTRIBUTIONS_H
#define SALVO_ADAPTER_DISTRIBUTIONS_H

#include "layout.h"

enum { CACHED_DISTRIBUTIONS = 12 };

/* The most recently used comes first. All zeros is an empty cache. */
struct distribution_cache {
  struct cached_distribution {
    salvo_distribution *distribution;
    int *ranks; /* row by row */
  } entries[CACHED_DISTRIBUTIONS];
};

/* The cache's own handle, or NULL. */
salvo_distribution *distributions_find(struct distribution_cache *cache,
                                       const struct layout *layout);

/* Collective. Puts the layout's distribution first. `ranks` has room for the grid's, and becomes
 * the cache's to free. */
salvo_status distributions_add(struct distribution_cache *cache, salvo_context *context,
                               const struct layout *layout, int *ranks);

void distributions_clear(struct distribution_cache *cache);

#endif
