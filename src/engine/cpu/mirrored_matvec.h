/* Matrix times vector for a matrix with a symmetry. It reads each stored block once, for itself and
 * for its mirror image, and so takes half the time that the memory would need for both. */
#ifndef SALVO_ENGINE_CPU_MIRRORED_MATVEC_H
#define SALVO_ENGINE_CPU_MIRRORED_MATVEC_H

#include "engine/engine.h"

salvo_status mirrored_matvec_reserve(struct matvec *matvec, struct scope *scope);

/* Adds to y. */
void mirrored_matvec(const struct matvec *matvec, const void *x, void *y);

#endif
