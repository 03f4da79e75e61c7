/* The arguments of a multiplication, checked and in the form that its phases use. */
#ifndef SALVO_MULTIPLY_REQUEST_H
#define SALVO_MULTIPLY_REQUEST_H

#include "matrix/symmetry.h"

/* An operand's outer axis is the one that it shares with C: ROWS for A, COLS for B. Its panels
 * circulate along the grid's other axis. */
static inline int outer_axis(int side) {
  return side == SIDE_A ? ROWS : COLS;
}

static inline int ring_axis(int side) {
  return side == SIDE_A ? COLS : ROWS;
}

struct request {
  salvo_context *context;
  salvo_type type;
  const salvo_matrix *operand[SIDES];
  salvo_op op[SIDES]; /* real types never conjugate */
  salvo_matrix *c;
  salvo_scalar alpha, beta;
  double eps;
  bool retain_sparsity;
  salvo_range window[AXES], inner_limit;

  const salvo_grid *grid;    /* C's, on which the work is done */
  const struct axis *outer;  /* C's two */
  const struct axis *inner;  /* for the sizes of the summed index */
  bool b_is_row_major;       /* in its panels, as devices want it */
  struct device *device;     /* that multiplies on this rank, or NULL; set by placement_begin() */
  int16_t *log_norms[SIDES]; /* of the stored blocks, with a filter; see filter.h */
};

/* What turns a block of op(B) into its form in a panel. */
static inline salvo_op b_layout(const struct request *request) {
  return request->b_is_row_major ? SALVO_OP_TRANSPOSE : SALVO_OP_NONE;
}

/* Collective. The caller fills in the arguments from `operand` to `beta`. */
salvo_status request_complete(struct request *request, const salvo_multiply_options *options);

/* The rows or columns of op(A) or op(B). */
static inline const struct axis *operand_axis(const struct request *request, int side, int which) {
  const bool transposed = request->op[side] & SALVO_OP_TRANSPOSE;
  return &request->operand[side]->distribution->axis[transposed ? 1 - which : which];
}

static inline bool limit_is_whole(const struct axis *axis, salvo_range limit) {
  return limit.begin == 0 && limit.end == axis_elements(axis);
}

/* The limit, counted from a block's first element. */
static inline salvo_range limit_in_block(const struct axis *axis, int64_t block,
                                         salvo_range limit) {
  return (salvo_range){limit.begin - axis->first[block], limit.end - axis->first[block]};
}

enum overlap { OUTSIDE, CUT, INSIDE };

static inline enum overlap limit_overlap(const struct axis *axis, int64_t block,
                                         salvo_range limit) {
  const int64_t begin = axis->first[block], end = axis->first[block + 1];
  if (limit.begin == limit.end) return axis_elements(axis) == 0 ? INSIDE : OUTSIDE;
  if (begin >= limit.begin && end <= limit.end) return INSIDE;
  return begin < limit.end && end > limit.begin ? CUT : OUTSIDE;
}

/* How much of a local block of C lies within the limits. */
static inline enum overlap window_overlap(const struct request *request, int64_t row, int64_t col) {
  const struct axis *outer = request->outer;
  const enum overlap down =
      limit_overlap(&outer[ROWS], outer[ROWS].global[row], request->window[ROWS]);
  const enum overlap across =
      limit_overlap(&outer[COLS], outer[COLS].global[col], request->window[COLS]);
  return down < across ? down : across;
}

static inline bool window_is_whole(const struct request *request) {
  return limit_is_whole(&request->outer[ROWS], request->window[ROWS]) &&
         limit_is_whole(&request->outer[COLS], request->window[COLS]);
}

/* Whether C's symmetry treats these two local columns of a local row, and all between, alike. */
static inline bool columns_are_stored_alike(const struct request *request, int64_t row,
                                            int64_t first, int64_t last) {
  const int32_t *cols = request->outer[COLS].global;
  const int32_t i = request->outer[ROWS].global[row];
  const int shift = request->c->distribution->tile_shift;
  return request->c->symmetry == SALVO_GENERAL ||
         ((int64_t)cols[first] >> shift == (int64_t)cols[last] >> shift &&
          (i <= cols[first]) == (i <= cols[last]));
}

static inline bool c_is_an_operand(const struct request *request) {
  return request->c == request->operand[SIDE_A] || request->c == request->operand[SIDE_B];
}

#endif
