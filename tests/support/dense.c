#include "support/dense.h"

#include <math.h>
#include <stdlib.h>

struct blocking blocking_of(int64_t count, const int32_t *sizes, int64_t period) {
  CHECK(count <= MAX_TEST_BLOCKS);
  struct blocking blocking = {.count = count};
  for (int64_t i = 0; i < count; i++) {
    blocking.size[i] = sizes[i % period];
    blocking.first[i + 1] = blocking.first[i] + blocking.size[i];
  }
  return blocking;
}

struct blocking blocking_random(int64_t count, int32_t smallest, int32_t largest) {
  int32_t sizes[MAX_TEST_BLOCKS] = {0};
  for (int64_t i = 0; i < count; i++)
    sizes[i] = smallest + (int32_t)random_below(largest - smallest + 1);
  return blocking_of(count, sizes, MAX_TEST_BLOCKS);
}

struct dense *dense_empty(const struct blocking *rows, const struct blocking *cols) {
  struct dense *dense = allocate(1, sizeof *dense);
  dense->rows = *rows;
  dense->cols = *cols;
  dense->values = allocate(extent(rows) * extent(cols), sizeof *dense->values);
  dense->present = allocate(rows->count * cols->count, sizeof *dense->present);
  return dense;
}

void dense_free(struct dense *dense) {
  free(dense->values);
  free(dense->present);
  free(dense);
}

static int parts_of(salvo_type type) {
  return type == SALVO_COMPLEX_FLOAT || type == SALVO_COMPLEX_DOUBLE ? 2 : 1;
}

static bool is_single(salvo_type type) {
  return type == SALVO_FLOAT || type == SALVO_COMPLEX_FLOAT;
}

struct dense *dense_random(const struct blocking *rows, const struct blocking *cols,
                           salvo_type type, int percent, int octaves) {
  struct dense *dense = dense_empty(rows, cols);
  FOR_BLOCKS(dense, i, j) {
    if (random_below(100) >= percent) continue;
    *presence(dense, i, j) = true;
    const double scale = ldexp(1, -(int)random_below(octaves + 1));
    FOR_BLOCK(dense, i, j, r, c) {
      double *parts = (double *)value_at(dense, r, c);
      for (int p = 0; p < parts_of(type); p++) parts[p] = scale * random_signed();
    }
  }
  return dense;
}

double complex mirrored(double complex value, salvo_symmetry symmetry) {
  if (symmetry == SALVO_HERMITIAN || symmetry == SALVO_ANTIHERMITIAN) value = conj(value);
  /* Adding zeros gives a zero of one sign, for comparing bits. */
  return (symmetry == SALVO_ANTISYMMETRIC || symmetry == SALVO_ANTIHERMITIAN ? -value : value) +
         (0.0 + 0.0 * I);
}

struct dense *dense_mirror(struct dense *dense, salvo_symmetry symmetry) {
  dense->symmetry = symmetry;
  if (symmetry == SALVO_GENERAL) return dense;
  FOR_BLOCKS(dense, i, j) * presence(dense, i, j) = *presence(dense, min64(i, j), max64(i, j));
  for (int64_t c = 0; c < extent(&dense->cols); c++) {
    *value_at(dense, c, c) =
        (*value_at(dense, c, c) + mirrored(*value_at(dense, c, c), symmetry)) / 2;
    for (int64_t r = 0; r < c; r++)
      *value_at(dense, c, r) = mirrored(*value_at(dense, r, c), symmetry);
  }
  return dense;
}

struct dense *dense_apply(const struct dense *dense, salvo_op op) {
  const bool turns = op == SALVO_OP_TRANSPOSE || op == SALVO_OP_CONJUGATE_TRANSPOSE;
  const bool conjugates = op == SALVO_OP_CONJUGATE || op == SALVO_OP_CONJUGATE_TRANSPOSE;
  struct dense *result =
      turns ? dense_empty(&dense->cols, &dense->rows) : dense_empty(&dense->rows, &dense->cols);
  FOR_BLOCKS(dense, i, j) {
    *presence(result, turns ? j : i, turns ? i : j) = *presence(dense, i, j);
    FOR_BLOCK(dense, i, j, r, c) {
      const double complex value = *value_at(dense, r, c);
      *value_at(result, turns ? c : r, turns ? r : c) = conjugates ? conj(value) : value;
    }
  }
  return result;
}

double dense_block_norm(const struct dense *dense, int64_t i, int64_t j) {
  double norm = 0;
  FOR_BLOCK(dense, i, j, r, c) norm = hypot(norm, cabs(*value_at(dense, r, c)));
  return norm;
}

bool dense_identical(const struct dense *x, const struct dense *y) {
  const size_t elements = (size_t)(extent(&x->rows) * extent(&x->cols));
  return memcmp(x->rows.first, y->rows.first, sizeof x->rows.first) == 0 &&
         memcmp(x->cols.first, y->cols.first, sizeof x->cols.first) == 0 &&
         memcmp(x->present, y->present, (size_t)(x->rows.count * x->cols.count)) == 0 &&
         memcmp((const char *)x->values, (const char *)y->values, elements * sizeof *x->values) ==
             0;
}

