/* The pieces of a vector that a rank's blocks touch. */
#ifndef SALVO_MATRIX_FOOTPRINT_H
#define SALVO_MATRIX_FOOTPRINT_H

#include "matrix/distribution.h"
#include "storage/storage.h"

/* Some lines, which are block rows or block columns, and an array with a piece for each of them. */
struct line_set {
  int64_t count;
  int32_t *global; /* ascending */
  int64_t *first;  /* each piece's first element in the array, and then the total */
};

/* The caller fills in `global`, and then calls line_set_lay_out(). */
salvo_status line_set_create(struct scope *scope, int64_t count, struct line_set *set);

/* `sizes` goes by global number. NULL gives each line one element. */
void line_set_lay_out(struct line_set *set, const int32_t *sizes);

static inline int64_t line_set_elements(const struct line_set *set) {
  return set->first[set->count];
}

static inline int64_t line_set_size(const struct line_set *set, int64_t line) {
  return set->first[line + 1] - set->first[line];
}

/* The number within the set of a line that it has. */
static inline int64_t line_set_find(const struct line_set *set, int32_t global) {
  return place_among(set->global, set->count, global);
}

/* The last is for a square matrix. */
enum touched { TOUCHED_ROWS = 1 << ROWS, TOUCHED_COLS = 1 << COLS, TOUCHED_BOTH = 3 };

struct footprint {
  const salvo_distribution *distribution;
  const struct storage *storage; /* with its index on the host */
  enum touched touched;
  const int32_t *sizes; /* as for line_set_lay_out() */
  /* Optional. It receives the start of each local row's piece, if rows count.
   * After those comes the start of the piece at each block's column, if columns count. */
  int32_t *starts;
};

/* Local. The lines in which the storage has blocks. */
salvo_status footprint_find(struct footprint footprint, struct scope *scope, struct line_set *set);

#endif
