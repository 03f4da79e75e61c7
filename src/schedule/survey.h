/* One reduction tells all ranks where the operands' blocks lie. From that they choose, all alike,
 * the layout that sends the fewest bytes, its steps, and whom each rank must talk to. */
#ifndef SALVO_SCHEDULE_SURVEY_H
#define SALVO_SCHEDULE_SURVEY_H

#include "schedule/layout.h"

struct choice {
  struct layout layout;
  bool reduces, any_flag, sends_singles;
  /* How far a side's blocks go: to their holders, in ranks; and from those, in seats. */
  int route_reach[SIDES], ring_reach[SIDES];
};

/* Collective, with one status on all ranks. The input's lists are not read after a failure. */
salvo_status survey_choose(const struct schedule_input *input, salvo_status status,
                           struct choice *choice);

#endif
