/* What the product of an inventory's matrix with itself would cost on a distribution. */
#ifndef SALVO_LOCALITY_FORECAST_H
#define SALVO_LOCALITY_FORECAST_H

#include "locality/inventory.h"

/* A grid's shape, with the owner of each unit or else of each line. */
struct owners {
  int size[AXES];
  int32_t *owner[AXES];
  bool is_by_unit;
};

struct forecast {
  double flop, bytes; /* of all ranks */
  double imbalance;   /* the busiest rank's flops over the mean */
  double cost;        /* the bytes, with charges for messages and for idle ranks */
};

/* Collective, and equal on all ranks. */
salvo_status forecast_product(const struct inventory *inventory, const struct owners *owners,
                              struct forecast *forecast);

#endif
