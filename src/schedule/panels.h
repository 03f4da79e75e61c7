/* Turns an operand's blocks into panels. */
#ifndef SALVO_SCHEDULE_PANELS_H
#define SALVO_SCHEDULE_PANELS_H

#include "schedule/layout.h"

/* Collective. Sends each block to the holder of its panel, which sorts its blocks into an index and
 * shares that with its ring. The set then has the whole index of each panel of this rank's ring. */
salvo_status panels_build(struct panel_set *set, int side, const struct layout *layout,
                          const struct schedule_input *input, struct scope *scope);

#endif
