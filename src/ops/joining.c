#include "ops/joining.h"

#include "base/tuning.h"
#include "engine/likeness.h"
#include "matrix/listing.h"
#include "matrix/route.h"

/* A row is compared with so many before it. */
enum { LOOKBACK = 2 };

struct joining {
  struct operation operation;
  const salvo_matrix *matrix;
  /* The ranks judge runs of so many block rows, in order. */
  int64_t run_length;
  salvo_range judged;
  struct ref_list blocks;      /* without values; those of the judged rows and the ones before */
  struct likeness *likenesses; /* of the judged rows */
  bool *starts;                /* for each block row, whether a joined one starts there */
  /* The joined blocks. */
  int64_t count;
  int32_t *size, *owner[AXES];
};

static bool next_rank_needs(const struct joining *j, int64_t row) {
  const int64_t next_run = round_up(row + 1, j->run_length);
  return next_run <= row + LOOKBACK && next_run < j->matrix->distribution->axis[ROWS].count;
}

static salvo_status repeat_for_next_rank(struct joining *j) {
  struct ref_list *blocks = &j->blocks, longer = {0};
  int64_t count = blocks->count;
  for (int64_t i = 0; i < blocks->count; i++) count += next_rank_needs(j, blocks->refs[i].row);
  if (count == blocks->count) return SALVO_SUCCESS;
  TRY(refs_create(blocks->pool, count, NULL, &longer));
  for (int64_t i = 0, to = 0; i < blocks->count; i++) {
    longer.refs[to++] = blocks->refs[i];
    if (!next_rank_needs(j, blocks->refs[i].row)) continue;
    longer.refs[to] = blocks->refs[i];
    longer.refs[to++].key++;
  }
  refs_release(blocks);
  *blocks = longer;
  return SALVO_SUCCESS;
}

static salvo_status list_blocks(struct joining *j, int64_t *highest) {
  const struct storage *storage = &j->matrix->storage;
  int16_t *log_norms = SCOPE_NEW(&j->operation.scope, int16_t, storage->blocks);
  TRY(j->operation.scope.status);
  host_log_norms(storage, j->matrix->type, log_norms);
  TRY(matrix_list_blocks(
      j->matrix,
      (struct listing){.mirror_form = matrix_mirror_form(j->matrix), .log_norms = log_norms},
      &j->blocks));
  for (struct block_ref *ref = j->blocks.refs; ref < j->blocks.refs + j->blocks.count; ref++) {
    *highest = max64(*highest, ref->log_norm);
    ref->key = (int32_t)(ref->row / j->run_length);
    ref->home = HOME_NOWHERE;
  }
  return repeat_for_next_rank(j);
}

static void key_by_column(const void *state, struct block_ref *refs, int64_t count) {
  (void)state;
  for (int64_t i = 0; i < count; i++) refs[i].key = refs[i].col;
}

/* `start` has the starts of the rows before it, of the row, and of the next. */
static struct likeness compare_row(const struct block_ref *refs, const int64_t *start,
                                   int32_t lowest) {
  struct likeness likeness = {0};
  int64_t at[LOOKBACK] = {start[0], start[1]};
  for (int64_t i = start[LOOKBACK]; i < start[LOOKBACK + 1]; i++) {
    int64_t weights[LOOKBACK] = {0, 0}; /* of the blocks above this one, the nearest last */
    for (int row = 0; row < LOOKBACK; row++) {
      while (at[row] < start[row + 1] && refs[at[row]].col < refs[i].col) at[row]++;
      if (at[row] < start[row + 1] && refs[at[row]].col == refs[i].col)
        weights[row] = weight_of(refs[at[row]].log_norm, lowest);
    }
    add_likeness(&likeness, 1, weight_of(refs[i].log_norm, lowest), weights[1], weights[0]);
  }
  return likeness;
}

static salvo_status compare_rows(struct joining *j, int32_t lowest) {
  struct scope *scope = &j->operation.scope;
  const int64_t rows = j->judged.end - j->judged.begin;
  int64_t *start = SCOPE_NEW(scope, int64_t, LOOKBACK + rows + 1);
  j->likenesses = SCOPE_NEW(scope, struct likeness, rows);
  j->starts = SCOPE_ZEROED(scope, bool, j->matrix->distribution->axis[ROWS].count);
  TRY(scope->status);
  for (int64_t i = 0; i < j->blocks.count; i++)
    j->blocks.refs[i].key = (int32_t)(j->blocks.refs[i].row - j->judged.begin + LOOKBACK);
  TRY(refs_group(&j->blocks, LOOKBACK + rows, start));
  TRY(refs_sort_each(&j->blocks, LOOKBACK + rows, start,
                     (struct group_visitor){.before = key_by_column}));
  for (int64_t row = 0; row < rows; row++)
    j->likenesses[row] = compare_row(j->blocks.refs, start + row, lowest);
  refs_release(&j->blocks);
  return SALVO_SUCCESS;
}

