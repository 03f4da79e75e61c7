/* A panel of B, indexed again by strips of columns that stay in cache while rows of A pass by. */
#ifndef SALVO_ENGINE_CPU_STRIPS_H
#define SALVO_ENGINE_CPU_STRIPS_H

#include "engine/cpu/job.h"

struct strip {
  int32_t first_col, end_col;
  int32_t first_row, end_row; /* the rows with blocks; so a banded B costs only its bandwidth */
  int64_t rows_before;        /* the sum of those spans over the earlier strips */
};

struct strips {
  int64_t count;
  struct strip *strips;
  /* Sweeps want runs of one width, so for them each size class of the columns has a bin. */
  int bins;
  uint8_t bin_of_class[SIZE_CLASSES];
  int32_t *strip_of_col;
  int64_t *segment_start;     /* a segment is a row's blocks in one strip and one bin */
  struct panel_block *blocks; /* each segment keeps the panel's order */
  struct column_extent *columns;
};

/* Takes the memory for B's largest panel. */
salvo_status strips_allocate(struct strips *strips, const struct job *job, struct scope *scope);

/* Cuts B's panel of that slice into strips, and sorts its index by them. For packed blocks, the
 * offsets become the blocks' numbers in the panel. */
void strips_index(struct strips *strips, const struct job *job, int64_t slice);

/* The unit of local work: a row of A's panel times a strip of B's. */
struct row_strip {
  int64_t slice, row;
  const struct strips *strips;
  const struct strip *strip;
  salvo_range blocks; /* the result's, in that row and strip */
  bool *has_value;    /* for each of those blocks */
  int64_t origin;     /* the offset in the result at which the kernels' C starts */
};

static inline bool strip_spans(const struct strip *strip, int32_t row) {
  return row >= strip->first_row && row < strip->end_row;
}

/* For a row of B that the strip spans: the start of each bin's segment, and then the end.
 */
static inline const int64_t *strip_segments(const struct row_strip *work, int32_t row) {
  return work->strips->segment_start +
         (work->strip->rows_before + row - work->strip->first_row) * work->strips->bins;
}

#endif
