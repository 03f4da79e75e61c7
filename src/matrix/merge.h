/* Refs to this rank's positions in a matrix, ready to be walked beside its stored blocks. */
#ifndef SALVO_MATRIX_MERGE_H
#define SALVO_MATRIX_MERGE_H

#include "matrix/matrix.h"

struct merge {
  struct ref_list list; /* once sorted: by local row, then by local column, which is the key */
  int64_t *row_start;
};

/* Refs to one position keep their order. */
salvo_status merge_sort(struct merge *merge, const salvo_distribution *distribution);
void merge_release(struct merge *merge);

/* A row's first ref, which is the end of the row before. */
static inline const struct block_ref *merge_row(const struct merge *merge, int64_t row) {
  return merge->list.refs + merge->row_start[row];
}

enum pattern { PATTERN_UNION, PATTERN_INTERSECTION, PATTERN_OF_REFS };

/* Builds a storage's index and offsets from the refs and the matrix's blocks. With `may_stay`, it
 * leaves `grown` without offsets when that would be the matrix's own pattern. Release it either
 * way. */
salvo_status merge_pattern(const struct merge *merge, const salvo_matrix *matrix,
                           enum pattern pattern, bool may_stay, struct storage *grown);

#endif
