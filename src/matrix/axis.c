#include "matrix/axis.h"

#include "base/tuning.h"

#include <stdlib.h>

/* The part of an axis that follows from its sizes, or else the part that follows from its owners.
 */
struct axis_tables {
  struct axis_tables *next; /* in the context */
  int64_t references;
  struct scope memory;
  struct axis axis;
  int owners, mine; /* 0 in the tables of sizes */
};

static const char *const axis_words[AXES] = {"row", "column"};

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

/* ---- Sharing ---- */

static salvo_status add_tables(salvo_context *context, struct axis_tables **tables) {
  struct scope memory = scope_open(&context->host, LABEL_HANDLES);
  *tables = SCOPE_NEW(&memory, struct axis_tables, 1);
  TRY(memory.status);
  **tables = (struct axis_tables){context->axis_tables, .references = 1, .memory = memory};
  context->axis_tables = *tables;
  return SALVO_SUCCESS;
}

static void release_tables(salvo_context *context, struct axis_tables *tables) {
  if (!tables || --tables->references > 0) return;
  struct axis_tables **link = &context->axis_tables;
  while (*link != tables) link = &(*link)->next;
  *link = tables->next;
  struct scope memory = tables->memory;
  scope_close(&memory);
}

static bool are_equal(const int32_t *a, const int32_t *b, int64_t count) {
  return count == 0 || memcmp(a, b, (size_t)count * sizeof *a) == 0;
}

/* ---- Sizes ---- */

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

static salvo_status tabulate_sizes(struct axis_tables *tables, struct axis_arguments given) {
  struct axis *axis = &tables->axis;
  axis->count = given.count;
  axis->size = SCOPE_NEW(&tables->memory, int32_t, given.count);
  axis->first = SCOPE_NEW(&tables->memory, int64_t, given.count + 1);
  axis->size_class = SCOPE_NEW(&tables->memory, uint8_t, given.count);
  TRY(tables->memory.status);
  copy_bytes(axis->size, given.sizes, given.count * SIZEOF(int32_t));
  classify_sizes(axis, (int32_t *)axis->first);
  for (int64_t i = 0; i < given.count; i++) {
    axis->first[i] = given.sizes[i];
    axis->typical += (double)given.sizes[i] * given.sizes[i];
    axis->largest = (int32_t)max64(axis->largest, given.sizes[i]);
    axis->size_fingerprint = fingerprint_add(axis->size_fingerprint, given.sizes[i]);
  }
  axis->typical /= (double)max64(counts_to_starts(axis->first, given.count), 1);
  axis->of_sizes = tables;
  return SALVO_SUCCESS;
}

static salvo_status take_sizes(salvo_context *context, struct axis_arguments given,
                               struct axis *axis) {
  struct axis_tables *tables = context->axis_tables;
  while (tables && !(tables->owners == 0 && tables->axis.count == given.count &&
                     are_equal(tables->axis.size, given.sizes, given.count)))
    tables = tables->next;
  if (tables) {
    tables->references++;
  } else {
    TRY(add_tables(context, &axis->of_sizes));
    TRY(tabulate_sizes(tables = axis->of_sizes, given));
  }
  *axis = tables->axis;
  return SALVO_SUCCESS;
}

/* ---- Owners ---- */

/* Gives runs of blocks in turn to lcm(p, q) virtual owners, the `hands`, and keeps their numbers of
 * elements even. A row's or a column's owner is its hand modulo the grid's size. That alone would
 * leave a band to lcm(p, q) of the ranks, so successive rounds begin at each of `starts` hands.
 * `held` has an entry per hand. */
static void deal_blocks(const struct axis *axis, int owners, int hands, int starts, int64_t *held,
                        int32_t *owner) {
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
    owner[i] = (int32_t)(hand % owners);
  }
}

