#include "matrix/grid.h"

#include "base/sized.h"

static salvo_status choose_shape(int ranks, int *rows, int *cols) {
  const int asked_rows = *rows, asked_cols = *cols;
  if (*rows == 0 && *cols == 0)
    for (int divisor = 1; divisor <= ranks / divisor; divisor++)
      if (ranks % divisor == 0) *cols = divisor;
  if (*rows == 0 && *cols > 0) *rows = ranks / *cols;
  if (*cols == 0 && *rows > 0) *cols = ranks / *rows;
  if (*rows <= 0 || (int64_t)*rows * *cols != ranks)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d ranks do not fill a grid of %d rows and %d columns",
                ranks, asked_rows, asked_cols);
  return SALVO_SUCCESS;
}

static int least_common_multiple(int a, int b) {
  int multiple = a;
  while (multiple % b != 0) multiple += a;
  return multiple;
}

static salvo_status place_ranks(salvo_grid *grid, const int *ranks) {
  const struct comm *comm = &grid->context->comm;
  /* The table first serves to tick off the ranks. */
  zero_bytes(grid->ranks, comm->size * SIZEOF(int));
  for (int place = 0; ranks && place < comm->size; place++)
    if (ranks[place] < 0 || ranks[place] >= comm->size || grid->ranks[ranks[place]]++)
      return FAIL(SALVO_ERROR_ARGUMENT,
                  "a grid must list each of the %d ranks once, but entry %d is %d", comm->size,
                  place, ranks[place]);
  grid->fingerprint = fingerprint_add(0, grid->size[ROWS]);
  for (int place = 0; place < comm->size; place++) {
    grid->ranks[place] = ranks ? ranks[place] : place;
    grid->fingerprint = fingerprint_add(grid->fingerprint, grid->ranks[place]);
    if (grid->ranks[place] != comm->rank) continue;
    grid->mine[ROWS] = place / grid->size[COLS];
    grid->mine[COLS] = place % grid->size[COLS];
  }
  return SALVO_SUCCESS;
}

static salvo_status build(salvo_context *context, int rows, int cols, const int *ranks,
                          salvo_grid **grid) {
  TRY(choose_shape(context->comm.size, &rows, &cols));
  *grid = host_alloc(&context->host, LABEL_HANDLES, 1,
                     SIZEOF(salvo_grid) + context->comm.size * SIZEOF(int));
  if (!*grid) return SALVO_ERROR_MEMORY;
  **grid = (salvo_grid){.context = context,
                        .references = 1,
                        .size = {rows, cols},
                        .period = least_common_multiple(rows, cols)};
  return place_ranks(*grid, ranks);
}

salvo_status salvo_grid_create(salvo_context *context, int rows, int cols, const int *ranks,
                               salvo_grid **grid) {
  REQUIRE_POINTER(context);
  REQUIRE_ON_ALL_RANKS(&context->comm, grid);
  *grid = NULL;
  salvo_status status = build(context, rows, cols, ranks, grid);
  struct call call = {.name = __func__};
  if (status == SALVO_SUCCESS)
    call = (struct call){__func__,
                         {integer_argument("the number of rows", (*grid)->size[ROWS]),
                          list_argument("the order of the ranks", (*grid)->fingerprint,
                                        (*grid)->ranks, context->comm.size)}};
  status = comm_begin_call(&context->comm, status, &call);
  if (status != SALVO_SUCCESS) {
    salvo_grid_destroy(*grid);
    *grid = NULL;
  }
  return status;
}

void salvo_grid_destroy(salvo_grid *grid) {
  if (grid && --grid->references == 0) host_free(&grid->context->host, grid);
}

salvo_status salvo_grid_get_info(const salvo_grid *grid, salvo_grid_info *info) {
  REQUIRE_POINTER(grid);
  REQUIRE_POINTER(info);
  const salvo_grid_info ours = {.rows = grid->size[ROWS],
                                .cols = grid->size[COLS],
                                .my_row = grid->mine[ROWS],
                                .my_col = grid->mine[COLS]};
  return sized_export(info, SIZE_THROUGH(salvo_grid_info, my_col), &ours, sizeof ours);
}

salvo_status salvo_grid_agree(const salvo_grid *grid, salvo_status status, const char *cause) {
  REQUIRE_POINTER(grid);
  if (status != SALVO_SUCCESS && cause) set_message("%s", cause);
  return comm_begin_call(&grid->context->comm, status, &(struct call){.name = __func__});
}
