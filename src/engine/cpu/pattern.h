/* The symbolic phase. */
#ifndef SALVO_ENGINE_CPU_PATTERN_H
#define SALVO_ENGINE_CPU_PATTERN_H

#include "engine/common/result.h"
#include "engine/cpu/job.h"

/* Gives the job its workload, and begins its result with the new C's pattern: the blocks that
 * receive a product which passes the filter, and the blocks of the old C that stay. Release the
 * result also after a failure. */
salvo_status pattern_find(struct job *job, const struct workload *load, struct result *result,
                          struct scope *scope);

#endif
