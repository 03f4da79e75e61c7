#include "matrix/distribution.h"

#include "base/sized.h"
#include "base/tuning.h"

#include <stdlib.h>

static const char *const axis_words[AXES] = {"row", "column"};

struct axis_arguments {
  int64_t count;
  const int32_t *sizes, *owners;
};

static salvo_status check_axis(const salvo_grid *grid, int which, struct axis_arguments given) {
  const char *word = axis_words[which];
  if (given.count < 0 || given.count > MAX_BLOCKS_PER_AXIS)
    return FAIL(given.count < 0 ? SALVO_ERROR_ARGUMENT : SALVO_ERROR_TOO_LARGE,
                "%" PRId64 " block %ss; a matrix has 0 to %d", given.count, word,
                MAX_BLOCKS_PER_AXIS);
  if (given.count > 0 && !given.sizes)
    return FAIL(SALVO_ERROR_ARGUMENT, "the sizes of the block %ss are NULL", word);
  for (int64_t i = 0; i < given.count; i++) {
    if (given.sizes[i] < 0)
      return FAIL(SALVO_ERROR_ARGUMENT, "block %s %" PRId64 " has size %d", word, i,
                  given.sizes[i]);
    if (given.owners && (given.owners[i] < 0 || given.owners[i] >= grid->size[which]))
      return FAIL(SALVO_ERROR_ARGUMENT,
                  "block %s %" PRId64 " has owner %d, but the grid has %d %ss", word, i,
                  given.owners[i], grid->size[which], word);
  }
  return SALVO_SUCCESS;
}

/* Gives runs of blocks in turn to lcm(p, q) virtual owners, the `hands`, and keeps their numbers of
 * elements even. A row's or a column's owner is its hand modulo the grid's size. That alone would
 * leave a band to lcm(p, q) of the ranks, so successive rounds begin at each of `starts` hands.
 * `held` has an entry per hand. */
static void deal_blocks(struct axis *axis, int owners, int hands, int starts, int64_t *held) {
  enum { FEWEST_ROUNDS = 8 };
  const int64_t fair_share = axis_elements(axis) / FEWEST_ROUNDS / hands;
  const int64_t grain = max64(min64(fair_share, DISTRIBUTION_GRAIN),
                              axis_elements(axis) / max64(axis->count, 1) + (fair_share == 0));
  int64_t quota = max64(grain, 1);
  zero_bytes(held, hands * SIZEOF(int64_t));
  for (int64_t i = 0, turn = 0, hand = 0; i < axis->count; i++) {
    while (held[hand] >= quota) {
      if (++turn % hands == 0) quota += max64(grain, 1);
      hand = (turn + turn / hands % starts) % hands;
    }
    held[hand] += axis->size[i];
    axis->owner[i] = (int32_t)(hand % owners);
  }
}

