/* Cuts a small graph into compact parts, on one rank. */
#ifndef SALVO_LOCALITY_BISECTION_H
#define SALVO_LOCALITY_BISECTION_H

#include "memory/host.h"

struct edge {
  int32_t node;
  float weight;
};

/* Each edge is listed at both ends. */
struct graph {
  int64_t nodes;
  int64_t *mass;  /* positive */
  int64_t *start; /* of each node's edges, and then their number */
  struct edge *edges;
};

/* Orders the nodes so that the runs with an equal share of the mass are compact, and gives the
 * share of the edges' weight that joins different runs. Each seed gives another attempt. */
salvo_status order_by_bisection(const struct graph *graph, int parts, int64_t seed,
                                struct pool *pool, int32_t *order, double *cut);

#endif
