/* A workload may have only some of a rank's columns, so that an engine's tables and loops do not
 * grow with the whole matrix. C's index then counts those columns, for as long as the engine works
 * on it. It is on the host. */
#ifndef SALVO_MULTIPLY_COLUMNS_H
#define SALVO_MULTIPLY_COLUMNS_H

#include "engine/workload.h"
#include "matrix/axis.h"

/* Gives the problem the workload's rows or columns. */
void extent_from_workload(struct problem *problem, const struct workload *load, int axis);

/* `columns` are C's. Both do nothing if the workload has them all. */
void columns_narrow(struct problem *problem, const struct workload *load,
                    const struct axis *columns);
void columns_restore(const struct problem *problem, const struct axis *columns);

#endif
