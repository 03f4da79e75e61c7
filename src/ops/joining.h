/* Finds larger blocks for a square matrix, such as molecules for one that is in atoms. */
#ifndef SALVO_OPS_JOINING_H
#define SALVO_OPS_JOINING_H

#include "ops/operation.h"

/* Collective. Gives a distribution in which neighbouring block rows are one if they have much the
 * same blocks, and the columns likewise; or NULL if that would gain little. Blocks count for more,
 * the further they lie above `eps` times the largest. The sizes do not depend on the ranks. */
salvo_status find_joined_distribution(const salvo_matrix *matrix, double eps,
                                      salvo_distribution **joined);

#endif
