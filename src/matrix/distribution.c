#include "matrix/distribution.h"

#include "base/sized.h"
#include "base/tuning.h"

/* Whether the ranks have about equal shares of a full upper triangle. `shares` has an entry for
 * each rank and then for each grid column, all zeros. */
static bool triangle_is_balanced(const salvo_distribution *square, double *shares) {
  const struct axis *rows = &square->axis[ROWS], *cols = &square->axis[COLS];
  const int64_t q = square->grid->size[COLS], ranks = square->grid->size[ROWS] * q;
  double *to_the_right = shares + ranks, total = 0, most = 0;
  for (int64_t i = rows->count - 1; i >= 0; i--) {
    to_the_right[cols->owner[i]] += cols->size[i];
    for (int64_t col = 0; col < q; col++)
      shares[rows->owner[i] * q + col] += rows->size[i] * to_the_right[col];
  }
  for (int64_t rank = 0; rank < ranks; rank++) {
    total += shares[rank];
    most = shares[rank] > most ? shares[rank] : most;
  }
  return most * (double)ranks <= TRIANGLE_IMBALANCE * total;
}

/* See symmetry.h. */
static salvo_status choose_tiles(salvo_distribution *draft) {
  const int *size = draft->grid->size;
  if (!distribution_is_square(draft)) return SALVO_SUCCESS;
  struct scope scratch = scope_open(&draft->grid->context->host, LABEL_WORK);
  double *shares = SCOPE_ZEROED(&scratch, double, ((int64_t)size[ROWS] + 1) * size[COLS]);
  if (!shares) return scratch.status;
  const int64_t tiles = triangle_is_balanced(draft, shares)
                            ? 1
                            : SYMMETRY_TILES_PER_RANK * max64(size[ROWS], size[COLS]);
  scope_close(&scratch);
  while (tiles << draft->tile_shift < draft->axis[ROWS].count) draft->tile_shift++;
  return SALVO_SUCCESS;
}

static salvo_status build(salvo_distribution *draft, const struct axis_arguments *given) {
  draft->fingerprint = draft->grid->fingerprint;
  for (int which = 0; which < AXES; which++) {
    struct axis *axis = &draft->axis[which];
    TRY(axis_create(draft->grid, which, given[which], axis));
    draft->fingerprint = fingerprint_add(draft->fingerprint, (int64_t)axis->size_fingerprint);
    draft->fingerprint = fingerprint_add(draft->fingerprint, (int64_t)axis->owner_fingerprint);
  }
  TRY(choose_tiles(draft));
  const int32_t rows = draft->axis[ROWS].largest, cols = draft->axis[COLS].largest;
  if ((int64_t)rows * cols > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "a block of %d x %d has more than %d elements", rows, cols,
                INT32_MAX);
  return SALVO_SUCCESS;
}

static void release(salvo_context *context, salvo_distribution *distribution, struct axis *axes) {
  for (int which = 0; which < AXES; which++) axis_release(context, &axes[which]);
  host_free(&context->host, distribution);
}

salvo_status salvo_distribution_create(salvo_grid *grid, int64_t block_rows, int64_t block_cols,
                                       const int32_t *row_sizes, const int32_t *col_sizes,
                                       const int32_t *row_owners, const int32_t *col_owners,
                                       salvo_distribution **distribution) {
  REQUIRE_POINTER(grid);
  REQUIRE_ON_ALL_RANKS(&grid->context->comm, distribution);
  *distribution = NULL;
  const struct axis_arguments given[AXES] = {{block_rows, row_sizes, row_owners},
                                             {block_cols, col_sizes, col_owners}};
  salvo_distribution draft = {.grid = grid, .references = 1};
  salvo_distribution *result = host_alloc(&grid->context->host, LABEL_HANDLES, 1, sizeof draft);
  salvo_status status = result ? build(&draft, given) : SALVO_ERROR_MEMORY;
  const struct axis *rows = &draft.axis[ROWS], *cols = &draft.axis[COLS];
  const struct call call = {
      __func__,
      {fingerprint_argument("the grid", grid->fingerprint),
       integer_argument("the number of block rows", block_rows),
       integer_argument("the number of block columns", block_cols),
       list_argument("the row block sizes", rows->size_fingerprint, rows->size, block_rows),
       list_argument("the column block sizes", cols->size_fingerprint, cols->size, block_cols),
       list_argument("the row owners", rows->owner_fingerprint, rows->owner, block_rows),
       list_argument("the column owners", cols->owner_fingerprint, cols->owner, block_cols)}};
  status = comm_begin_call(&grid->context->comm, status, &call);
  if (status != SALVO_SUCCESS) {
    release(grid->context, result, draft.axis);
    return status;
  }
  grid->references++;
  *result = draft;
  *distribution = result;
  return SALVO_SUCCESS;
}

void salvo_distribution_destroy(salvo_distribution *distribution) {
  if (!distribution || --distribution->references > 0) return;
  salvo_context *context = distribution->grid->context;
  salvo_grid_destroy(distribution->grid);
  release(context, distribution, distribution->axis);
}

salvo_status salvo_distribution_get_info(const salvo_distribution *distribution,
                                         salvo_distribution_info *info) {
  REQUIRE_POINTER(distribution);
  REQUIRE_POINTER(info);
  const struct axis *rows = &distribution->axis[ROWS], *cols = &distribution->axis[COLS];
  const salvo_distribution_info ours = {.grid = distribution->grid,
                                        .rows = axis_elements(rows),
                                        .cols = axis_elements(cols),
                                        .block_rows = rows->count,
                                        .block_cols = cols->count,
                                        .row_sizes = rows->size,
                                        .col_sizes = cols->size,
                                        .row_owners = rows->owner,
                                        .col_owners = cols->owner};
  return sized_export(info, SIZE_THROUGH(salvo_distribution_info, col_owners), &ours, sizeof ours);
}
