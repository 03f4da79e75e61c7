#include "schedule/layout.h"

#include "base/tuning.h"

/* Half of what a panel's 32-bit offsets can reach, to allow for uneven slices. */
#define ADDRESSABLE_ELEMENTS ((int64_t)1 << 31)

/* The axis of the grid that an operand's ring runs along, which is also its summed axis. */
static int ring_axis(int side) {
  return side == SIDE_A ? COLS : ROWS;
}

static salvo_status count_rounds(const struct layout *layout, const struct schedule_input *input,
                                 int64_t *rounds) {
  const salvo_grid *grid = layout->grid;
  enum { PANEL_ELEMENTS, BLOCKS_PER_ROW };
  int64_t most[2] = {0, 0};
  for (int side = 0; side < SIDES; side++) {
    const struct operand *operand = &input->problem->operand[side];
    const int images = operand->mirror_form ? 2 : 1;
    const int panels = grid->period / layout->ring[side].size;
    const int64_t rows = max64(layout->axis[ROWS]->count / grid->size[ROWS], 1);
    most[PANEL_ELEMENTS] =
        max64(most[PANEL_ELEMENTS], images * operand->storage->elements / panels);
    most[BLOCKS_PER_ROW] =
        max64(most[BLOCKS_PER_ROW], images * operand->storage->blocks / panels / rows);
  }
  TRY(comm_reduce_integers(layout->comm, REDUCE_MAX, most, COUNT_OF(most)));
  const int64_t wanted =
      ceil_div(most[PANEL_ELEMENTS] * type_bytes(input->problem->type), input->panel_bytes);
  /* Each step visits every row, so a row should have some blocks in each. */
  *rounds = max64(min64(wanted, most[BLOCKS_PER_ROW] / BLOCKS_PER_ROW_AND_STEP),
                  most[PANEL_ELEMENTS] / ADDRESSABLE_ELEMENTS + 1);
  return SALVO_SUCCESS;
}

/* An operand's owners along the summed index, or NULL if its blocks must move in any case. */
static const int32_t *inner_owners(const struct schedule_input *input, int side) {
  const bool same_grid = input->operand[side]->grid->fingerprint == input->c->grid->fingerprint;
  if (!same_grid || (input->problem->operand[side].op & SALVO_OP_TRANSPOSE)) return NULL;
  return input->operand[side]->axis[ring_axis(side)].owner;
}

/* Finds the slice within a round that leaves both operands' blocks of inner block k with their
 * owners, or else one operand's. `turns` counts the blocks of each owner, to spread them over the
 * slices that are equally good. */
static int choose_in_round(const salvo_grid *grid, const int32_t *const owners[SIDES], int64_t k,
                           int64_t *turns) {
  const int p = grid->size[ROWS], q = grid->size[COLS];
  if (owners[SIDE_A] && owners[SIDE_B])
    for (int slice = owners[SIDE_A][k]; slice < grid->period; slice += q)
      if (slice % p == owners[SIDE_B][k]) return slice;
  const int side = owners[SIDE_A] ? SIDE_A : SIDE_B;
  const int owner = owners[side] ? owners[side][k] : 0;
  const int ring = owners[side] ? grid->size[ring_axis(side)] : 1;
  return (int)((owner + ring * turns[owner]++) % grid->period);
}

salvo_status layout_build(struct layout *layout, const struct schedule_input *input,
                          struct scope *scope) {
  const salvo_grid *grid = input->c->grid;
  const bool transposes_a = input->problem->operand[SIDE_A].op & SALVO_OP_TRANSPOSE;
  const struct axis *inner = &input->operand[SIDE_A]->axis[transposes_a ? ROWS : COLS];
  *layout = (struct layout){.comm = input->comm,
                            .grid = grid,
                            .axis = {&input->c->axis[ROWS], &input->c->axis[COLS], inner}};
  for (int side = 0; side < SIDES; side++)
    layout->ring[side] = (struct ring){grid->size[ring_axis(side)], grid->mine[ring_axis(side)]};
  int64_t rounds = 0;
  TRY(count_rounds(layout, input, &rounds));
  layout->slices = rounds * grid->period;
  layout->slice_first = SCOPE_ZEROED(scope, int64_t, layout->slices + 1);
  layout->member = SCOPE_NEW(scope, int32_t, inner->count);
  layout->slice = SCOPE_NEW(scope, int32_t, inner->count);
  layout->position = SCOPE_NEW(scope, int32_t, inner->count);
  int64_t *turns = SCOPE_ZEROED(scope, int64_t, grid->period);
  TRY(comm_agree(layout->comm, scope->status));

  const int32_t *const owners[SIDES] = {inner_owners(input, SIDE_A), inner_owners(input, SIDE_B)};
  const int64_t elements_per_round = axis_elements(inner) / rounds + 1;
  for (int64_t k = 0; k < inner->count; k++) {
    const int64_t round = inner->first[k] / elements_per_round;
    const int64_t slice = round * grid->period + choose_in_round(grid, owners, k, turns);
    layout->slice[k] = (int32_t)slice;
    layout->position[k] = (int32_t)layout->slice_first[slice]++;
  }
  counts_to_starts(layout->slice_first, layout->slices);
  for (int64_t k = 0; k < inner->count; k++)
    layout->member[layout->slice_first[layout->slice[k]] + layout->position[k]] = (int32_t)k;
  return SALVO_SUCCESS;
}

salvo_status layout_describe(const struct layout *layout, struct workload *load,
                             struct scope *scope) {
  load->slices = layout->slices;
  load->slice_first = layout->slice_first;
  /* The rounds of a banded product each touch only a part of C. */
  load->visits = layout->grid->period;
  for (int which = 0; which < DIMENSIONS; which++) {
    const struct axis *axis = layout->axis[which];
    const int32_t *global = which == INNER ? layout->member : axis->global;
    const int64_t count = which == INNER ? axis->count : axis->local_count;
    int32_t *size = SCOPE_NEW(scope, int32_t, count);
    uint8_t *size_class = SCOPE_NEW(scope, uint8_t, count);
    TRY(scope->status);
    for (int64_t i = 0; i < count; i++) {
      size[i] = axis->size[global[i]];
      size_class[i] = axis->size_class[global[i]];
    }
    load->dimension[which] = (struct dimension){count, global, size, size_class, axis->typical};
  }
  return SALVO_SUCCESS;
}
