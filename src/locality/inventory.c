#include "locality/inventory.h"

#include "base/tuning.h"
#include "engine/filter.h"
#include "matrix/listing.h"
#include "matrix/route.h"

enum { BLOCKS, ELEMENTS, TOTALS };

static void number_units(struct inventory *inventory, const struct axis *joined) {
  inventory->units = joined->count;
  for (int64_t line = 0, unit = 0; line < inventory->lines->count; line++) {
    while (unit + 1 < joined->count && joined->first[unit + 1] <= inventory->lines->first[line])
      unit++;
    inventory->unit[line] = (int32_t)unit;
  }
}

/* Each block is listed for the line of its row, and transposed for that of its column. */
static salvo_status list_blocks(struct inventory *inventory, int64_t *highest, int64_t *totals) {
  const salvo_matrix *matrix = inventory->matrix;
  const int32_t *size = inventory->lines->size;
  struct scope scratch = scope_open(inventory->scope->pool, LABEL_WORK);
  int16_t *log_norms = SCOPE_NEW(&scratch, int16_t, matrix->storage.blocks);
  TRY(scratch.status);
  host_log_norms(&matrix->storage, matrix->type, log_norms);
  const struct listing listing = {.mirror_form = FORM_TRANSPOSE,
                                  .mirrors_diagonal = matrix->symmetry == SALVO_GENERAL,
                                  .log_norms = log_norms};
  const salvo_status status = matrix_list_blocks(matrix, listing, &inventory->blocks);
  scope_close(&scratch);
  TRY(status);
  int64_t kept = 0;
  for (int64_t i = 0; i < inventory->blocks.count; i++) {
    struct block_ref ref = inventory->blocks.refs[i];
    if (size[ref.row] == 0 || size[ref.col] == 0) continue;
    if (ref.log_norm < INT16_MAX) *highest = max64(*highest, ref.log_norm);
    if (inventory_spans(inventory, &ref, COLS)) {
      totals[BLOCKS]++;
      totals[ELEMENTS] += (int64_t)size[ref.row] * size[ref.col];
    }
    ref.key = inventory->unit[ref.row] % inventory->comm->size;
    ref.home = HOME_NOWHERE;
    inventory->blocks.refs[kept++] = ref;
  }
  inventory->blocks.count = kept;
  return SALVO_SUCCESS;
}

static salvo_status begin(struct inventory *inventory, const struct axis *joined, int64_t *highest,
                          int64_t *totals) {
  inventory->unit = SCOPE_NEW(inventory->scope, int32_t, inventory->lines->count);
  inventory->start =
      SCOPE_NEW(inventory->scope, int64_t, share_in_turn(inventory->comm, joined->count) + 1);
  for (int axis = 0; axis < AXES; axis++)
    inventory->work[axis] = axis == ROWS || inventory->matrix->symmetry == SALVO_GENERAL
                                ? SCOPE_ZEROED(inventory->scope, int64_t, joined->count)
                                : inventory->work[ROWS];
  TRY(inventory->scope->status);
  number_units(inventory, joined);
  return list_blocks(inventory, highest, totals);
}

/* A unit of several lines has few elements, so the distance from its first fits beside the norm. */
static void key_by_line_and_norm(const void *state, struct block_ref *refs, int64_t count) {
  const int64_t *first = ((const struct inventory *)state)->lines->first;
  for (int64_t i = 0; i < count; i++)
    refs[i].key =
        (int32_t)((first[refs[i].row] - first[refs[0].row]) * (UINT16_MAX + 1) - refs[i].log_norm);
}

/* As the norms rise, more and more of the other operand's blocks pass the filter. */
static void count_line(struct inventory *inventory, struct block_ref *first, int64_t count,
                       int64_t threshold, int axis) {
  const int32_t *size = inventory->lines->size;
  int64_t passed = 0, width = 0;
  for (int64_t i = count - 1; i >= 0; i--) {
    struct block_ref *ref = &first[i];
    if (!inventory_spans(inventory, ref, axis)) continue;
    for (; passed < count && first[passed].log_norm + ref->log_norm > threshold; passed++)
      if (inventory_spans(inventory, &first[passed], AXES - 1 - axis))
        width += size[first[passed].col];
    ref->offset = width;
    /* A block without products still takes memory. */
    inventory->work[axis][inventory->unit[ref->col]] +=
        (width + 1) * size[ref->row] * size[ref->col];
  }
}

static salvo_status count_products(struct inventory *inventory, int64_t threshold, int axes) {
  struct ref_list *blocks = &inventory->blocks;
  const int64_t mine = share_in_turn(inventory->comm, inventory->units);
  for (int64_t i = 0; i < blocks->count; i++)
    blocks->refs[i].key = inventory->unit[blocks->refs[i].row] / inventory->comm->size;
  TRY(refs_group(blocks, mine, inventory->start));
  TRY(refs_sort_each(blocks, mine, inventory->start,
                     (struct group_visitor){.before = key_by_line_and_norm, .state = inventory}));
  for (int64_t i = 0, count = 0; i < blocks->count; i += count) {
    count = inventory_line_end(inventory, &blocks->refs[i]) - &blocks->refs[i];
    for (int axis = 0; axis < axes; axis++)
      count_line(inventory, &blocks->refs[i], count, threshold, axis);
  }
  return SALVO_SUCCESS;
}

salvo_status inventory_take(struct inventory *inventory, const struct axis *joined, double eps,
                            bool is_relative) {
  struct comm *comm = inventory->comm;
  const struct axis *lines = inventory->lines;
  const int axes = inventory->matrix->symmetry == SALVO_GENERAL ? AXES : 1;
  int64_t highest = INT16_MIN, totals[TOTALS] = {0, 0};
  const salvo_status status = begin(inventory, joined ? joined : lines, &highest, totals);
  TRY(keeping_failure(
      refs_route(comm, &inventory->matrix->context->timers, status, &inventory->blocks,
                 (struct block_shapes){lines->size, lines->size, inventory->matrix->type}),
      status));
  TRY(comm_reduce_integers(comm, REDUCE_MAX, &highest, 1));
  TRY(comm_reduce_integers(comm, REDUCE_SUM, totals, TOTALS));
  inventory->all_blocks = totals[BLOCKS];
  inventory->all_bytes = totals[ELEMENTS] * type_bytes(inventory->matrix->type);

  /* The mean row's threshold stands for all. */
  const int64_t threshold =
      row_threshold(filter_budget(eps, salvo_real(1)), totals[BLOCKS] / max64(lines->count, 1)) +
      (is_relative ? 2 * highest : 0);
  inventory->faintest =
      (int32_t)max64(threshold - highest, highest - (int64_t)BOND_OCTAVES * UNITS_PER_OCTAVE);
  TRY(comm_agree(comm, count_products(inventory, threshold, axes)));
  for (int axis = 0; axis < axes; axis++) {
    TRY(comm_reduce_integers(comm, REDUCE_SUM, inventory->work[axis], inventory->units));
    for (int64_t unit = 0; unit < inventory->units; unit++) inventory->work[axis][unit]++;
  }
  return SALVO_SUCCESS;
}
