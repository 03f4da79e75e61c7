/* The GPU engine's passes over the norms of a storage's blocks. engine.h describes the calls. */
#ifndef SALVO_ENGINE_GPU_NORMS_H
#define SALVO_ENGINE_GPU_NORMS_H

#include "engine/engine.h"

salvo_status device_log_norms(const struct storage *storage, salvo_type type, struct device *device,
                              int16_t *log_norms);

salvo_status device_reserve_drop(struct dropping *dropping, struct scope *scope);
void device_drop(const struct dropping *dropping, double eps);

#endif
