/* The pattern of the coarse result. */
#ifndef SALVO_ENGINE_CPU_COARSE_RESULT_H
#define SALVO_ENGINE_CPU_COARSE_RESULT_H

#include "engine/cpu/coarse/coarsening.h"

/* A held result has the blocks that receive a product, as far as C stores them. Any other covers
 * the fine job's result. */
salvo_status coarse_result_index(struct coarsening *coarsening, struct scope *scope);

#endif
