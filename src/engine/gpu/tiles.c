#include "engine/gpu/tiles.h"

#include "base/tuning.h"
#include "device/arrays.h"
#include "device/launch.h"

static struct device *device_of(const struct tiled_product *p) {
  return p->scratch->device;
}

static struct tiling_arrays outer_of(const struct tiled_product *p, int side) {
  return p->tiling[outer_dimension(side)].arrays;
}

struct mixing tiles_mixing(const struct settings *settings, const struct problem *problem,
                           enum kernel_family family, int64_t edge) {
  if (!may_mix(problem, settings) || family != FAMILY_FMA) return (struct mixing){0};
  const int parts = type_parts(problem->type);
  return filter_mixing(problem->eps, problem->alpha, parts, parts * edge, 0);
}

/* ---- The operands ---- */

static void mark_operand(const struct tiled_product *p, int side, struct set *set) {
  const struct tiling *inner = &p->tiling[INNER];
  const struct tiled_operand *operand = &p->side[side];
  const bool cuts_blocks = inner->cuts_lines || p->tiling[outer_dimension(side)].cuts_lines;
  *set = (struct set){.scratch = p->scratch,
                      .rows = side == SIDE_A ? p->slices * p->shape.group_rows : inner->spans,
                      .cols = side == SIDE_A ? inner->spans << p->shape.group_shift
                                             : p->tiling[COLS].spans,
                      .most_additions = cuts_blocks ? UNKNOWN_ADDITIONS : operand->ref_count};
  while (set_wants_additions(set))
    LAUNCH(device_of(p), mark_tiles, set->arrays, operand->refs, outer_of(p, side), inner->arrays,
           operand->ref_count, side, p->shape);
}

static salvo_status list_operand(struct tiled_product *p, int side, struct set *set,
                                 struct error_budget budget) {
  struct tiled_operand *operand = &p->side[side];
  struct tile_arrays *tiles = &operand->tiles;
  operand->tile_count = set->members;
  TRY(set_list(set, side == SIDE_B, &tiles->list));
  tiles->log_norm = scratch_filled(p->scratch, set->members, SIZEOF(int32_t), LOG_NORM_OF_NO_BLOCK);
  tiles->cells = scratch_filled(p->scratch, cell_row(p->shape, side, set->members, 0),
                                SIZEOF(struct cell), LOG_NORM_OF_NO_BLOCK);
  TRY(p->scratch->status);
  LAUNCH(device_of(p), fill_cells, *tiles, operand->refs, outer_of(p, side),
         p->tiling[INNER].arrays, operand->row_blocks, operand->ref_count, side, p->shape, budget);
  return SALVO_SUCCESS;
}

static salvo_status find_slices(struct tiled_product *p) {
  const struct slice_start end = {p->tiling[INNER].spans,
                                  {p->side[SIDE_A].tile_count, p->side[SIDE_B].tile_count}};
  p->starts[0] = (struct slice_start){0};
  p->starts[p->slices] = end;
  if (p->slices == 1) return SALVO_SUCCESS;
  const struct fetch fetch = {p->starts, SCRATCH_NEW(p->scratch, struct slice_start, p->slices),
                              p->slices * SIZEOF(struct slice_start)};
  TRY(p->scratch->status);
  LAUNCH(device_of(p), find_slices, p->side[SIDE_A].tiles.list.row_start,
         p->side[SIDE_B].tiles.list.row_start, p->tiling[INNER].arrays.spans, fetch.from, p->slices,
         end.span, p->shape.group_rows);
  return device_fetch(device_of(p), &fetch, 1);
}

/* The smallest tiles need wide groups to use each load a few times. With many blocks in a tile, a
 * wide group would have too many cells. */
static int group_shift_of(const struct tiled_product *p) {
  const int64_t cells = p->tiling[ROWS].most_parts * p->tiling[COLS].most_parts;
  return p->edge == FRAGMENT && cells <= CELLS_IN_WIDE_GROUPS_TILE ? 2 : 1;
}

