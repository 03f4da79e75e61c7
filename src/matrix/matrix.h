#ifndef SALVO_MATRIX_MATRIX_H
#define SALVO_MATRIX_MATRIX_H

#include "base/element.h"
#include "matrix/queue.h"
#include "matrix/storage.h"

struct salvo_matrix {
  struct queue queue;
  salvo_context *context;
  salvo_distribution *distribution;
  salvo_type type;
  salvo_symmetry symmetry;
  uint64_t serial; /* from 1, and equal on all ranks, which so check that they mean one matrix */
  bool lost;
  salvo_matrix *older, *newer; /* these three are for residence.h */
  int64_t last_use;
  struct storage storage;
  char name[];
};

static inline struct argument matrix_argument(const char *name, const salvo_matrix *matrix) {
  if (!matrix) return words_argument(name, "NULL");
  return (struct argument){name, matrix->serial, AS_OBJECT, .words = matrix->name};
}

salvo_status matrix_check_not_lost(const salvo_matrix *matrix);

/* For calls that take the matrix as a whole: it must not be lost, and have nothing queued. */
salvo_status matrix_check_assembled(const salvo_matrix *matrix);

static inline int64_t matrix_diagonal_block(const salvo_matrix *matrix, int64_t local_row) {
  return storage_diagonal_block(&matrix->storage, matrix->distribution, local_row);
}

/* Exchanges all but the names, on this rank. */
void matrix_swap(salvo_matrix *a, salvo_matrix *b);

/* Describes this rank's block with that number, which is in that local row. */
salvo_block matrix_block(const salvo_matrix *matrix, int64_t local_row, int64_t block);

#endif
