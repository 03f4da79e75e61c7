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

#endif
