/* The GPU engine's matrix times vector, as engine.h describes the calls. It also runs on the device
 * when the values lie on the host, so that where they lie changes no result. */
#ifndef SALVO_ENGINE_GPU_MATVEC_H
#define SALVO_ENGINE_GPU_MATVEC_H

#include "engine/engine.h"

salvo_status device_reserve_matvec(struct matvec *matvec, struct scope *scope);
salvo_status device_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y);

#endif
