/* A rank orders only those blocks of another's panel that take part in one of its products.
 *
 * An order is a threshold for each inner block. A block of B is wanted when its level is above it,
 * and a block of A when its level less its row's floor is. Holder and taker apply the same order to
 * the same index, so they agree on where each value lies. */
#ifndef SALVO_MULTIPLY_ORDERS_H
#define SALVO_MULTIPLY_ORDERS_H

#include "multiply/workload.h"

/* Those that this rank has received, for one side. */
struct orders {
  const struct workload *load;
  int side;
  int64_t *first;      /* by slice: its place in an order that covers all its holder's slices */
  int64_t *length;     /* of such an order, by the holder's place in the ring */
  int32_t **placed;    /* this rank's own orders, by holder; NULL in a ring of one */
  int32_t *thresholds; /* the others', taker after taker */
  int64_t *elements; /* that are to be sent: by held slice and taker, as delivery() numbers them */
  struct panel picked; /* room for orders_pick() */
};

/* Collective; `status` is how this rank has fared so far. Leaves only the ordered blocks in the
 * indices of the panels that will arrive. */
salvo_status orders_exchange(struct orders orders[SIDES], struct operand operands[SIDES],
                             const struct workload *load, struct scope *scope, salvo_status status);

/* These two are for a panel that this rank holds, and a taker other than itself. */
int64_t orders_elements(const struct orders *orders, int64_t slice, int taker);

/* The panel as the taker expects it. It lasts until the next call. */
struct panel orders_pick(const struct orders *orders, int64_t slice, int taker);

#endif
