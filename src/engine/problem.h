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
  const uint8_t *size_class;
  /* This rank's blocks. Extents with the same sizes and the same such blocks have one
   * fingerprint. */
  int64_t local_count;
  const int32_t *global;
  uint64_t local_fingerprint;
  double typical; /* the size of the block that an element is in, on average */
};

/* A storage, with all that gives its blocks a meaning. */
struct sparse {
  struct storage *storage;
  salvo_type type;
  struct extent extent[AXES];
  int mirror_form, tile_shift; /* see matrix/symmetry.h; the form is 0 without a symmetry */
};

/* The number of a row's diagonal block in the host's index, or -1 if this rank has none. */
static inline int64_t sparse_diagonal_block(const struct sparse *sparse, int64_t row) {
  const int32_t wanted = sparse->extent[ROWS].global[row];
  for (salvo_range blocks = storage_row(sparse->storage, row); blocks.begin < blocks.end;) {
    const int64_t middle = (blocks.begin + blocks.end) / 2;
    const int32_t found = sparse->extent[COLS].global[sparse->storage->col[middle]];
    if (found == wanted) return middle;
    blocks = found < wanted ? (salvo_range){middle + 1, blocks.end}
                            : (salvo_range){blocks.begin, middle};
  }
  return -1;
}

struct operand {
  struct storage *storage; /* this rank's blocks; engines change only where their values lie */
  salvo_op op;             /* never conjugates a real type */
  int mirror_form;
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
  bool is_whole;                   /* this rank has all blocks */
  bool is_partial; /* C is one of several that will be summed, so none of its blocks is small */
  bool a_is_row_major, b_is_row_major; /* in their panels, on all ranks alike; never both */
};

/* The form that turns a block of op(A) or op(B) into its layout in a panel. */
static inline salvo_op panel_form(const struct problem *problem, int side) {
  const bool is_row_major = side == SIDE_A ? problem->a_is_row_major : problem->b_is_row_major;
  return is_row_major ? SALVO_OP_TRANSPOSE : SALVO_OP_NONE;
}

static inline struct sparse c_as_sparse(const struct problem *problem, struct storage *storage) {
  return (struct sparse){storage,
                         problem->type,
                         {problem->extent[ROWS], problem->extent[COLS]},
                         problem->c_mirror_form,
                         problem->c_tile_shift};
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

static inline bool drops_small_blocks(const struct problem *problem) {
  return problem->eps > 0 && !problem->retain_sparsity && !problem->is_partial;
}

/* Without a limit, also a block without elements lies inside. */
static inline struct limit extent_limit(const struct extent *extent) {
  return extent->is_limited ? (struct limit){extent->limit.begin, extent->limit.end}
                            : (struct limit){0, INT64_MAX};
}

static inline enum overlap limit_overlap(const struct extent *extent, int64_t block) {
  if (!extent->is_limited) return INSIDE;
  return overlap_of(extent_limit(extent), extent->first[block], extent->size[block]);
}

/* The limit, counted from a block's first element. */
static inline salvo_range limit_in_block(const struct extent *extent, int64_t block) {
  const int64_t origin = extent->first[block];
  return (salvo_range){extent->limit.begin - origin, extent->limit.end - origin};
}

#endif
