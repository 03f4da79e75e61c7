/* A whole matrix on every rank, as plain dense arrays: the model that salvo is compared with. It
 * reaches salvo's matrices through the public interface only. */
#ifndef SALVO_TESTS_DENSE_H
#define SALVO_TESTS_DENSE_H

#include "support/harness.h"

#include <complex.h>

enum { MAX_TEST_BLOCKS = 400 };

struct blocking {
  int64_t count;
  int32_t size[MAX_TEST_BLOCKS];
  int64_t first[MAX_TEST_BLOCKS + 1];
};

/* Repeats the sizes. */
struct blocking blocking_of(int64_t count, const int32_t *sizes, int64_t period);
struct blocking blocking_random(int64_t count, int32_t smallest, int32_t largest);

struct dense {
  struct blocking rows, cols;
  double complex *values; /* column-major; zero in absent blocks */
  bool *present;
  salvo_symmetry symmetry; /* of the matrices that are made from it; both triangles are here */
};

static inline int64_t extent(const struct blocking *blocking) {
  return blocking->first[blocking->count];
}

static inline double complex *value_at(const struct dense *dense, int64_t row, int64_t col) {
  return &dense->values[row + col * extent(&dense->rows)];
}

static inline bool *presence(const struct dense *dense, int64_t block_row, int64_t block_col) {
  return &dense->present[block_row + block_col * dense->rows.count];
}

/* Runs over the elements (r, c) of block (i, j). */
#define FOR_BLOCK(dense, i, j, r, c)                                                               \
  for (int64_t c = (dense)->cols.first[j]; (c) < (dense)->cols.first[(j) + 1]; (c)++)              \
    for (int64_t r = (dense)->rows.first[i]; (r) < (dense)->rows.first[(i) + 1]; (r)++)

/* Runs over the blocks (i, j). */
#define FOR_BLOCKS(dense, i, j)                                                                    \
  for (int64_t j = 0; (j) < (dense)->cols.count; (j)++)                                            \
    for (int64_t i = 0; (i) < (dense)->rows.count; (i)++)

#define FOR_ELEMENTS(dense, i, j, r, c) FOR_BLOCKS(dense, i, j) FOR_BLOCK(dense, i, j, r, c)

struct dense *dense_empty(const struct blocking *rows, const struct blocking *cols);
void dense_free(struct dense *dense);

/* Each block is present with that percentage, and scaled by up to 2^-octaves. */
struct dense *dense_random(const struct blocking *rows, const struct blocking *cols,
                           salvo_type type, int percent, int octaves);

/* What a symmetry makes of an element at the mirrored position. */
double complex mirrored(double complex value, salvo_symmetry symmetry);

/* Gives it the symmetry, from its upper triangle. */
struct dense *dense_mirror(struct dense *dense, salvo_symmetry symmetry);

struct dense *dense_apply(const struct dense *dense, salvo_op op);
double dense_block_norm(const struct dense *dense, int64_t i, int64_t j);
bool dense_identical(const struct dense *x, const struct dense *y);

/* Collective. With `scramble`, on a random grid with random owners. */
salvo_matrix *dense_to_matrix(const struct dense *dense, salvo_context *context, salvo_type type,
                              bool scramble);
struct dense *dense_from_matrix(salvo_matrix *matrix, salvo_context *context);

/* Collective. Whether the matrix has exactly these blocks and bits. */
bool matrix_equals(salvo_matrix *matrix, salvo_context *context, const struct dense *expected);

#endif
