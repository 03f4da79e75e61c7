#include "schedule/panels.h"

#include "base/tuning.h"

struct builder {
  struct planning *planning;
  const struct layout *layout;
  struct workload *load;
  struct numbering *inner;
  int32_t *slice, *position; /* by the number of k: its slice, and its position in that */
  /* The panel that is being written. */
  int side;
  const struct block_ref *refs;
  struct panel *panel;
};

/* ---- The dimensions ---- */

/* A lone rank keeps even the k that have no blocks, as an engine may take it for the whole. */
static void number_inner(const struct builder *builder) {
  const struct schedule_input *input = builder->planning->input;
  for (int32_t k = 0; input->problem->is_whole && k < builder->inner->all; k++)
    numbering_add(builder->inner, k);
  for (int side = 0; !input->problem->is_whole && side < SIDES; side++)
    for (int64_t i = 0; !travels(builder->planning, side) && i < input->refs[side]->count; i++)
      numbering_add(builder->inner, ref_inner(&input->refs[side]->refs[i], side));
  numbering_close(builder->inner);
}

static salvo_status describe(const struct builder *builder, int which, int64_t count,
                             const int32_t *global) {
  const struct axis *axis = builder->layout->cut[which].axis;
  struct scope *lasting = builder->planning->lasting;
  int32_t *size = SCOPE_NEW(lasting, int32_t, count);
  uint8_t *size_class = SCOPE_NEW(lasting, uint8_t, count);
  TRY(lasting->status);
  for (int64_t i = 0; i < count; i++) {
    size[i] = axis->size[global[i]];
    size_class[i] = axis->size_class[global[i]];
  }
  builder->load->dimension[which] =
      (struct dimension){count, global, size, size_class, axis->typical};
  return SALVO_SUCCESS;
}

/* On a tall grid, a rank's part has the whole matrix's columns, of which a band uses few. */
static void number_columns(struct planning *planning) {
  const struct schedule_input *input = planning->input;
  const struct storage *c = input->problem->c;
  struct numbering *columns = &planning->columns;
  if (input->may_skip_columns) {
    for (int64_t i = 0; !travels(planning, SIDE_B) && i < input->refs[SIDE_B]->count; i++)
      use_column(planning, input->refs[SIDE_B]->refs[i].col);
    for (int64_t i = 0; !planning->choice->reduces && i < c->blocks; i++)
      numbering_add(columns, c->col[i]);
    numbering_close(columns);
  } else {
    columns->count = columns->all;
  }
}

static salvo_status describe_outer(const struct builder *builder, int which) {
  const struct cut *cut = &builder->layout->cut[which];
  const struct numbering *columns = &builder->planning->columns;
  const int64_t count = which == COLS ? columns->count : own_count(cut);
  const bool is_by_owner = own_count(cut) == cut->axis->local_count;
  if (is_by_owner && count == own_count(cut))
    return describe(builder, which, count, cut->axis->global);
  int32_t *global = SCOPE_NEW(builder->planning->lasting, int32_t, count);
  TRY(builder->planning->lasting->status);
  for (int32_t i = 0; i < count; i++) global[i] = i;
  if (count < own_count(cut)) numbering_list(columns, global);
  for (int64_t i = 0; is_by_owner && i < count; i++) global[i] = cut->axis->global[global[i]];
  return describe(builder, which, count, global);
}

