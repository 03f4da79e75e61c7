/* What a product leaves in C's old data, which a shallow copy of C shares. DBCSR mostly writes the
 * product there. If it filters or densifies, it scales them by beta and moves C elsewhere. */
#ifndef SALVO_ADAPTER_LEFTOVER_H
#define SALVO_ADAPTER_LEFTOVER_H

#include "operand.h"

struct leftover {
  salvo_scalar factor;
  salvo_range rows, cols; /* the elements that it applies to */
};

/* Scales DBCSR's matrix, whose blocks these are, where it lies. */
void leftover_scale(const struct leftover *leftover, const struct operand *operand,
                    const struct block_list *list);

#endif
