#include "multiply/slices.h"

#include "base/tuning.h"

/* Half of what a panel's 32-bit offsets can reach, to allow for uneven slices. */
#define ADDRESSABLE_ELEMENTS ((int64_t)1 << 31)

static salvo_status count_rounds(const struct request *request, int64_t *rounds) {
  const salvo_grid *grid = request->grid;
  enum { PANEL_ELEMENTS, BLOCKS_PER_ROW };
  int64_t most[2] = {0, 0};
  for (int side = 0; side < SIDES; side++) {
    const struct storage *storage = &request->operand[side]->storage;
    const int images = request->operand[side]->symmetry == SALVO_GENERAL ? 1 : 2;
    const int panels = grid->period / grid->size[ring_axis(side)];
    const int64_t rows = max64(request->outer[ROWS].count / grid->size[ROWS], 1);
    most[PANEL_ELEMENTS] = max64(most[PANEL_ELEMENTS], images * storage->elements / panels);
    most[BLOCKS_PER_ROW] = max64(most[BLOCKS_PER_ROW], images * storage->blocks / panels / rows);
  }
  TRY(comm_reduce_integers(&request->context->comm, REDUCE_MAX, most, COUNT_OF(most)));
  /* Each step visits every row, which should have some blocks for it. */
  const int64_t wanted = ceil_div(most[PANEL_ELEMENTS] * type_bytes(request->type),
                                  request->context->settings.panel_bytes);
  *rounds = max64(min64(wanted, most[BLOCKS_PER_ROW] / BLOCKS_PER_ROW_AND_STEP),
                  most[PANEL_ELEMENTS] / ADDRESSABLE_ELEMENTS + 1);
  return SALVO_SUCCESS;
}

/* An operand's owners along the summed index, if its blocks can stay where they are. */
static const int32_t *inner_owners(const struct request *request, int side) {
  const bool same_grid =
      request->operand[side]->distribution->grid->fingerprint == request->grid->fingerprint;
  if (!same_grid || (request->op[side] & SALVO_OP_TRANSPOSE)) return NULL;
  return operand_axis(request, side, ring_axis(side))->owner;
}

/* The slice within a round that leaves both operands' blocks in place, or else one operand's.
 * `turns` spreads the blocks over slices that are equally good; it has an entry per slice. */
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

salvo_status slices_build(struct slices *slices, const struct request *request,
                          struct scope *scope) {
  const salvo_grid *grid = request->grid;
  const int64_t inner = request->inner->count;
  int64_t rounds = 0;
  TRY(count_rounds(request, &rounds));
  slices->count = rounds * grid->period;
  slices->first = SCOPE_ZEROED(scope, int64_t, slices->count + 1);
  slices->member = SCOPE_NEW(scope, int32_t, inner);
  slices->slice = SCOPE_NEW(scope, int32_t, inner);
  slices->position = SCOPE_NEW(scope, int32_t, inner);
  int64_t *turns = SCOPE_ZEROED(scope, int64_t, grid->period);
  TRY(comm_agree(&request->context->comm, scope->status));

  const int32_t *const owners[SIDES] = {inner_owners(request, SIDE_A),
                                        inner_owners(request, SIDE_B)};
  const int64_t elements_per_round = axis_elements(request->inner) / rounds + 1;
  for (int64_t k = 0; k < inner; k++) {
    const int64_t round = request->inner->first[k] / elements_per_round;
    const int64_t slice = round * grid->period + choose_in_round(grid, owners, k, turns);
    slices->slice[k] = (int32_t)slice;
    slices->position[k] = (int32_t)slices->first[slice]++;
  }
  counts_to_starts(slices->first, slices->count);
  for (int64_t k = 0; k < inner; k++)
    slices->member[slices->first[slices->slice[k]] + slices->position[k]] = (int32_t)k;
  return SALVO_SUCCESS;
}