static salvo_status slice_inner(struct builder *builder) {
  const struct layout *layout = builder->layout;
  struct scope *lasting = builder->planning->lasting, *temporary = &builder->planning->temporary;
  const int64_t count = builder->inner->count, slices = slice_count(layout);
  int32_t *member = SCOPE_NEW(lasting, int32_t, count);
  int64_t *first = SCOPE_ZEROED(lasting, int64_t, slices + 1);
  int64_t *slice_of_step = SCOPE_NEW(lasting, int64_t, slices);
  TRY(lasting->status);
  int32_t *global = SCOPE_NEW(temporary, int32_t, count);
  builder->slice = SCOPE_NEW(temporary, int32_t, count);
  builder->position = SCOPE_NEW(temporary, int32_t, count);
  TRY(temporary->status);
  numbering_list(builder->inner, global);
  for (int64_t i = 0; i < count; i++) {
    builder->slice[i] = (int32_t)slice_of(layout, global[i]);
    builder->position[i] = (int32_t)first[builder->slice[i]]++;
  }
  counts_to_starts(first, slices);
  for (int64_t i = 0; i < count; i++)
    member[first[builder->slice[i]] + builder->position[i]] = global[i];
  for (int64_t slice = 0; slice < slices; slice++)
    slice_of_step[step_of(layout, SIDE_A, ring_of(layout, SIDE_A)->mine, slice)] = slice;
  builder->load->slices = slices;
  builder->load->slice_first = first;
  builder->load->slice_of_step = slice_of_step;
  /* The rounds of a banded product each touch only a part of C. */
  builder->load->visits = (int)layout->slicing.per_round;
  return describe(builder, INNER, count, member);
}

/* ---- One panel ---- */

/* The place of a block's row or column in its panel. */
static int32_t place_of(const struct builder *builder, int axis, int32_t line) {
  if (axis != outer_dimension(builder->side))
    return builder->position[number_of(builder->inner, line)];
  const int32_t place = place_in_part(&builder->layout->cut[axis], line);
  return axis == COLS ? number_of(&builder->planning->columns, place) : place;
}

/* The order that `struct panel` asks for. Rare sizes of k come last, as they share one class. */
static void set_order(const void *state, struct block_ref *refs, int64_t count) {
  const struct builder *builder = state;
  const struct axis *inner = builder->layout->cut[INNER].axis;
  for (struct block_ref *ref = refs; ref < refs + count; ref++)
    ref->key = builder->side == SIDE_B                    ? -ref->log_norm
               : inner->size_class[ref->col] < RARE_SIZES ? inner->size_class[ref->col] - RARE_SIZES
                                                          : inner->size[ref->col];
}

/* In a local panel, each offset first holds its block's elements. */
static void write_row(const void *state, const struct block_ref *refs, int64_t count) {
  const struct builder *builder = state;
  const bool is_local = builder->panel->sources != NULL;
  struct panel_block *block = builder->panel->blocks + (refs - builder->refs);
  for (const struct block_ref *ref = refs; ref < refs + count; ref++)
    *block++ = (struct panel_block){
        place_of(builder, COLS, ref->col), full_log_norm(ref->log_norm),
        (uint32_t)(is_local ? ref_elements(builder->layout, builder->side, ref) : ref->offset)};
}

/* `start` has each row's place in the list. A panel that is not local has its elements already. */
static salvo_status write_panel(struct builder *builder, int64_t slice, struct ref_list *list,
                                const int64_t *start) {
  struct scope *lasting = builder->planning->lasting;
  struct panel_set *set = &builder->load->side[builder->side];
  struct panel *panel = builder->panel = &set->panels[slice];
  panel->rows = panel_dimension(builder->load, builder->side, ROWS, slice).count;
  const int64_t count = start[panel->rows] - start[0];
  builder->refs = list->refs + start[0];
  panel->sources = set->traffic ? NULL : list->refs + start[0];
  panel->row_start = SCOPE_NEW(lasting, uint32_t, panel->rows + 1);
  panel->blocks = SCOPE_NEW(lasting, struct panel_block, count);
  TRY(lasting->status);
  TRY(refs_sort_each(list, panel->rows, start,
                     (struct group_visitor){set_order, write_row, builder}));
  for (int64_t i = 0; panel->sources && i < count; i++) {
    const uint32_t elements = panel->blocks[i].offset;
    panel->blocks[i].offset = (uint32_t)panel->elements;
    panel->elements += elements;
  }
  if (panel->elements > UINT32_MAX || count > UINT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE,
                "a panel has %" PRId64 " elements in %" PRId64 " blocks; the limit for each is %u",
                panel->elements, count, UINT32_MAX);
  int64_t longest_row = 0;
  for (int64_t row = 0; row <= panel->rows; row++) {
    panel->row_start[row] = (uint32_t)(start[row] - start[0]);
    if (row > 0) longest_row = max64(longest_row, start[row] - start[row - 1]);
  }
  panel_set_count(set, panel, longest_row);
  return SALVO_SUCCESS;
}

