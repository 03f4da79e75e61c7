/* Finds the grid's shape and the owners on which an inventoried matrix's products cost least. */
#ifndef SALVO_LOCALITY_SEARCH_H
#define SALVO_LOCALITY_SEARCH_H

#include "locality/forecast.h"

struct candidate {
  struct owners owners;
  struct forecast forecast;
};

/* Collective, and equal on all ranks. Replaces `best` by any better candidate that it finds, which
 * is by unit and lies in the inventory's scope. It gives up once the cost is below `good_enough`.
 */
salvo_status search_owners(const struct inventory *inventory, double good_enough,
                           struct candidate *best);

#endif
