/* Chooses the format of a product's tiles. Large tiles use each load for more flops, and small ones
 * hold less padding. Scattered blocks get a tile each, as tiles that meet would otherwise mostly
 * hold blocks that do not. */
#ifndef SALVO_ENGINE_GPU_FORMAT_H
#define SALVO_ENGINE_GPU_FORMAT_H

#include "engine/engine.h"

/* The choice fixes the order of the sums, so it depends on the problem alone, and not on where that
 * lies. */
salvo_status choose_format(const struct resources *resources, const struct problem *problem,
                           struct tile_format *format);

static inline int64_t longest_edge(salvo_type type) {
  return type_is_complex(type) ? LONGEST_COMPLEX_EDGE : LONGEST_EDGE;
}

#endif