/* ---- A side's panels ---- */

/* The rows of all panels are numbered consecutively, slice after slice. */
static int64_t rows_before(const struct builder *builder, int64_t slice) {
  return builder->side == SIDE_A ? slice * builder->load->dimension[ROWS].count
                                 : builder->load->slice_first[slice];
}

static salvo_status build_local(struct builder *builder, struct scope *scope) {
  struct ref_list *list = builder->load->side[builder->side].sources;
  const int64_t rows = rows_before(builder, builder->load->slices);
  if (rows > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "a rank's panels have %" PRId64 " rows; the limit is %d",
                rows, INT32_MAX);
  int64_t *start = SCOPE_NEW(scope, int64_t, rows + 1);
  TRY(scope->status);
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++) {
    struct block_ref *ref = &list->refs[i];
    const int64_t slice = builder->slice[number_of(builder->inner, ref_inner(ref, builder->side))];
    ref->key = (int32_t)rows_before(builder, slice) + place_of(builder, ROWS, ref->row);
  }
  TRY(refs_group(list, rows, start));
  for (int64_t slice = 0; slice < builder->load->slices; slice++)
    TRY(write_panel(builder, slice, list, start + rows_before(builder, slice)));
  return SALVO_SUCCESS;
}

static salvo_status build_arriving(struct builder *builder, struct arrivals *arrivals,
                                   int64_t slice, struct ref_list *list, int64_t *start) {
  const int side = builder->side;
  TRY(refs_create(builder->planning->lasting->pool, arrivals->most_blocks, NULL, list));
  builder->load->side[side].panels[slice].elements =
      arrivals_list(arrivals, builder->planning, side, slice, list);
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++)
    list->refs[i].key = place_of(builder, ROWS, list->refs[i].row);
  TRY(refs_group(list, panel_dimension(builder->load, side, ROWS, slice).count, start));
  return write_panel(builder, slice, list, start);
}

static salvo_status build_side(struct builder *builder, struct arrivals *arrivals,
                               struct scope *scope) {
  struct workload *load = builder->load;
  struct panel_set *set = &load->side[builder->side];
  set->sources = builder->planning->input->refs[builder->side];
  set->panels = SCOPE_ZEROED(builder->planning->lasting, struct panel, load->slices);
  TRY(builder->planning->lasting->status);
  if (!set->traffic) return build_local(builder, scope);
  int64_t *start =
      SCOPE_NEW(scope, int64_t, load->dimension[operand_dimension(builder->side, ROWS)].count + 1);
  salvo_status status = scope->status;
  for (int64_t slice = 0; status == SALVO_SUCCESS && slice < load->slices; slice++) {
    struct ref_list list = {0};
    status = build_arriving(builder, arrivals, slice, &list, start);
    refs_release(&list);
  }
  return status;
}

salvo_status panels_build(struct planning *planning, struct arrivals arrivals[SIDES]) {
  struct builder builder = {planning, planning->layout, planning->load, .inner = &planning->inner};
  number_inner(&builder);
  number_columns(planning);
  for (int axis = 0; axis < AXES; axis++) TRY(describe_outer(&builder, axis));
  TRY(slice_inner(&builder));
  for (builder.side = 0; builder.side < SIDES; builder.side++) {
    struct scope scope = scope_open(planning->lasting->pool, LABEL_WORK);
    const salvo_status status = build_side(&builder, &arrivals[builder.side], &scope);
    scope_close(&scope);
    TRY(status);
  }
  return SALVO_SUCCESS;
}