static salvo_grid *random_grid(salvo_context *context) {
  const int ranks = salvo_context_ranks(context);
  int *order = allocate(ranks, sizeof *order);
  for (int i = 0; i < ranks; i++) {
    const int64_t other = random_below(i + 1);
    order[i] = order[other];
    order[other] = i;
  }
  int rows = 1 + (int)random_below(ranks);
  while (ranks % rows != 0) rows--;
  salvo_grid *grid = NULL;
  OK(salvo_grid_create(context, rows, 0, one_in(2) ? order : NULL, &grid));
  free(order);
  return grid;
}

static salvo_distribution *distribute(const struct dense *dense, salvo_context *context,
                                      bool scramble) {
  salvo_grid *grid = NULL;
  if (scramble && one_in(2))
    grid = random_grid(context);
  else
    OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  salvo_grid_info shape = {.size = sizeof shape};
  OK(salvo_grid_get_info(grid, &shape));
  int32_t row_owners[MAX_TEST_BLOCKS], col_owners[MAX_TEST_BLOCKS];
  for (int i = 0; i < MAX_TEST_BLOCKS; i++) {
    row_owners[i] = (int32_t)random_below(shape.rows);
    col_owners[i] = (int32_t)random_below(shape.cols);
  }
  salvo_distribution *distribution = NULL;
  OK(salvo_distribution_create(grid, dense->rows.count, dense->cols.count, dense->rows.size,
                               dense->cols.size, scramble ? row_owners : NULL,
                               scramble ? col_owners : NULL, &distribution));
  salvo_grid_destroy(grid);
  return distribution;
}

static void put(const struct dense *dense, int64_t i, int64_t j, salvo_type type,
                salvo_matrix *matrix) {
  void *block =
      allocate((int64_t)dense->rows.size[i] * dense->cols.size[j], sizeof(double complex));
  int64_t next = 0;
  FOR_BLOCK(dense, i, j, r, c) {
    const double *parts = (const double *)value_at(dense, r, c);
    for (int p = 0; p < parts_of(type); p++, next++) {
      if (is_single(type))
        ((float *)block)[next] = (float)parts[p];
      else
        ((double *)block)[next] = parts[p];
    }
  }
  OK(salvo_matrix_put_block(matrix, i, j, block));
  free(block);
}

salvo_matrix *dense_to_matrix(const struct dense *dense, salvo_context *context, salvo_type type,
                              bool scramble) {
  salvo_distribution *distribution = distribute(dense, context, scramble);
  salvo_matrix *matrix = NULL;
  OK(salvo_matrix_create(distribution, "model", type, dense->symmetry, &matrix));
  salvo_distribution_destroy(distribution);
  FOR_BLOCKS(dense, i, j) {
    const bool is_mine = random_below(salvo_context_ranks(context)) == salvo_context_rank(context);
    const bool is_named = dense->symmetry == SALVO_GENERAL || i == j || (i < j) == (i * j % 3 == 0);
    if (is_mine && is_named && *presence(dense, i, j)) put(dense, i, j, type, matrix);
  }
  OK(salvo_matrix_assemble(matrix));
  return matrix;
}

struct dense *dense_from_matrix(salvo_matrix *matrix, salvo_context *context) {
  salvo_matrix_info info = {.size = sizeof info};
  salvo_distribution_info layout = {.size = sizeof layout};
  OK(salvo_matrix_get_info(matrix, &info));
  OK(salvo_distribution_get_info(info.distribution, &layout));
  const struct blocking rows = blocking_of(layout.block_rows, layout.row_sizes, MAX_TEST_BLOCKS);
  const struct blocking cols = blocking_of(layout.block_cols, layout.col_sizes, MAX_TEST_BLOCKS);
  struct dense *dense = dense_empty(&rows, &cols);
  dense->symmetry = info.symmetry;
  int64_t *holders = allocate(rows.count * cols.count, sizeof *holders);
  for (int64_t index = 0; index < info.local_blocks; index++) {
    salvo_block block;
    OK(salvo_matrix_block_at(matrix, index, SALVO_READ, &block));
    const bool has_image = info.symmetry != SALVO_GENERAL && block.row != block.col;
    holders[block.row + block.col * rows.count]++;
    if (has_image) holders[block.col + block.row * rows.count]++;
    int64_t next = 0;
    FOR_BLOCK(dense, block.row, block.col, r, c) {
      double *parts = (double *)value_at(dense, r, c);
      for (int p = 0; p < parts_of(info.type); p++, next++)
        parts[p] =
            is_single(info.type) ? ((float *)block.values)[next] : ((double *)block.values)[next];
      if (has_image) *value_at(dense, c, r) = mirrored(*value_at(dense, r, c), info.symmetry);
      if (info.symmetry != SALVO_GENERAL) *value_at(dense, r, c) += 0.0 + 0.0 * I;
    }
  }
  /* Summed as integers, so that every bit arrives. */
  OK(comm_reduce_integers(&context->comm, REDUCE_SUM, (int64_t *)dense->values,
                          2 * extent(&rows) * extent(&cols)));
  OK(comm_reduce_integers(&context->comm, REDUCE_SUM, holders, rows.count * cols.count));
  for (int64_t i = 0; i < rows.count * cols.count; i++) {
    CHECK(holders[i] <= 1);
    dense->present[i] = holders[i];
  }
  free(holders);
  return dense;
}

bool matrix_equals(salvo_matrix *matrix, salvo_context *context, const struct dense *expected) {
  struct dense *found = dense_from_matrix(matrix, context);
  const bool equal = dense_identical(found, expected);
  dense_free(found);
  return equal;
}
