/* A matrix with a symmetry is stored like a general one that has half of its positions.
 *
 * Which half: the block rows and columns are cut into tiles of 2^tile_shift. Tiles take the upper
 * and the lower triangle in turn, like a checkerboard, so every rank gets its share whatever the
 * owners. The tiles are few, so that a row's stored columns are long runs, which a multiplication
 * skips whole. Where the upper triangle is balanced by itself, as on one rank, there is one tile.
 */
#ifndef SALVO_MATRIX_SYMMETRY_H
#define SALVO_MATRIX_SYMMETRY_H

#include "matrix/matrix.h"

static inline bool matrix_stores(const salvo_matrix *matrix, int64_t row, int64_t col) {
  return matrix->symmetry == SALVO_GENERAL ||
         checkerboard_has(matrix->distribution->tile_shift, row, col);
}

/* The form that turns block (i, j) into block (j, i); 0 without a symmetry. Two symmetries are the
 * same for a type when their forms are. */
static inline int mirror_form(salvo_symmetry symmetry, salvo_type type) {
  if (symmetry == SALVO_GENERAL) return 0;
  const bool conjugates = symmetry >= SALVO_HERMITIAN && type_is_complex(type);
  const bool negates = symmetry == SALVO_ANTISYMMETRIC || symmetry == SALVO_ANTIHERMITIAN;
  return FORM_TRANSPOSE | (conjugates ? FORM_CONJUGATE : 0) | (negates ? FORM_NEGATE : 0);
}

static inline int matrix_mirror_form(const salvo_matrix *matrix) {
  return mirror_form(matrix->symmetry, matrix->type);
}

/* The matrix as an engine takes it. Engines change only where a const one lies. */
static inline struct sparse matrix_sparse(const salvo_matrix *matrix) {
  const struct axis *axis = matrix->distribution->axis;
  return (struct sparse){(struct storage *)&matrix->storage,
                         matrix->type,
                         {axis_extent(&axis[ROWS]), axis_extent(&axis[COLS])},
                         matrix_mirror_form(matrix),
                         matrix->distribution->tile_shift};
}

/* Whether the blocks that a caller gives are held to a symmetry. */
static inline bool matrix_checks_symmetry(const salvo_matrix *matrix) {
  return matrix->symmetry != SALVO_GENERAL && !matrix->is_trusted;
}

salvo_status symmetry_check(salvo_symmetry symmetry);
const char *symmetry_name(salvo_symmetry symmetry);

/* Whether the matrix keeps its symmetry when multiplied by this, or with this on its diagonal. */
salvo_status symmetry_check_factor(const salvo_matrix *matrix, const char *name,
                                   salvo_scalar factor);
salvo_status symmetry_check_diagonal(const salvo_matrix *matrix, salvo_scalar value);

/* Whether `to` can hold a matrix with that mirror form. */
salvo_status symmetry_check_result(const salvo_matrix *to, int form);

#endif
