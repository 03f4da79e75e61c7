#include "ops/joining.h"

#include "base/tuning.h"
#include "engine/likeness.h"
#include "matrix/listing.h"
#include "matrix/route.h"

struct joining {
  struct operation operation;
  const salvo_matrix *matrix;
  struct ref_list blocks; /* without values; each rank has whole columns */
  struct likeness *rows;
  /* The joined blocks. */
  int64_t count;
  int32_t *size, *owner[AXES];
};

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
    ref->key = ref->col % j->operation.context->comm.size;
    ref->home = HOME_NOWHERE;
  }
  return SALVO_SUCCESS;
}

static void key_by_row(const void *state, struct block_ref *refs, int64_t count) {
  (void)state;
  for (int64_t i = 0; i < count; i++) refs[i].key = refs[i].row;
}

static void compare_in_column(struct likeness *rows, const struct block_ref *refs, int64_t count,
                              int32_t lowest) {
  for (int64_t i = 0; i < count; i++) {
    int64_t weights[3] = {0, 0, 0}; /* of this block, and the two above it */
    for (int64_t earlier = max64(i - 2, 0); earlier <= i; earlier++) {
      const int64_t distance = refs[i].row - refs[earlier].row;
      if (distance < COUNT_OF(weights))
        weights[distance] = weight_of(refs[earlier].log_norm, lowest);
    }
    add_likeness(&rows[refs[i].row], 1, weights[0], weights[1], weights[2]);
  }
}

/* This rank's part of the rows' likenesses. It also takes the memory for the result. */
static salvo_status compare_rows(struct joining *j, int32_t lowest) {
  struct scope *scope = &j->operation.scope;
  const int64_t count = j->matrix->distribution->axis[ROWS].count;
  const int ranks = j->operation.context->comm.size;
  const int64_t columns = ceil_div(count, ranks);
  int64_t *start = SCOPE_NEW(scope, int64_t, columns + 1);
  j->rows = SCOPE_ZEROED(scope, struct likeness, count);
  j->size = SCOPE_ZEROED(scope, int32_t, count);
  for (int axis = 0; axis < AXES; axis++) j->owner[axis] = SCOPE_NEW(scope, int32_t, count);
  TRY(scope->status);
  for (int64_t i = 0; i < j->blocks.count; i++)
    j->blocks.refs[i].key = j->blocks.refs[i].col / ranks;
  TRY(refs_group(&j->blocks, columns, start));
  TRY(refs_sort_each(&j->blocks, columns, start, (struct group_visitor){.before = key_by_row}));
  for (int64_t col = 0; col < columns; col++)
    compare_in_column(j->rows, j->blocks.refs + start[col], start[col + 1] - start[col], lowest);
  return SALVO_SUCCESS;
}

/* Returns how many of the caller's rows and columns get another owner. */
static int64_t cut(struct joining *j) {
  const struct axis *axis = j->matrix->distribution->axis;
  struct run open = {0};
  int64_t moved = 0;
  for (int64_t i = 0; i < axis[ROWS].count; i++) {
    const struct likeness *const line[SIDES] = {&j->rows[i], NULL};
    const struct run alone = run_with((struct run){0}, line, axis[ROWS].size[i]);
    const struct run joined = run_with(open, line, alone.size);
    const bool starts = i == 0 || !run_fits(joined, COARSE_EDGE) ||
                        !joining_pays(open, alone, joined, DEPTH_OVERHEAD);
    open = starts ? alone : joined;
    if (starts) {
      for (int which = 0; which < AXES; which++) j->owner[which][j->count] = axis[which].owner[i];
      j->count++;
    }
    j->size[j->count - 1] += axis[ROWS].size[i];
    for (int which = 0; which < AXES; which++)
      moved += axis[which].owner[i] != j->owner[which][j->count - 1];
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
  TRY(comm_reduce_integers(&context->comm, REDUCE_SUM, (int64_t *)j->rows,
                           rows->count * SIZEOF(struct likeness) / SIZEOF(int64_t)));
  /* Owners that deal out the atoms in turn could give all molecules to a few ranks. */
  const bool keeps_owners = cut(j) * LINES_PER_MOVED_LINE <= AXES * rows->count;
  if ((double)j->count > MOST_JOINED_SHARE * (double)rows->count) return SALVO_SUCCESS;
  return salvo_distribution_create(old->grid, j->count, j->count, j->size, j->size,
                                   keeps_owners ? j->owner[ROWS] : NULL,
                                   keeps_owners ? j->owner[COLS] : NULL, joined);
}

salvo_status find_joined_distribution(const salvo_matrix *matrix, double eps,
                                      salvo_distribution **joined) {
  const struct axis *rows = &matrix->distribution->axis[ROWS];
  *joined = NULL;
  if (rows->count == 0 || 2 * axis_elements(rows) > COARSE_EDGE * rows->count) return SALVO_SUCCESS;
  struct joining j = {.operation = operation_open(TIMER_CONVERT, matrix, NULL, NULL),
                      .matrix = matrix};
  const salvo_status status = find(&j, eps, joined);
  refs_release(&j.blocks);
  return operation_close(&j.operation, status);
}
