/* The symbolic phase. */
#ifndef SALVO_ENGINE_CPU_PATTERN_H
#define SALVO_ENGINE_CPU_PATTERN_H

#include "engine/common/result.h"
#include "engine/cpu/job.h"

/* Begins the job's result with the new C's pattern: the blocks that receive a product which passes
 * the filter, and the blocks of the old C that stay. Release the result also after a failure. */
salvo_status pattern_find(struct job *job, struct result *result, struct scope *scope);

/* Only the blocks that receive a product, whatever C has and stores. The pattern has no offsets.
 * Release it also after a failure. */
salvo_status pattern_of_products(const struct job *job, struct storage *pattern);

#endif
