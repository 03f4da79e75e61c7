#include "ops/rows.h"

#include "ops/operation.h"

#include <stdlib.h>

struct claim {
  int64_t begin, end, rank;
};

static int by_begin(const void *a, const void *b) {
  const struct claim *x = a, *y = b;
  return (x->begin > y->begin) - (x->begin < y->begin);
}

/* Returns how many claims are not empty, which it brings to the front in order, or -1. */
static int sort_claims(struct claim *claims, int ranks) {
  int count = 0;
  for (int rank = 0; rank < ranks; rank++)
    if (claims[rank].begin < claims[rank].end)
      claims[count++] = (struct claim){claims[rank].begin, claims[rank].end, rank};
  qsort(claims, (size_t)count, sizeof *claims, by_begin);
  for (int i = 1; i < count; i++)
    if (claims[i].begin < claims[i - 1].end) {
      set_message("ranks %" PRId64 " and %" PRId64 " both have row %" PRId64, claims[i - 1].rank,
                  claims[i].rank, claims[i].begin);
      return -1;
    }
  return count;
}

/* Returns the number of pieces. Rows that no rank claims are dealt round. */
static int64_t cut_rows(const struct axis *rows, const struct claim *claim, const struct claim *end,
                        int ranks, int32_t *sizes, int32_t *owners) {
  int64_t count = 0;
  for (int64_t block = 0, at = 0; block < rows->count; block++)
    for (; at < rows->first[block + 1]; at += sizes[count++]) {
      if (claim < end && claim->end <= at) claim++;
      const bool is_claimed = claim < end && claim->begin <= at;
      const int64_t boundary = claim == end ? INT64_MAX : is_claimed ? claim->end : claim->begin;
      sizes[count] = (int32_t)(min64(boundary, rows->first[block + 1]) - at);
      owners[count] = (int32_t)(is_claimed ? claim->rank : count % ranks);
    }
  return count;
}

static salvo_status distribute(const salvo_matrix *model, salvo_range rows, salvo_status status,
                               struct scope *scope, salvo_distribution **distribution) {
  struct comm *comm = &model->context->comm;
  const struct axis *axis = model->distribution->axis;
  struct claim *claims = SCOPE_ZEROED(scope, struct claim, comm->size);
  int32_t *sizes = SCOPE_NEW(scope, int32_t, axis[ROWS].count + 2 * (int64_t)comm->size);
  int32_t *owners = SCOPE_NEW(scope, int32_t, axis[ROWS].count + 2 * (int64_t)comm->size);
  TRY(comm_agree(comm, status != SALVO_SUCCESS ? status : scope->status));
  claims[comm->rank] = (struct claim){rows.begin, rows.end, 0};
  TRY(comm_or_bytes(comm, claims, comm->size * SIZEOF(struct claim)));
  const int claimed = sort_claims(claims, comm->size);
  if (claimed < 0) return SALVO_ERROR_ARGUMENT;
  const int64_t count = cut_rows(&axis[ROWS], claims, claims + claimed, comm->size, sizes, owners);
  salvo_grid *grid = NULL;
  TRY(salvo_grid_create(model->context, comm->size, 1, NULL, &grid));
  status = salvo_distribution_create(grid, count, axis[COLS].count, sizes, axis[COLS].size, owners,
                                     NULL, distribution);
  salvo_grid_destroy(grid);
  return status;
}

salvo_status create_by_rows(const salvo_matrix *model, salvo_range rows, salvo_status status,
                            salvo_matrix **matrix) {
  struct scope scope = scope_open(&model->context->host, LABEL_WORK);
  salvo_distribution *distribution = NULL;
  status = distribute(model, rows, status, &scope, &distribution);
  scope_close(&scope);
  if (status == SALVO_SUCCESS)
    status = salvo_matrix_create(distribution, model->name, model->type, SALVO_GENERAL, matrix);
  salvo_distribution_destroy(distribution);
  return status;
}

void visit_by_rows(const salvo_matrix *matrix, salvo_range rows, element_visitor visit,
                   void *state) {
  const struct axis *axis = &matrix->distribution->axis[ROWS];
  for (int64_t row = 0; row < axis->local_count; row++) {
    const int64_t top = axis->first[axis->global[row]];
    for (int64_t i = 0; top >= rows.begin && top < rows.end && i < axis->local_size[row]; i++)
      for (salvo_range blocks = storage_row(&matrix->storage, row); blocks.begin < blocks.end;
           blocks.begin++) {
        const salvo_block block = matrix_block(matrix, row, blocks.begin);
        for (int64_t j = 0; j < block.cols; j++)
          visit(top + i, block.first_col + j,
                element_get(matrix->type, block.values, i + j * block.rows), state);
      }
  }
}