/* Each rank takes over the joined row that the one before has left open, so the cuts are the same
 * for any number of ranks. */
static salvo_status cut(struct joining *j) {
  struct comm *comm = &j->operation.context->comm;
  const struct axis *rows = &j->matrix->distribution->axis[ROWS];
  struct run open = {0};
  if (j->judged.begin == j->judged.end) return SALVO_SUCCESS;
  if (j->judged.begin > 0) comm_receive(comm, comm->rank - 1, &open, sizeof open);
  const salvo_status received = comm_wait(comm);
  for (int64_t i = j->judged.begin; received == SALVO_SUCCESS && i < j->judged.end; i++) {
    const struct likeness *const line[SIDES] = {&j->likenesses[i - j->judged.begin], NULL};
    const struct run alone = run_with((struct run){0}, line, rows->size[i]);
    const struct run joined = run_with(open, line, alone.size);
    j->starts[i] = i == 0 || !run_fits(joined, COARSE_EDGE) ||
                   !joining_pays(open, alone, joined, DEPTH_OVERHEAD);
    open = j->starts[i] ? alone : joined;
  }
  if (j->judged.end < rows->count) comm_send(comm, comm->rank + 1, &open, sizeof open);
  return keeping_failure(comm_wait(comm), received);
}

/* Returns how many of the caller's rows and columns get another owner. */
static int64_t list_joined(struct joining *j) {
  const struct axis *axis = j->matrix->distribution->axis;
  int64_t moved = 0;
  for (int64_t i = 0, joined = -1; i < axis[ROWS].count; i++) {
    joined += j->starts[i];
    j->size[joined] += axis[ROWS].size[i];
    for (int which = 0; which < AXES; which++) {
      if (j->starts[i]) j->owner[which][joined] = axis[which].owner[i];
      moved += axis[which].owner[i] != j->owner[which][joined];
    }
  }
  return moved;
}

static salvo_status find(struct joining *j, double eps, salvo_distribution **joined) {
  salvo_context *context = j->operation.context;
  const salvo_distribution *old = j->matrix->distribution;
  const struct axis *rows = &old->axis[ROWS];
  int64_t highest = INT16_MIN;
  TRY(operation_begin(&j->operation, SALVO_SUCCESS, NEEDS_HOST));
  TRY(refs_route(&context->comm, &context->timers, list_blocks(j, &highest), &j->blocks,
                 (struct block_shapes){rows->size, rows->size, j->matrix->type}));
  TRY(comm_reduce_integers(&context->comm, REDUCE_MAX, &highest, 1));
  TRY(comm_agree(&context->comm,
                 compare_rows(j, (int32_t)highest + UNITS_PER_OCTAVE * ilogb(eps))));
  TRY(comm_agree(&context->comm, cut(j)));
  TRY(comm_or_bytes(&context->comm, j->starts, rows->count * SIZEOF(bool)));
  for (int64_t i = 0; i < rows->count; i++) j->count += j->starts[i];
  if ((double)j->count > MOST_JOINED_SHARE * (double)rows->count) return SALVO_SUCCESS;
  struct scope *scope = &j->operation.scope;
  j->size = SCOPE_ZEROED(scope, int32_t, j->count);
  for (int which = 0; which < AXES; which++) j->owner[which] = SCOPE_NEW(scope, int32_t, j->count);
  TRY(comm_agree(&context->comm, scope->status));
  /* Owners that deal out the atoms in turn could give all molecules to a few ranks. */
  const bool keeps_owners = list_joined(j) * LINES_PER_MOVED_LINE <= AXES * rows->count;
  return salvo_distribution_create(old->grid, j->count, j->count, j->size, j->size,
                                   keeps_owners ? j->owner[ROWS] : NULL,
                                   keeps_owners ? j->owner[COLS] : NULL, joined);
}

salvo_status find_joined_distribution(const salvo_matrix *matrix, double eps,
                                      salvo_distribution **joined) {
  const struct axis *rows = &matrix->distribution->axis[ROWS];
  *joined = NULL;
  if (rows->count == 0 || 2 * axis_elements(rows) > COARSE_EDGE * rows->count) return SALVO_SUCCESS;
  const struct comm *comm = &matrix->context->comm;
  const int64_t length = max64(ceil_div(rows->count, comm->size), LOOKBACK);
  struct joining j = {.operation = operation_open(TIMER_CONVERT, matrix, NULL, NULL),
                      .matrix = matrix,
                      .run_length = length,
                      .judged = {min64(comm->rank * length, rows->count),
                                 min64((comm->rank + 1) * length, rows->count)}};
  const salvo_status status = find(&j, eps, joined);
  refs_release(&j.blocks);
  return operation_close(&j.operation, status);
}
