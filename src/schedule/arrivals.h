/* Reads the manifests that a rank has got for one side. */
#ifndef SALVO_SCHEDULE_ARRIVALS_H
#define SALVO_SCHEDULE_ARRIVALS_H

#include "schedule/planning.h"

struct arrivals {
  const char *manifests;
  salvo_range *unread; /* by seat, in bytes */
  int64_t most_blocks; /* of any slice */
  struct delivery *next;
};

/* Call it right after the manifests' exchange. It checks them, and notes their k and columns. */
salvo_status arrivals_open(struct arrivals *arrivals, struct planning *planning, int side,
                           const char *manifests);

/* For each slice in turn. Sets what its step's traffic receives, and lists the panel's blocks, with
 * offsets that count elements. Returns the panel's elements. */
int64_t arrivals_list(struct arrivals *arrivals, const struct planning *planning, int side,
                      int64_t slice, struct ref_list *list);

#endif
