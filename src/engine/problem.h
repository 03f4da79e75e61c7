/* One rank's view of C = alpha op(A) op(B) + beta C: the checked arguments, without ranks or grids.
 */
#ifndef SALVO_ENGINE_PROBLEM_H
#define SALVO_ENGINE_PROBLEM_H

#include "storage/storage.h"

/* A product has three dimensions: C's ROWS, C's COLS, and the summed index. */
enum { INNER = AXES, DIMENSIONS };

/* The dimension that an operand shares with C: ROWS for A, and COLS for B. */
static inline int outer_dimension(int side) {
  return side == SIDE_A ? ROWS : COLS;
}

/* The dimension that the ROWS or the COLS of op(A) or op(B) run along. */
static inline int operand_dimension(int side, int axis) {
  return axis == outer_dimension(side) ? axis : INNER;
}

/* A dimension of the whole product. Its blocks have their global numbers. */
struct extent {
  const int32_t *size;
  const int64_t *first; /* each block's first element, and then the total */
  int32_t largest;      /* of the sizes */
  salvo_range limit;    /* the elements that take part */
  bool is_limited;      /* the limit leaves some elements out */
};

struct operand {
  struct storage *storage; /* this rank's blocks; engines change only where their values lie */
  salvo_op op;             /* never conjugates a real type */
  bool has_symmetry;
};

struct problem {
  salvo_type type;
  salvo_scalar alpha, beta;
  double eps;
  bool retain_sparsity;
  struct extent extent[DIMENSIONS];
  struct operand operand[SIDES];
  struct storage *c;
  int c_mirror_form, c_tile_shift; /* see matrix/symmetry.h; the form is 0 for a general C */
  bool b_is_row_major;             /* in its panels, on all ranks alike */
};

/* The form that turns a block of op(A) or op(B) into its layout in a panel. */
static inline salvo_op panel_form(const struct problem *problem, int side) {
  return side == SIDE_B && problem->b_is_row_major ? SALVO_OP_TRANSPOSE : SALVO_OP_NONE;
}

static inline bool c_is_limited(const struct problem *problem) {
  return problem->extent[ROWS].is_limited || problem->extent[COLS].is_limited;
}

static inline bool c_is_an_operand(const struct problem *problem) {
  return problem->c == problem->operand[SIDE_A].storage ||
         problem->c == problem->operand[SIDE_B].storage;
}

static inline bool reads_old_c(const struct problem *problem) {
  return !scalar_equals(problem->beta, 0) || c_is_limited(problem);
}

/* How much of a block lies within the limit. Less compares as lower. */
enum overlap { OUTSIDE, CUT, INSIDE };

static inline enum overlap limit_overlap(const struct extent *extent, int64_t block) {
  if (!extent->is_limited) return INSIDE;
  const int64_t begin = extent->first[block], end = extent->first[block + 1];
  const salvo_range limit = extent->limit;
  if (limit.begin == limit.end) return OUTSIDE;
  if (begin >= limit.begin && end <= limit.end) return INSIDE;
  return begin < limit.end && end > limit.begin ? CUT : OUTSIDE;
}

/* The limit, counted from a block's first element. */
static inline salvo_range limit_in_block(const struct extent *extent, int64_t block) {
  const int64_t origin = extent->first[block];
  return (salvo_range){extent->limit.begin - origin, extent->limit.end - origin};
}

#endif
