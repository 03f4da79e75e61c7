/* Whether to coarsen, and what that then takes. */
#ifndef SALVO_ENGINE_CPU_COARSE_PLAN_H
#define SALVO_ENGINE_CPU_COARSE_PLAN_H

#include "engine/cpu/coarse/coarsening.h"

/* Whether the problem and the kernels permit coarsening. The job needs no workload yet. */
bool coarsening_is_allowed(const struct job *job);

/* Decides whether to coarsen a job that takes `cost` cycles, and if so builds the coarse panels'
 * indices. The caller releases `products`, also after a failure. */
salvo_status coarsening_decide(struct coarsening *coarsening, const struct job *fine, double cost,
                               struct scope *scope);

/* Takes the memory for the steps. Unless the coarse result is held, the fine job must have its
 * result. */
salvo_status coarsening_reserve(struct coarsening *coarsening, struct scope *scope);

#endif
