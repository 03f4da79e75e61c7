/* What a schedule is planned from. */
#ifndef SALVO_SCHEDULE_INPUT_H
#define SALVO_SCHEDULE_INPUT_H

#include "comm/exchange.h"
#include "engine/workload.h"
#include "matrix/distribution.h"

struct schedule_input {
  const struct problem *problem;
  const salvo_distribution *operand[SIDES], *c;
  /* The refs of this rank's blocks of op(A) and op(B) that lie within the limits. Each tag is the
   * form that is still to be applied to the values. The schedule routes and sorts the lists, and
   * the caller releases them. */
  struct ref_list *refs[SIDES];
  struct comm *comm;
  struct timers *timers;
  int64_t panel_bytes; /* the size that panels should average at most; equal on all ranks */
  bool allows_singles; /* blocks travel in single precision only if all ranks allow it */
  /* The workload may leave out the columns in which this rank has no block of op(B) or of C. C's
   * index is then on the host. */
  bool may_skip_columns;
  bool flag; /* the caller's own, which so needs no reduction of its own */
};

#endif