salvo_status tiles_index(struct tiled_product *p, struct error_budget budget) {
  p->shape = (struct tile_shape){p->edge,
                                 {p->tiling[ROWS].most_parts, p->tiling[COLS].most_parts},
                                 p->tiling[INNER].most_parts,
                                 group_shift_of(p),
                                 ceil_div(p->tiling[ROWS].spans, 1 << group_shift_of(p)),
                                 p->slices};
  if (max64(max64(p->side[SIDE_A].ref_count, p->side[SIDE_B].ref_count),
            p->slices * p->shape.group_rows) > INT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "an operand on a device has up to %d blocks", INT32_MAX);
  p->flag = SCRATCH_NEW(p->scratch, int32_t, 1);
  struct set sets[SIDES];
  for (int side = 0; side < SIDES; side++) mark_operand(p, side, &sets[side]);
  TRY(sets_count(sets, SIDES));
  for (int side = 0; side < SIDES; side++) TRY(list_operand(p, side, &sets[side], budget));
  return find_slices(p);
}

/* ---- C ---- */

salvo_status tiles_find_groups(struct tiled_product *p, const struct c_blocks *c) {
  const struct tiling *rows = &p->tiling[ROWS], *cols = &p->tiling[COLS];
  const bool has_bound = c && !rows->cuts_lines && !cols->cuts_lines;
  struct set set = {.scratch = p->scratch,
                    .rows = p->shape.group_rows,
                    .cols = ceil_div(cols->spans, 1 << p->shape.group_shift),
                    .most_additions = has_bound ? c->blocks : UNKNOWN_ADDITIONS};
  while (set_wants_additions(&set)) {
    if (c)
      LAUNCH(device_of(p), mark_groups, set.arrays, c->arrays, rows->arrays, cols->arrays,
             c->blocks, c->rows, p->shape.group_shift);
    else
      LAUNCH(device_of(p), mark_products, set.arrays, p->side[SIDE_A].tiles, p->side[SIDE_B].tiles,
             p->side[SIDE_A].tile_count, p->shape);
  }
  TRY(sets_count(&set, 1));
  struct list_arrays list;
  TRY(set_list(&set, false, &list));
  p->group_count = set.members;
  p->groups = (struct group_arrays){list.row, list.col, .rows = rows->arrays, .cols = cols->arrays};
  p->groups.cells = SCRATCH_NEW(p->scratch, int32_t, tiles_cell_count(p));
  p->groups.order = SCRATCH_NEW(p->scratch, int32_t, p->group_count);
  TRY(p->scratch->status);
  LAUNCH(device_of(p), order_groups, list, p->groups.order, p->group_count, set.rows);
  return SALVO_SUCCESS;
}

void tiles_locate(const struct tiled_product *p, const struct c_blocks *c, bool skips_large) {
  LAUNCH(device_of(p), locate, p->groups, c->arrays, tiles_cell_count(p), skips_large, p->shape);
}

void tiles_survey(const struct tiled_product *p, struct device_tally tally,
                  const struct axis_lines *lines, struct half_rule stored) {
  const struct axis_lines none = {0};
  LAUNCH(device_of(p), survey, p->groups, p->side[SIDE_A].tiles, p->side[SIDE_B].tiles,
         p->tiling[INNER].arrays, lines ? *lines : none, tally.counters, tiles_cell_count(p),
         tally.copies, lines != NULL, p->shape, stored, p->mixing);
}

salvo_status tally_fetch(struct device *device, struct device_tally from, enum kernel_family family,
                         struct tally *tally) {
  int64_t counters[TALLY_COUNTERS];
  if (from.copies > 1) LAUNCH(device, add_tallies, from.counters, TALLY_COUNTERS, from.copies);
  TRY(device_fetch(device, &(struct fetch){counters, from.counters, sizeof counters}, 1));
  struct tally part = {0};
  memcpy(part.products, counters, sizeof part.products);
  part.flop[KERNEL_CHOICES + family] = 2 * counters[TALLY_OF_TILES];
  part.flop[KERNEL_CHOICES + FAMILY_LARGE] = 2 * counters[TALLY_OF_LARGE];
  part.single_flop = 2 * counters[TALLY_IN_SINGLE];
  tally_add(tally, &part);
  return SALVO_SUCCESS;
}

/* ---- Values ---- */

static int64_t tiles_in(const struct tiled_product *p, int side, int64_t slice) {
  return p->starts[slice + 1].tile[side] - p->starts[slice].tile[side];
}

static int64_t full_precision_bytes(const struct tiled_product *p, int side) {
  int64_t most = 0;
  for (int64_t slice = 0; slice < p->slices; slice++) most = max64(most, tiles_in(p, side, slice));
  return most * p->edge * p->edge * type_bytes(p->type);
}

