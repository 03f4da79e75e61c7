/* A cache of salvo's matrices from the previous call, whose operands mostly had the same blocks.
 * Overwriting their values in place takes one copy, where putting and assembling takes two and a
 * sort. No value is carried over. */
#ifndef SALVO_ADAPTER_CACHE_H
#define SALVO_ADAPTER_CACHE_H

#include "operand.h"

/* Takes out a matrix with the operand's distribution, type, symmetry and number of blocks, or
 * returns NULL. Collective. */
salvo_matrix *cache_take(struct group *group, const struct operand *operand);

#endif
