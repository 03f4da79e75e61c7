#ifndef SALVO_ENGINE_CPU_MEASURE_H
#define SALVO_ENGINE_CPU_MEASURE_H

#include "engine/engine.h"

/* The CPU engine's call, as engine.h describes it. */
salvo_status host_measure(enum measure measure, const struct sparse *x, const struct storage *y,
                          struct workspace workspace, struct reduction_result *result);

#endif
