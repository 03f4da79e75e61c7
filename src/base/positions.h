/* Where blocks lie: in an array, in a symmetric matrix, and against a product's limits. */
#ifndef SALVO_BASE_POSITIONS_H
#define SALVO_BASE_POSITIONS_H

#include "base/block_work.h"

/* Which array of its list has a block's values. A block at HOME_NOWHERE is all zeros. */
enum home { HOME_STORED, HOME_RECEIVED, HOME_NOWHERE };

struct block_ref {
  int32_t row, col; /* global */
  int32_t key;      /* what the list is sorted or routed by */
  int16_t log_norm; /* see engine/filter.h */
  uint8_t tag;      /* the list's owner gives it a meaning; in a listing it is a form */
  uint8_t home;
  int64_t offset; /* in bytes */
};

/* The ref to the same values, taken in that form. */
DEVICE struct block_ref ref_in_form(struct block_ref ref, int form) {
  const int32_t row = ref.row;
  if (form & FORM_TRANSPOSE) ref.row = ref.col, ref.col = row;
  ref.tag = (uint8_t)form;
  return ref;
}

/* Whether a matrix with a symmetry stores its block (i, j), in global numbers. matrix/symmetry.h
 * explains the checkerboard. */
DEVICE bool checkerboard_has(int tile_shift, int64_t i, int64_t j) {
  return (i > j) == (((i >> tile_shift) + (j >> tile_shift)) & 1);
}

/* The elements of a dimension that take part in a product. */
struct limit {
  int64_t begin, end;
};

/* How much of a block lies within a limit. Less compares as lower. */
enum overlap { OUTSIDE, CUT, INSIDE };

DEVICE enum overlap overlap_of(struct limit limit, int64_t first, int64_t size) {
  if (limit.begin == limit.end) return OUTSIDE;
  if (first >= limit.begin && first + size <= limit.end) return INSIDE;
  return first < limit.end && first + size > limit.begin ? CUT : OUTSIDE;
}

#endif
