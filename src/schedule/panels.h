/* Turns the blocks that a rank will multiply into its workload's dimensions and panels. */
#ifndef SALVO_SCHEDULE_PANELS_H
#define SALVO_SCHEDULE_PANELS_H

#include "schedule/arrivals.h"

/* Local. `inner` has the k of the arrivals, which only a side that travels has. It gets the rest.
 */
salvo_status panels_build(struct planning *planning, struct arrivals arrivals[SIDES],
                          struct numbering *inner);

#endif
