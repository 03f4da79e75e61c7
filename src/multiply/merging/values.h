/* Copies values into merged panels, and out of merged rows of the result. */
#ifndef SALVO_MULTIPLY_MERGING_VALUES_H
#define SALVO_MULTIPLY_MERGING_VALUES_H

#include "multiply/merging/merging.h"
#include "multiply/strips.h"

/* Whether the next function takes the values from where the operand has them, so that the original
 * panel need not be packed. */
bool merged_panel_reads_sources(const struct merging *merging, int side, int64_t slice);

/* Fills a side's `values` from the original panel's. Fails unless all are moderate (see
 * base/squares.h). */
bool merged_panel_pack(const struct merging *merging, int side, int64_t slice, const void *values);

/* The merged result is never whole: a thread forms one row of a strip at a time. */
struct merged_row {
  const struct merging *merging;
  void *values;
  bool *has_value;
  int64_t *start; /* by merged column, in `values`; -1 for a block without a value */
};

salvo_status merged_row_init(struct merged_row *row, const struct merging *merging,
                             struct scope *scope);

/* Directs the work's products here. */
void merged_row_begin(const struct merged_row *row, struct row_strip *work);

/* Adds them to the caller's blocks, which `has_value` describes. */
void merged_row_split(const struct merged_row *row, const struct row_strip *work, bool *has_value);

#endif
