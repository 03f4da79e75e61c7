/* A few vectors, which lie as ops/vector.h says, and the sums of products of matrices that are
 * applied to them. No filter acts here. All calls are collective. */
#ifndef SALVO_SOLVERS_VECTORS_H
#define SALVO_SOLVERS_VECTORS_H

#include "ops/vector.h"
#include "solvers/series.h"

enum { MOST_FACTORS = 3, MOST_TERMS = 2 };

/* left (the sum of the terms) right. The matrices are as solver_expand() gives them, and NULL
 * stands for I. A term has at least one that is not NULL. */
struct expression {
  const salvo_matrix *left[MOST_FACTORS];
  struct term {
    double coefficient;
    const salvo_matrix *factors[MOST_FACTORS];
  } terms[MOST_TERMS];
  const salvo_matrix *right[MOST_FACTORS];
  /* If there is a series, its value at that matrix is subtracted. `right` is then empty. */
  const struct series *series;
  const salvo_matrix *argument;
};

static inline struct expression expression_of(const salvo_matrix *matrix) {
  return (struct expression){.terms = {{1, {matrix}}}};
}

/* The first of its matrices. */
const salvo_matrix *expression_model(const struct expression *expression);

/* The caller's vectors have the numbers below OWN_VECTORS. After all vectors come two more
 * buffers, of which the last is only for one rank. */
enum {
  OWN_VECTORS = 4,
  ALL_VECTORS = OWN_VECTORS + 4,
  SCALARS = ALL_VECTORS,
  REDUCTION_WORK,
  BUFFERS
};

/* All zeros is closed. While it is open, no other operation may run. */
struct vectors {
  int scalar_count; /* the caller may set it first; they lie where the vectors do */
  struct dual_buffer buffers[BUFFERS];
  struct applier applier;
};

/* Makes vector 0 a random unit vector, which the seed fixes for any number of ranks. Close the
 * vectors also after a failure. */
salvo_status vectors_draw(struct vectors *vectors, const salvo_matrix *model, int64_t seed);

/* Returns the status. Unless that is a failure, a measure must have followed the last product. */
salvo_status vectors_close(struct vectors *vectors, salvo_status status);

/* `to` is not `from`. */
salvo_status vectors_apply(struct vectors *vectors, const struct expression *expression, int from,
                           int to);

/* Sets `to` to factor `from`, or adds that to it. */
void vectors_axpy(struct vectors *vectors, enum axpy_action action, double factor, int from,
                  int to);

/* The same with the factor times one of the scalars, or over it. */
void vectors_axpy_by(struct vectors *vectors, enum axpy_action action, double factor, int scalar,
                     bool divides, int from, int to);

/* Sets one of the scalars to the real part of a dot product, or to a norm. On one rank the host
 * does not wait for it. On several it takes one reduction, which gives all of them the same bits,
 * and so the same branches. A failure in the products before it shows there. */
salvo_status vectors_measure(struct vectors *vectors, enum reduction_kind kind, int x, int y,
                             int scalar);

/* Waits for a run of scalars. */
salvo_status vectors_read(struct vectors *vectors, int first, int count, double *values);

/* Both of those, for one number. */
salvo_status vectors_reduce(struct vectors *vectors, enum reduction_kind kind, int x, int y,
                            double *value);

/* Whether reading a scalar would leave a device idle that could run ahead of the host. */
static inline bool vectors_run_ahead(const struct vectors *vectors) {
  return applier_place(&vectors->applier) != NULL;
}

#endif
