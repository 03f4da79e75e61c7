/* Shrinks an inventory's graph until every rank can hold it. */
#ifndef SALVO_LOCALITY_CLUSTERS_H
#define SALVO_LOCALITY_CLUSTERS_H

#include "locality/bisection.h"
#include "locality/inventory.h"

struct clusters {
  struct graph graph; /* a node is a cluster of neighbouring units, and its mass is their work */
  int32_t *node;      /* of each unit */
};

/* Collective, and equal on all ranks. The result lies in the inventory's scope. */
salvo_status find_clusters(const struct inventory *inventory, struct clusters *clusters);

#endif