int64_t tiles_bytes(const struct tiled_product *p, int side) {
  const int64_t bytes = full_precision_bytes(p, side);
  return p->mixing.margin ? bytes + bytes / 2 : bytes;
}

/* The floats follow the doubles. */
static struct acc_memory singles_of(const struct tiled_product *p, int side) {
  if (!p->mixing.margin) return (struct acc_memory){0};
  return acc_at(p->side[side].values, full_precision_bytes(p, side));
}

void tiles_pack(const struct tiled_product *p, int side, int64_t slice, struct acc_memory from,
                salvo_scalar alpha) {
  const struct tiled_operand *operand = &p->side[side];
  if (side == SIDE_A) LAUNCH(device_of(p), fill, p->flag, 1, 0);
  LAUNCH_TYPED(device_of(p), p->type, pack, operand->tiles, operand->refs, outer_of(p, side),
               p->tiling[INNER].arrays, from, operand->values, singles_of(p, side), p->flag,
               tiles_in(p, side, slice) * p->edge * p->edge / FRAGMENT, side,
               p->starts[slice].tile[side], p->shape, factor_of(alpha), p->mixing);
}

int64_t count_layers(const struct settings *settings, int64_t row_spans, int64_t col_spans,
                     int64_t inner_spans) {
  const int64_t groups = max64(ceil_div(row_spans, 2) * ceil_div(col_spans, 2), 1);
  return max64(min64(GROUPS_TO_FILL_A_DEVICE / groups, inner_spans / settings->spans_per_layer), 1);
}

/* A display's driver ends a kernel that runs for seconds, so the patches go in several launches.
 * Those that only stand by for the tensor cores go in one, of few threads. */
static void multiply_patches(const struct tiled_product *p, struct multiply_arguments *m) {
  const int64_t patches = m->layers * p->group_count * patches_per_group(p->shape);
  const int64_t step = m->needs_flag ? patches : PATCHES_PER_LAUNCH;
  for (m->first_patch = 0; m->first_patch < patches; m->first_patch = m->end_patch) {
    m->end_patch = min64(m->first_patch + step, patches);
    m->count = min64(m->end_patch - m->first_patch, m->needs_flag ? STANDBY_THREADS : step);
    device_launch(device_of(p), &(struct acc_launch){KERNEL_multiply, p->type, m});
  }
}

void tiles_accumulate(const struct tiled_product *p, int64_t slice, const struct c_blocks *c,
                      int64_t layers, struct acc_memory partial) {
  struct device *device = device_of(p);
  const bool uses_tensor_cores = p->family == FAMILY_TENSOR;
  /* Adding -0 changes nothing, not even the sign of a zero. */
  axpy_array(device, p->type, partial, partial, (layers - 1) * c->elements, AXPY_FILL,
             (salvo_scalar){-0.0, -0.0});
  struct multiply_arguments arguments = {.groups = p->groups,
                                         .a = p->side[SIDE_A].tiles,
                                         .b = p->side[SIDE_B].tiles,
                                         .inner = p->tiling[INNER].arrays,
                                         .a_values = p->side[SIDE_A].values,
                                         .b_values = p->side[SIDE_B].values,
                                         .a_singles = singles_of(p, SIDE_A),
                                         .b_singles = singles_of(p, SIDE_B),
                                         .c_offset = c->arrays.offset,
                                         .c_values = c->arrays.values,
                                         .partial = partial,
                                         .flag = p->flag,
                                         .count = layers * p->group_count,
                                         .group_count = p->group_count,
                                         .layers = layers,
                                         .c_elements = c->elements,
                                         .needs_flag = uses_tensor_cores,
                                         .slice = slice,
                                         .end_span = p->starts[slice + 1].span,
                                         .start = p->starts[slice],
                                         .shape = p->shape,
                                         .mixing = p->mixing};
  if (uses_tensor_cores)
    device_launch(device, &(struct acc_launch){KERNEL_tensor, p->type, &arguments});
  multiply_patches(p, &arguments);
  if (layers > 1)
    LAUNCH_TYPED(device, p->type, add_layers, c->arrays.values, partial,
                 c->elements * type_parts(p->type), layers - 1);
}
