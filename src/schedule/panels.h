/* Turns the blocks that a rank will multiply into its workload's dimensions and panels. */
#ifndef SALVO_SCHEDULE_PANELS_H
#define SALVO_SCHEDULE_PANELS_H

#include "schedule/arrivals.h"

/* Local. Only a side that travels has arrivals. */
salvo_status panels_build(struct planning *planning, struct arrivals arrivals[SIDES]);

#endif
