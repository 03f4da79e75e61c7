/* A panel of B, indexed again by strips of columns that stay in cache while rows of A pass by. */
#ifndef SALVO_MULTIPLY_STRIPS_H
#define SALVO_MULTIPLY_STRIPS_H

#include "multiply/workload.h"

struct strip {
  int32_t first_col, end_col;
  int32_t first_row, end_row; /* the span that has blocks, so that a band costs only its width */
  int64_t rows_before;        /* in the spans of earlier strips */
};

struct strips {
  int64_t count;
  struct strip *strips;
  /* Sweeps want runs of one width, so for them each size class of the columns has a lane. */
  int lanes;
  uint8_t lane_of_class[SIZE_CLASSES];
  int32_t *strip_of_col;
  int64_t *segment_start;     /* a segment is a row's blocks in one strip and one lane */
  struct panel_block *blocks; /* each segment keeps the panel's order */
  struct column_extent *columns;
};

/* Takes memory for the largest panel. */
salvo_status strips_allocate(struct strips *strips, const struct workload *load,
                             struct scope *scope);

void strips_index(struct strips *strips, const struct workload *load, int64_t slice);

/* The unit of local work: a row of A's panel times a strip of B's. */
struct row_strip {
  int64_t slice, row;
  const struct strips *strips;
  const struct strip *strip;
  salvo_range blocks; /* the result's, in that row and strip */
  bool *has_value;    /* for each of those */
  int64_t origin;     /* the result's element that the operands' `c` points at */
};

static inline bool strip_spans(const struct strip *strip, int32_t row) {
  return row >= strip->first_row && row < strip->end_row;
}

/* For a row that the strip spans, points at the start of each lane's segment, and then their end.
 */
static inline const int64_t *strip_segments(const struct row_strip *work, int32_t row) {
  return work->strips->segment_start +
         (work->strip->rows_before + row - work->strip->first_row) * work->strips->lanes;
}

#endif