static int ascending(const void *a, const void *b) {
  return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

/* `sorted` has an entry per block. */
static void classify_sizes(struct axis *axis, int32_t *sorted) {
  copy_bytes(sorted, axis->size, axis->count * SIZEOF(int32_t));
  qsort(sorted, (size_t)axis->count, sizeof *sorted, ascending);
  int64_t frequency[RARE_SIZES] = {0};
  for (int64_t begin = 0, end = 0; begin < axis->count; begin = end) {
    while (end < axis->count && sorted[end] == sorted[begin]) end++;
    int rarest = 0;
    for (int c = 1; c < RARE_SIZES; c++)
      if (frequency[c] < frequency[rarest]) rarest = c;
    if (end - begin < frequency[rarest]) continue;
    frequency[rarest] = end - begin;
    axis->class_size[rarest] = sorted[begin];
  }
  for (int64_t i = 0; i < axis->count; i++) {
    uint8_t c = 0;
    while (c < RARE_SIZES && axis->class_size[c] != axis->size[i]) c++;
    axis->size_class[i] = c;
  }
}

/* `counts` has an entry per owner. */
static salvo_status number_locally(struct scope *memory, struct axis *axis, int owners, int mine,
                                   int64_t *counts) {
  zero_bytes(counts, owners * SIZEOF(int64_t));
  for (int64_t i = 0; i < axis->count; i++) {
    axis->local[i] = (int32_t)counts[axis->owner[i]]++;
    axis->most_local = max64(axis->most_local, counts[axis->owner[i]]);
    axis->owner_fingerprint = fingerprint_add(axis->owner_fingerprint, axis->owner[i]);
  }
  axis->local_count = counts[mine];
  axis->local_fingerprint = fingerprint_add(fingerprint_add(axis->size_fingerprint, mine),
                                            (int64_t)axis->owner_fingerprint);
  axis->global = SCOPE_NEW(memory, int32_t, axis->local_count);
  axis->local_size = SCOPE_NEW(memory, int32_t, axis->local_count);
  TRY(memory->status);
  for (int64_t i = 0; i < axis->count; i++) {
    if (axis->owner[i] != mine) continue;
    axis->global[axis->local[i]] = (int32_t)i;
    axis->local_size[axis->local[i]] = axis->size[i];
  }
  return SALVO_SUCCESS;
}

static salvo_status build_axis(struct scope *memory, const salvo_grid *grid, int which,
                               struct axis_arguments given, struct axis *axis) {
  TRY(check_axis(grid, which, given));
  axis->count = given.count;
  axis->size = SCOPE_NEW(memory, int32_t, given.count);
  axis->owner = SCOPE_NEW(memory, int32_t, given.count);
  axis->local = SCOPE_NEW(memory, int32_t, given.count);
  axis->first = SCOPE_NEW(memory, int64_t, given.count + 1);
  axis->size_class = SCOPE_NEW(memory, uint8_t, given.count);
  int64_t *per_hand = SCOPE_NEW(memory, int64_t, grid->period);
  TRY(memory->status);

  for (int64_t i = 0; i < given.count; i++) {
    axis->first[i] = axis->size[i] = given.sizes[i];
    axis->typical += (double)given.sizes[i] * given.sizes[i];
    axis->largest = (int32_t)max64(axis->largest, given.sizes[i]);
    axis->size_fingerprint = fingerprint_add(axis->size_fingerprint, given.sizes[i]);
  }
  axis->typical /= (double)max64(counts_to_starts(axis->first, given.count), 1);
  classify_sizes(axis, axis->local);
  if (given.owners)
    copy_bytes(axis->owner, given.owners, given.count * SIZEOF(int32_t));
  else
    deal_blocks(axis, grid->size[which], grid->period,
                which == ROWS ? grid->size[ROWS] * grid->size[COLS] / grid->period : 1, per_hand);
  return number_locally(memory, axis, grid->size[which], grid->mine[which], per_hand);
}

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
  struct scope scratch = scope_open(draft->memory.pool, LABEL_WORK);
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
    TRY(build_axis(&draft->memory, draft->grid, which, given[which], axis));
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

salvo_status axes_match(const struct axis *x, const char *x_words, const struct axis *y,
                        const char *y_words) {
  if (x->count != y->count || axis_elements(x) != axis_elements(y))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the %s (%" PRId64 " in %" PRId64 " blocks) do not match the %s (%" PRId64
                " in %" PRId64 " blocks)",
                x_words, axis_elements(x), x->count, y_words, axis_elements(y), y->count);
  for (int64_t i = 0; x != y && i < x->count; i++)
    if (x->size[i] != y->size[i])
      return FAIL(SALVO_ERROR_ARGUMENT, "block %" PRId64 " has size %d in the %s, but %d in the %s",
                  i, x->size[i], x_words, y->size[i], y_words);
  return SALVO_SUCCESS;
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
  salvo_distribution draft = {
      .grid = grid, .references = 1, .memory = scope_open(&grid->context->host, LABEL_HANDLES)};
  salvo_distribution *result = SCOPE_NEW(&draft.memory, salvo_distribution, 1);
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
    scope_close(&draft.memory);
    return status;
  }
  grid->references++;
  *result = draft;
  *distribution = result;
  return SALVO_SUCCESS;
}

void salvo_distribution_destroy(salvo_distribution *distribution) {
  if (!distribution || --distribution->references > 0) return;
  salvo_grid_destroy(distribution->grid);
  scope_close(&distribution->memory);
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
