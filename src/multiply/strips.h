/* A panel of B, indexed again by strips of columns that stay in cache while rows of A pass by. */
#ifndef SALVO_MULTIPLY_STRIPS_H
#define SALVO_MULTIPLY_STRIPS_H

#include "multiply/plan.h"

struct strip {
  int32_t first_col, end_col;
  int32_t first_row, end_row; /* the span that has blocks, so that a band costs only its width */
  int64_t first_segment;      /* a segment is a row's blocks in one strip */
};

struct strips {
  int64_t count;
  struct strip *strips;
  int32_t *strip_of_col;
  int64_t *segment_start;
  struct panel_block *blocks; /* each segment keeps the panel's order */
  struct column_extent *columns;
};

/* Takes memory for the largest panel. */
salvo_status strips_allocate(struct strips *strips, const struct plan *plan, struct scope *scope);

void strips_index(struct strips *strips, const struct plan *plan, int64_t slice);

/* The unit of local work: a row of A's panel times a strip of B's. */
struct row_strip {
  int64_t slice, row;
  const struct strips *strips;
  const struct strip *strip;
  salvo_range blocks; /* the result's, in that row and strip */
};

static inline bool strip_spans(const struct strip *strip, int32_t row) {
  return row >= strip->first_row && row < strip->end_row;
}

/* Points at the start and the end of the segment of a row that the strip spans. */
static inline const int64_t *strip_segment(const struct row_strip *work, int32_t row) {
  return work->strips->segment_start + work->strip->first_segment + row - work->strip->first_row;
}

#endif