/* `counts` has an entry per owner. */
static salvo_status tabulate_owners(struct axis_tables *tables, const int32_t *owner,
                                    int64_t *counts) {
  struct axis *axis = &tables->axis;
  axis->owner = SCOPE_NEW(&tables->memory, int32_t, axis->count);
  axis->local = SCOPE_NEW(&tables->memory, int32_t, axis->count);
  TRY(tables->memory.status);
  zero_bytes(counts, tables->owners * SIZEOF(int64_t));
  for (int64_t i = 0; i < axis->count; i++) {
    axis->owner[i] = owner[i];
    axis->local[i] = (int32_t)counts[owner[i]]++;
    axis->most_local = max64(axis->most_local, counts[owner[i]]);
    axis->owner_fingerprint = fingerprint_add(axis->owner_fingerprint, owner[i]);
  }
  axis->local_count = counts[tables->mine];
  axis->local_fingerprint = fingerprint_add(fingerprint_add(axis->size_fingerprint, tables->mine),
                                            (int64_t)axis->owner_fingerprint);
  if (tables->owners == 1) {
    axis->global = axis->local;
    axis->local_size = axis->size;
    return SALVO_SUCCESS;
  }
  axis->global = SCOPE_NEW(&tables->memory, int32_t, axis->local_count);
  axis->local_size = SCOPE_NEW(&tables->memory, int32_t, axis->local_count);
  TRY(tables->memory.status);
  for (int64_t i = 0; i < axis->count; i++) {
    if (owner[i] != tables->mine) continue;
    axis->global[axis->local[i]] = (int32_t)i;
    axis->local_size[axis->local[i]] = axis->size[i];
  }
  return SALVO_SUCCESS;
}

static salvo_status take_owners(const salvo_grid *grid, int which, const int32_t *owner,
                                struct axis *axis, struct scope *scratch) {
  int64_t *per_hand = SCOPE_NEW(scratch, int64_t, grid->period);
  TRY(scratch->status);
  if (!owner) {
    int32_t *dealt = SCOPE_NEW(scratch, int32_t, axis->count);
    if (!dealt) return scratch->status;
    const int starts = which == ROWS ? grid->size[ROWS] * grid->size[COLS] / grid->period : 1;
    deal_blocks(axis, grid->size[which], grid->period, starts, per_hand, dealt);
    owner = dealt;
  }
  struct axis_tables *tables = grid->context->axis_tables;
  while (tables && !(tables->owners == grid->size[which] && tables->mine == grid->mine[which] &&
                     tables->axis.of_sizes == axis->of_sizes &&
                     are_equal(tables->axis.owner, owner, axis->count)))
    tables = tables->next;
  if (tables) {
    tables->references++;
  } else {
    TRY(add_tables(grid->context, &axis->of_owners));
    tables = axis->of_owners;
    tables->axis = *axis;
    tables->owners = grid->size[which];
    tables->mine = grid->mine[which];
    TRY(tabulate_owners(tables, owner, per_hand));
  }
  *axis = tables->axis;
  return SALVO_SUCCESS;
}

/* ---- Whole axes ---- */

salvo_status axis_create(const salvo_grid *grid, int which, struct axis_arguments given,
                         struct axis *axis) {
  TRY(check_axis(grid, which, given));
  TRY(take_sizes(grid->context, given, axis));
  struct scope scratch = scope_open(&grid->context->host, LABEL_WORK);
  const salvo_status status = take_owners(grid, which, given.owners, axis, &scratch);
  scope_close(&scratch);
  return status;
}

void axis_release(salvo_context *context, struct axis *axis) {
  release_tables(context, axis->of_owners);
  release_tables(context, axis->of_sizes);
}

salvo_status axes_match(const struct axis *x, const char *x_words, const struct axis *y,
                        const char *y_words) {
  if (x->count != y->count || axis_elements(x) != axis_elements(y))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the %s (%" PRId64 " in %" PRId64 " blocks) do not match the %s (%" PRId64
                " in %" PRId64 " blocks)",
                x_words, axis_elements(x), x->count, y_words, axis_elements(y), y->count);
  for (int64_t i = 0; x->size != y->size && i < x->count; i++)
    if (x->size[i] != y->size[i])
      return FAIL(SALVO_ERROR_ARGUMENT, "block %" PRId64 " has size %d in the %s, but %d in the %s",
                  i, x->size[i], x_words, y->size[i], y_words);
  return SALVO_SUCCESS;
}
