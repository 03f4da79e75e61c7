/* A square matrix's pattern and norms, arranged to count the products of the matrix with itself.
 *
 * Line k is block column k together with block row k, whose blocks meet each other and no others.
 * One rank has all of a line, so it can count that line's products and traffic alone. A unit is a
 * run of lines that stay together, such as a molecule's. The ranks take the units in turn. */
#ifndef SALVO_LOCALITY_INVENTORY_H
#define SALVO_LOCALITY_INVENTORY_H

#include "base/log_norm.h"
#include "matrix/matrix.h"
#include "storage/refs.h"

struct inventory {
  const salvo_matrix *matrix;
  const struct axis *lines;
  struct comm *comm;
  struct scope *scope;
  int64_t units;
  int32_t *unit; /* of each line */
  /* This rank's blocks, by line and then by falling norm. A ref's `row` is its line, its `col` its
   * other index, and its `offset` the summed sizes of the blocks that it is multiplied with. */
  struct ref_list blocks;
  int64_t *start;                /* of each of this rank's units in `blocks` */
  int32_t faintest;              /* the log-norm below which a block says nothing about distances */
  int64_t *work[AXES];           /* of each unit, as rows and as columns of the product; never 0 */
  int64_t all_blocks, all_bytes; /* of the matrix, in both triangles */
};

/* Collective. The caller has set the fields up to `scope`, and the values are on the host. The
 * units are the blocks of `joined`, or else single lines. If `is_relative`, eps is for the matrix
 * scaled to a largest block of 1. Release `blocks` also after a failure. */
salvo_status inventory_take(struct inventory *inventory, const struct axis *joined, double eps,
                            bool is_relative);

/* How many of so many things this rank has, when the ranks take them in turn. */
static inline int64_t share_in_turn(const struct comm *comm, int64_t count) {
  return ceil_div(count - comm->rank, comm->size);
}

/* Whether the block gives the product a row (from its line's column) or a column (from its line's
 * row). With a symmetry, one ref stands for both. */
static inline bool inventory_spans(const struct inventory *inventory, const struct block_ref *ref,
                                   int axis) {
  return inventory->matrix->symmetry != SALVO_GENERAL ||
         (ref->tag == FORM_TRANSPOSE) == (axis == ROWS);
}

/* The end of the line that begins at this block. */
static inline const struct block_ref *inventory_line_end(const struct inventory *inventory,
                                                         const struct block_ref *first) {
  const struct block_ref *ref = first, *end = inventory->blocks.refs + inventory->blocks.count;
  while (ref < end && ref->row == first->row) ref++;
  return ref;
}

/* How much it matters that a block's two indices have one owner: the block's work, and more for a
 * large norm, which marks the nearest neighbours where all blocks have much the same work. */
static inline float inventory_bond(const struct inventory *inventory, const struct block_ref *ref) {
  const int32_t *size = inventory->lines->size;
  const float height =
      1 +
      (float)min64(max64(ref->log_norm - inventory->faintest, 0), INT8_MAX * 2) / UNITS_PER_OCTAVE;
  return height * height * (float)(ref->offset + 1) * (float)size[ref->row] * (float)size[ref->col];
}

#endif
