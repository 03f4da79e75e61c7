/* Chooses a job's route by a model of its cost. The model sees only the indices and the processor's
 * kind, so the choice is reproducible. */
#ifndef SALVO_ENGINE_CPU_ROUTES_H
#define SALVO_ENGINE_CPU_ROUTES_H

#include "engine/cpu/job.h"

/* Sets the job's route and mixing from its workload. Returns about how many cycles the products
 * take on that route. */
double route_choose(struct job *job);

/* Once the job has its result. Gives up packing if writing C's blocks outweighs the gain. */
void route_review(struct job *job);

/* Sets a route that takes no memory for values. */
void route_without_packing(struct job *job);

#endif
