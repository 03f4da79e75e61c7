/* Sends listed blocks to other ranks. */
#ifndef SALVO_MATRIX_ROUTE_H
#define SALVO_MATRIX_ROUTE_H

#include "base/timers.h"
#include "comm/agree.h"
#include "comm/exchange.h"
#include "storage/refs.h"

/* What gives a block's values their size. */
struct block_shapes {
  const int32_t *rows, *cols;
  salvo_type type;
};

/* Collective; `status` is how making the list went. Sends each block, with its values, to the rank
 * in its key. The list then holds this rank's blocks, ordered by the rank that they came from and
 * then as they were. The values that it received may lie on the host or on the list's `place`. A
 * list is routed once. */
salvo_status refs_route(struct comm *comm, struct timers *timers, salvo_status status,
                        struct ref_list *list, struct block_shapes shapes);

/* The ranks whose circular_distance() is at most `reach`, and a multiple of `stride`. */
struct vicinity {
  int reach, stride;
};

/* The same for ranks that agree on the exchange's status later. They all give one vicinity, in
 * which each block's new rank lies. */
void refs_route_within(struct exchange *exchange, struct vicinity vicinity, struct timers *timers,
                       struct ref_list *list, struct block_shapes shapes);

#endif
