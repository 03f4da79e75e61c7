/* Matrix times vector, on the kernels of the multiplication: each block row of A is one block of a
 * stack. */
#ifndef SALVO_ENGINE_CPU_MATVEC_H
#define SALVO_ENGINE_CPU_MATVEC_H

#include "engine/engine.h"

/* The CPU engine's calls, as engine.h describes them. */
salvo_status host_reserve_matvec(struct matvec *matvec, struct workspace workspace);
void host_matvec(const struct matvec *matvec, struct acc_memory x, struct acc_memory y);

#endif
