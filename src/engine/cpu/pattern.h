/* The symbolic phase. */
#ifndef SALVO_ENGINE_CPU_PATTERN_H
#define SALVO_ENGINE_CPU_PATTERN_H

#include "engine/cpu/job.h"

/* Builds the index of the new C, without offsets: the blocks that receive a product which passes
 * the filter, and the blocks of the old C that stay. The job needs no result yet. Release `pattern`
 * also after a failure. */
salvo_status pattern_build(const struct job *job, struct storage *pattern);

#endif
