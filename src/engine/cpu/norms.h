/* The CPU engine's passes over the norms of a storage's blocks. engine.h describes the calls. */
#ifndef SALVO_ENGINE_CPU_NORMS_H
#define SALVO_ENGINE_CPU_NORMS_H

#include "engine/engine.h"

salvo_status host_reserve_drop(struct dropping *dropping, struct workspace workspace);
void host_drop(const struct dropping *dropping, double eps);

#endif
