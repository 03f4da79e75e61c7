/* The GPU engine's matrix times vector, as engine.h describes the calls. If the values did not fit
 * the device, the host takes the same sums in the same order, so that free memory changes no
 * result. */
#ifndef SALVO_ENGINE_GPU_MATVEC_H
#define SALVO_ENGINE_GPU_MATVEC_H

#include "engine/engine.h"

salvo_status device_reserve_matvec(struct matvec *matvec, struct workspace workspace);
void device_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y);

#endif
