/* Turns the end of a delivery into floats for its journey, and back, where it lies on the host. */
#ifndef SALVO_ENGINE_COMMON_SINGLES_H
#define SALVO_ENGINE_COMMON_SINGLES_H

#include "engine/workload.h"

/* `buffer` is what the delivery's offset counts from. */
void delivery_narrow(const struct delivery *delivery, salvo_type type, void *buffer);
void delivery_widen(const struct delivery *delivery, salvo_type type, void *buffer);

#endif
