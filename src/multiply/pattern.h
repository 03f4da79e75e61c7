#ifndef SALVO_MULTIPLY_PATTERN_H
#define SALVO_MULTIPLY_PATTERN_H

#include "multiply/plan.h"

/* Builds the index of plan->grown: the blocks that receive a product which passes the filter, and
 * those of the old C that stay. */
salvo_status pattern_build(struct plan *plan);

#endif
