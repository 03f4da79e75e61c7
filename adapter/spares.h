/* The matrices of one call are kept for the next, whose operands mostly have the same blocks. Their
 * values are then overwritten in place: one copy, where putting and assembling takes two and a
 * sort. No value is carried over. */
#ifndef SALVO_ADAPTER_SPARES_H
#define SALVO_ADAPTER_SPARES_H

#include "twin.h"

/* Hands over a spare that could be the twin's, and has as many blocks, or NULL. Collective. */
salvo_matrix *spares_take(struct group *group, const struct twin *twin);

#endif
