#include "base/tuning.h"
#include "matrix/halo.h"
#include "ops/operation.h"

#include <math.h>

/* The bits of a magnitude order like it, with NaNs on top, which MPI's maximum would drop. */
static int64_t bits_of(double magnitude) {
  return (int64_t)magnitude_bits(magnitude);
}

static salvo_status largest_on_any_rank(struct comm *comm, int64_t bits, double *largest) {
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &bits, 1));
  memcpy(largest, &bits, sizeof bits);
  return SALVO_SUCCESS;
}

static salvo_status frobenius(struct operation *operation, double *norm) {
  struct reduction_result ours = {0, 0}, all = {0, 0};
  TRY(operation_begin(operation, SALVO_SUCCESS, FOLLOWS_VALUES));
  TRY(operation_measure(operation, MEASURE_NORM, &ours));
  /* Combining with the largest magnitude brings all ranks' squares to one scale. */
  TRY(largest_on_any_rank(&operation->context->comm, bits_of(ours.first), &all.first));
  reduction_combine(REDUCTION_NORM, &all, ours);
  TRY(comm_reduce_reals(&operation->context->comm, REDUCE_SUM, &all.second, 1));
  *norm = norm_value(all);
  return SALVO_SUCCESS;
}

static double magnitude(salvo_type type, const void *values, int64_t index) {
  const salvo_scalar x = element_get(type, values, index);
  return x.im == 0 ? fabs(x.re) : isnan(x.re) || isnan(x.im) ? (double)NAN : hypot(x.re, x.im);
}

static salvo_status largest_element(struct operation *operation, const salvo_matrix *matrix,
                                    double *norm) {
  const struct storage *storage = &matrix->storage;
  TRY(operation_begin(operation, SALVO_SUCCESS, NEEDS_HOST));
  int64_t largest = 0;
#pragma omp parallel for schedule(static)                                                          \
    reduction(max                                                                                  \
              : largest) if (storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t i = 0; i < storage->elements; i++)
    largest = max64(largest, bits_of(magnitude(matrix->type, storage->values.host, i)));
  return largest_on_any_rank(&operation->context->comm, largest, norm);
}

static void sum_rows(const salvo_matrix *matrix, const struct line_set *rows, double *sums) {
#pragma omp parallel for schedule(dynamic, 4) if (matrix->storage.values.bytes >= PARALLEL_BYTES)
  for (int64_t line = 0; line < rows->count; line++) {
    const int64_t row = matrix->distribution->axis[ROWS].local[rows->global[line]];
    for (salvo_range blocks = storage_row(&matrix->storage, row); blocks.begin < blocks.end;
         blocks.begin++) {
      const salvo_block block = matrix_block(matrix, row, blocks.begin);
      for (int64_t j = 0; j < block.cols; j++)
        for (int64_t i = 0; i < block.rows; i++)
          sums[rows->first[line] + i] += magnitude(matrix->type, block.values, i + j * block.rows);
    }
  }
}

/* Of a general matrix. */
static salvo_status largest_row_sum(struct operation *operation, const salvo_matrix *matrix,
                                    double *norm) {
  struct comm *comm = &operation->context->comm;
  struct scope *scope = &operation->scope;
  const struct footprint footprint = {matrix->distribution, &matrix->storage, TOUCHED_ROWS,
                                      .sizes = matrix->distribution->axis[ROWS].size};
  struct homes homes;
  struct line_set rows;
  struct halo halo;
  TRY(operation_begin(operation, SALVO_SUCCESS, NEEDS_HOST));
  TRY(homes_create(matrix->distribution, footprint.sizes, footprint_find(footprint, scope, &rows),
                   scope, &homes));
  const int64_t share = line_set_elements(&homes.share);
  double *parts = SCOPE_ZEROED(scope, double, line_set_elements(&rows));
  double *sums = SCOPE_NEW(scope, double, share);
  TRY(halo_create(&homes, &rows, SALVO_DOUBLE, scope->status, scope, &halo));
  sum_rows(matrix, &rows, parts);
  TRY(comm_agree(comm, halo_reduce(&halo, REDUCE_SUM, parts, sums, share)));
  int64_t largest = 0;
  for (int64_t i = 0; i < share; i++) largest = max64(largest, bits_of(sums[i]));
  return largest_on_any_rank(comm, largest, norm);
}

salvo_status salvo_matrix_norm(const salvo_matrix *matrix, salvo_norm which, double *norm) {
  REQUIRE_POINTER(matrix);
  REQUIRE_ON_ALL_RANKS(&matrix->context->comm, norm);
  const struct call call = {
      __func__,
      {matrix_argument("the matrix", matrix), integer_argument("the kind of norm", which)}};
  salvo_matrix *expanded = NULL;
  if (which == SALVO_NORM_GERSHGORIN && matrix->symmetry != SALVO_GENERAL) {
    TRY(begin_composite(&call, matrix, NULL, SALVO_SUCCESS));
    TRY(create_expanded(SALVO_OP_NONE, matrix, &expanded));
  }
  struct operation operation =
      operation_open(TIMER_REDUCE, expanded ? expanded : matrix, NULL, NULL);
  operation.call = expanded ? NULL : &call;
  const salvo_status status =
      which == SALVO_NORM_FROBENIUS ? frobenius(&operation, norm)
      : which == SALVO_NORM_MAX     ? largest_element(&operation, matrix, norm)
      : which == SALVO_NORM_GERSHGORIN
          ? largest_row_sum(&operation, operation.matrices[0], norm)
          : operation_begin(&operation,
                            FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_norm", (int)which),
                            NEEDS_NO_VALUES);
  salvo_matrix_destroy(expanded);
  return operation_close(&operation, status);
}
