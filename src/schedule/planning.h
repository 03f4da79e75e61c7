/* What the phases of planning share. Each phase is collective, and leaves this rank's failure in
 * the exchange. A rank that has failed does no more work, but still takes part in the exchanges. */
#ifndef SALVO_SCHEDULE_PLANNING_H
#define SALVO_SCHEDULE_PLANNING_H

#include "matrix/numbering.h"
#include "schedule/survey.h"

struct planning {
  const struct schedule_input *input;
  const struct choice *choice;
  const struct layout *layout;
  struct exchange *exchange;
  struct workload *load;
  struct scope *lasting;  /* for what the workload points to */
  struct scope temporary; /* ends with the planning */
  /* What the workload has of two dimensions: its k, and its columns by their place in the part. */
  struct numbering inner, columns;
};

static inline bool has_failed(const struct planning *planning) {
  return planning->exchange->status != SALVO_SUCCESS;
}

/* Whether a side's blocks travel from their holders. */
static inline bool travels(const struct planning *planning, int side) {
  return ring_of(planning->layout, side)->parts > 1;
}

/* What the rank in a seat of a side's ring gets from this one, and what it has sent. */
static inline struct exchange_partner *partner_at(const struct planning *planning, int side,
                                                  int seat) {
  return &planning->exchange->with[ring_peer(planning->layout, side, seat)];
}

/* The part of what has arrived that came from a rank, in records of `each` bytes. */
static inline salvo_range records_from(const struct exchange_partner *partner, int64_t each) {
  return (salvo_range){partner->received.begin / each, partner->received.end / each};
}

static inline void use_column(const struct planning *planning, int32_t col) {
  numbering_add(&planning->columns, place_in_part(&planning->layout->cut[COLS], col));
}

/* Two held blocks are multiplied if their weights add up to more than 0 (engine/filter.h). */
static inline int32_t weight_of(const struct planning *planning, int side,
                                const struct block_ref *ref) {
  const int32_t log_norm = full_log_norm(ref->log_norm);
  if (side == SIDE_B) return log_norm;
  return log_norm -
         planning->load->thresholds[place_in_part(&planning->layout->cut[ROWS], ref->row)];
}

#endif
