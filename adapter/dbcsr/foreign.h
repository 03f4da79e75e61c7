/* A DBCSR matrix as C sees it. The Fortran files implement this through DBCSR's modules. */
#ifndef SALVO_ADAPTER_FOREIGN_H
#define SALVO_ADAPTER_FOREIGN_H

#include "../core/layout.h"

struct dbcsr;

void salvo_dbcsr_get_layout(const struct dbcsr *matrix, struct layout *layout);

/* Lists the rank's blocks by row and then column, in room that the caller provides. Returns their
 * number, or -1 if one is stored row by row. */
int salvo_dbcsr_list_blocks(const struct dbcsr *matrix, size_t element_bytes,
                            salvo_listed_block *blocks);

/* False if it is certain that no shallow copy holds this rank's values too. */
bool salvo_dbcsr_may_share_data(const struct dbcsr *matrix);

/* Replaces the rank's blocks by ones at these positions, in new memory. With a symmetry, a position
 * below the diagonal stands for its mirror image. Collective. */
void salvo_dbcsr_set_pattern(struct dbcsr *matrix, int count, const salvo_listed_block *blocks);

/* Makes it an empty matrix like the model, but without a symmetry. It need not exist yet. */
void salvo_dbcsr_make_general(struct dbcsr *matrix, const struct dbcsr *model);

#endif
