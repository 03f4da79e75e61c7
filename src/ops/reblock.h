#ifndef SALVO_OPS_REBLOCK_H
#define SALVO_OPS_REBLOCK_H

#include "ops/operation.h"

/* Collective. Gives `to`, which is empty, every block that one of `from` overlaps. The two have the
 * same dimensions, and `to` is complex if `from` is. */
salvo_status reblock(const salvo_matrix *from, salvo_matrix *to);

/* Collective. The same for a matrix that has content, without the blocks that are all zeros. */
salvo_status reblock_over(const salvo_matrix *from, salvo_matrix *to);

#endif
