#ifndef SALVO_MATRIX_MATRIX_H
#define SALVO_MATRIX_MATRIX_H

#include "base/element.h"
#include "matrix/distribution.h"
#include "matrix/queue.h"

struct salvo_matrix {
  struct queue queue;
  salvo_context *context;
  salvo_distribution *distribution;
  salvo_type type;
  salvo_symmetry symmetry;
  uint64_t serial; /* from 1, and equal on all ranks, which so check that they mean one matrix */
  bool lost;
  bool is_trusted;             /* by salvo_matrix_trust_symmetry() */
  salvo_matrix *older, *newer; /* these three are for residence.h */
  int64_t last_use;
  /* The error of the inverse root that salvo_sqrt() last wrote here, or 0. It tells a rough root of
   * S from the root of another S. */
  double root_error;
  struct storage storage;
  char name[];
};

static inline struct argument matrix_argument(const char *name, const salvo_matrix *matrix) {
  if (!matrix) return words_argument(name, "NULL");
  return (struct argument){name, matrix->serial, AS_OBJECT, .words = matrix->name};
}

salvo_status matrix_check_not_lost(const salvo_matrix *matrix);
salvo_status matrix_check_position(const salvo_matrix *matrix, int64_t row, int64_t col);

/* For calls that take the matrix as a whole: it must not be lost, and have nothing queued. */
salvo_status matrix_check_assembled(const salvo_matrix *matrix);

/* In a square matrix, the number of a row's diagonal block, or -1 if this rank does not hold one.
 */
static inline int64_t matrix_diagonal_block(const salvo_matrix *matrix, int64_t local_row) {
  const struct axis *axis = matrix->distribution->axis;
  const int32_t i = axis[ROWS].global[local_row];
  if (axis[COLS].owner[i] != matrix->distribution->grid->mine[COLS]) return -1;
  return storage_find(&matrix->storage, local_row, axis[COLS].local[i]);
}

/* storage_begin() and storage_set_offsets(), for a storage with this matrix's rows and columns. */
static inline salvo_status matrix_begin_storage(const salvo_matrix *matrix,
                                                struct storage *storage) {
  return storage_begin(storage, &matrix->context->host,
                       matrix->distribution->axis[ROWS].local_count);
}

static inline void matrix_set_offsets(const salvo_matrix *matrix, struct storage *storage) {
  const struct axis *axis = matrix->distribution->axis;
  team_guard_begin(&matrix->context->team_guard, &matrix->context->settings);
  storage_set_offsets(storage, axis[ROWS].local_size, axis[COLS].local_size);
  team_guard_end(&matrix->context->team_guard);
}

/* Exchanges all but the names and the trust, on this rank. */
void matrix_swap(salvo_matrix *a, salvo_matrix *b);

/* Describes this rank's block with that number, which is in that local row. */
salvo_block matrix_block(const salvo_matrix *matrix, int64_t local_row, int64_t block);

#endif
