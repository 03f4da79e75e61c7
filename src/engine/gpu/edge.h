/* Chooses the edge of a product's tiles. Large tiles use each load for more flops, and small ones
 * hold less padding. */
#ifndef SALVO_ENGINE_GPU_EDGE_H
#define SALVO_ENGINE_GPU_EDGE_H

#include "engine/engine.h"

/* The choice fixes the order of the sums, so it depends on the problem alone, and not on where that
 * lies.
 */
salvo_status choose_edge(const struct resources *resources, const struct problem *problem,
                         int64_t *edge);

static inline int64_t longest_edge(salvo_type type) {
  return type_is_complex(type) ? LONGEST_COMPLEX_EDGE : LONGEST_EDGE;
}

#endif
