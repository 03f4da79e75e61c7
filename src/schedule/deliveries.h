#ifndef SALVO_SCHEDULE_DELIVERIES_H
#define SALVO_SCHEDULE_DELIVERIES_H

#include "schedule/requests.h"

/* For a side that travels. Picks the blocks that each rank of the ring needs, this one included,
 * and sets what the side's traffic sends. Returns the manifests that this rank got, which lie in
 * the exchange's order and in the planning's temporary memory. */
const char *deliveries_plan(struct planning *planning, int side, const struct requests *requests);

#endif
