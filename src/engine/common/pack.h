/* Packs panels, on the host or on a device. */
#ifndef SALVO_ENGINE_COMMON_PACK_H
#define SALVO_ENGINE_COMMON_PACK_H

#include "engine/workload.h"

/* The blocks of a local panel, or else those of a delivery. */
struct packing_list {
  const struct panel *panel;
  const struct delivery *delivery;
};

/* Copies them from their sources to their offsets in `to`, as op(A) or as alpha op(B). What an
 * inner limit cuts off a block becomes zeros. */
void panel_pack(const struct problem *problem, int side, const struct ref_list *sources,
                struct packing_list list, struct device *place, struct acc_memory to);

#endif
