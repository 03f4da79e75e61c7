#ifndef SALVO_SCHEDULE_THRESHOLDS_H
#define SALVO_SCHEDULE_THRESHOLDS_H

#include "schedule/planning.h"

/* Sets the filter's threshold for each of the workload's rows. It depends on the blocks in the
 * whole row of op(A), so all ranks that hold some tell all that multiply some. */
void thresholds_find(struct planning *planning);

#endif
