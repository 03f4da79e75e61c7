#include "engine/gpu/resident.h"

#include "base/tuning.h"
#include "device/launch.h"
#include "device/steps.h"
#include "engine/gpu/buffers.h"
#include "engine/gpu/large.h"
#include "engine/gpu/norms.h"
#include "engine/gpu/operands.h"

static struct device *device_of(const struct resident *r) {
  return r->job->resources->device;
}

static struct c_blocks blocks_of(const struct storage *storage) {
  return (struct c_blocks){storage_arrays(storage), storage->rows, storage->blocks,
                           storage->elements};
}

/* ---- The operands ---- */

/* A workload's panels are packed by the host's index, so the device needs only their values. */
static salvo_status bring_matrices(const struct resident *r) {
  const struct problem *problem = r->job->problem;
  const struct workload *load = r->job->load;
  for (int side = 0; side < SIDES; side++) {
    struct storage *storage = problem->operand[side].storage;
    TRY(load ? dual_bring(&storage->values, device_of(r)) : storage_bring(storage, device_of(r)));
    if (load) TRY(dual_bring(&load->side[side].sources->received, device_of(r)));
  }
  if (!reads_old_c(problem) && !problem->retain_sparsity) return SALVO_SUCCESS;
  return storage_bring(problem->c, device_of(r));
}

static salvo_status find_tilings(struct resident *r) {
  const struct problem *problem = r->job->problem;
  const int64_t large_edge =
      r->uses_blas ? r->job->resources->settings->device_large_edge : INT64_MAX;
  r->has_small_blocks = !r->uses_blas;
  for (int which = 0; which < DIMENSIONS; which++) {
    const struct extent *extent = &problem->extent[which];
    const struct line_list lines =
        which == INNER && r->job->load ? sliced_lines(extent, r->job->load) : local_lines(extent);
    TRY(device_tiling(device_of(r), &lines, r->format, which == INNER ? INT64_MAX : large_edge,
                      &r->product.tiling[which]));
    for (int64_t i = 0; which != INNER && !r->has_small_blocks && i < lines.count; i++)
      r->has_small_blocks = extent->size[lines.global[i]] < large_edge;
  }
  return SALVO_SUCCESS;
}

static salvo_status upload_panel_refs(struct resident *r, int side) {
  struct tiled_operand *operand = &r->product.side[side];
  struct pool *host = r->job->resources->host;
  operand->ref_count = r->job->load->side[side].blocks;
  struct block_ref *refs =
      host_alloc(host, LABEL_WORK, operand->ref_count, SIZEOF(struct block_ref));
  if (!refs) return SALVO_ERROR_MEMORY;
  operand_list_panels(r->job->problem, r->job->load, side, false, refs);
  operand->refs = scratch_upload(&r->scratch, refs, operand->ref_count, SIZEOF(struct block_ref));
  host_free(host, refs);
  return r->scratch.status;
}

static salvo_status index_operands(struct resident *r) {
  const struct problem *problem = r->job->problem;
  const struct workload *load = r->job->load;
  struct tiled_product *product = &r->product;
  *product = (struct tiled_product){&r->scratch, problem->type, r->family, r->format.edge,
                                    .slices = load ? load->slices : 1};
  product->mixing = tiles_mixing(r->job->resources->settings, problem, r->family, r->format.edge);
  product->starts = SCOPE_NEW(&r->scope, struct slice_start, product->slices + 1);
  TRY(r->scope.status);
  TRY(find_tilings(r));
  if (!load) TRY(operands_list_stored(problem, product));
  for (int side = 0; load && side < SIDES; side++) TRY(upload_panel_refs(r, side));
  return tiles_index(product, filter_budget(problem->eps, problem->alpha));
}

/* ---- C ---- */

static salvo_status take_tally(struct resident *r) {
  r->tally.copies = 1;
  while (r->tally.copies < min64(tiles_cell_count(&r->product) / CELLS_PER_TALLY, MOST_TALLIES))
    r->tally.copies *= 2;
  r->tally.counters = SCRATCH_ZEROED(&r->scratch, int64_t, r->tally.copies * TALLY_COUNTERS);
  return r->scratch.status;
}

static salvo_status retain_pattern(struct resident *r) {
  const struct problem *problem = r->job->problem;
  const struct c_blocks old = blocks_of(problem->c);
  TRY(tiles_find_groups(&r->product, &old));
  TRY(take_tally(r));
  tiles_locate(&r->product, &old, false);
  tiles_survey(&r->product, r->tally, NULL, (struct half_rule){0});
  r->c.is_in_place = !c_is_an_operand(problem);
  return r->c.is_in_place ? SALVO_SUCCESS : sum_copy_pattern(&r->c, problem->c);
}

/* With a beta, the new pattern contains the old one, so an equal count means an equal pattern. */
static salvo_status find_pattern(struct resident *r) {
  const struct problem *problem = r->job->problem;
  struct tiled_product *product = &r->product;
  TRY(tiles_find_groups(product, NULL));
  TRY(take_tally(r));
  tiles_survey(product, r->tally, &r->c.lines, half_of(&r->c.target));
  const int64_t cell_rows = (product->group_count * product->shape.parts[SIDE_A])
                            << product->shape.group_shift;
  if (tiles_cell_count(product) + problem->c->blocks > UINT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "a product on a device has up to %u cells", UINT32_MAX);
  struct set set =
      sum_pattern(&r->c, &r->scratch, WORDS_PER_CELL_ROW * cell_rows + problem->c->blocks);
  while (set_wants_additions(&set)) {
    LAUNCH(device_of(r), mark_cells, set.arrays, product->groups, cell_rows, product->shape);
    sum_mark_old(&r->c, &set);
  }
  TRY(sets_count(&set, 1));
  r->c.is_in_place = !scalar_equals(problem->beta, 0) && set.members == problem->c->blocks &&
                     !c_is_an_operand(problem);
  if (!r->c.is_in_place) return set_to_storage(&set, problem->type, &r->c.grown);
  set_drop(&set);
  return SALVO_SUCCESS;
}

static int64_t layers_of(const struct resident *r, int64_t slice) {
  const struct tiled_product *product = &r->product;
  return count_layers(r->job->resources->settings, product->tiling[ROWS].spans,
                      product->tiling[COLS].spans,
                      product->starts[slice + 1].span - product->starts[slice].span);
}

static salvo_status take_values(struct resident *r) {
  struct tiled_product *product = &r->product;
  struct device *device = device_of(r);
  int64_t layers = 1;
  for (int64_t slice = 0; slice < product->slices; slice++)
    layers = max64(layers, layers_of(r, slice));
  for (int side = 0; side < SIDES; side++) {
    TRY(device_ensure_size(device, &device->tiles[side], LABEL_TILES, tiles_bytes(product, side)));
    product->side[side].values = region_memory(device->tiles[side]);
  }
  if (layers > 1)
    r->partial = SCRATCH_NEW(&r->scratch, char, (layers - 1) * sum_result(&r->c)->values.bytes);
  return r->scratch.status;
}

salvo_status resident_plan(struct resident *r) {
  const struct problem *problem = r->job->problem;
  r->scratch.device = device_of(r);
  r->scope = scope_open(r->job->resources->host, LABEL_WORK);
  r->c = (struct sum){
      .target = c_as_sparse(problem, problem->c), .beta = problem->beta, .device = device_of(r)};
  TRY(bring_matrices(r));
  TRY(device_axis_lines(device_of(r), problem->extent, &r->c.lines));
  TRY(index_operands(r));
  TRY(problem->retain_sparsity ? retain_pattern(r) : find_pattern(r));
  struct storage *result = sum_result(&r->c);
  const struct c_blocks c = blocks_of(result);
  if (!problem->retain_sparsity || r->uses_blas) tiles_locate(&r->product, &c, r->uses_blas);
  if (r->uses_blas) TRY(storage_bring_index(result));
  if (r->has_small_blocks) TRY(take_values(r));
  r->dropping.sparse = c_as_sparse(problem, result);
  if (!drops_small_blocks(problem)) return SALVO_SUCCESS;
  return device_reserve_drop(&r->dropping, (struct workspace){&r->scope, &r->scratch});
}

/* ---- The product ---- */

void resident_seed(struct resident *r) {
  sum_write(&r->c);
}

/* A panel has had alpha applied when it was packed. */
static void pack_tiles(const struct resident *r, struct panel_pair pair) {
  const struct problem *problem = r->job->problem;
  for (int side = 0; side < SIDES; side++) {
    if (r->job->load)
      tiles_pack(&r->product, side, pair.slice, gpu_panel_values(device_of(r), side, pair.step),
                 salvo_real(1));
    else
      tiles_pack(&r->product, side, 0,
                 dual_memory(&problem->operand[side].storage->values, device_of(r)),
                 side == SIDE_B ? problem->alpha : salvo_real(1));
  }
}

void resident_accumulate(struct resident *r, struct panel_pair pair) {
  struct timers *timers = r->job->resources->timers;
  const struct storage *result = sum_result(&r->c);
  const struct c_blocks c = blocks_of(result);
  const struct slice_start *starts = &r->product.starts[pair.slice];
  for (int side = 0; side < SIDES; side++)
    if (starts[0].tile[side] == starts[1].tile[side] || c.blocks == 0) return;
  device_start_step(device_of(r));
  if (r->has_small_blocks) TIMED(timers, TIMER_PACK, pack_tiles(r, pair));
  timer_start(timers, TIMER_STACKS);
  if (r->uses_blas) large_blocks_multiply(r->job, pair, result);
  device_release_panels(device_of(r), pair.step);
  if (r->has_small_blocks)
    tiles_accumulate(&r->product, pair.slice, &c, layers_of(r, pair.slice), r->partial);
  timer_stop(timers);
  device_stop_step(device_of(r));
}

salvo_status resident_commit(struct resident *r, struct tally *tally) {
  const struct problem *problem = r->job->problem;
  device_follow_steps(device_of(r));
  if (problem->c_mirror_form) sum_update_diagonal(&r->c, AXPY_SYMMETRIZE);
  if (drops_small_blocks(problem)) device_drop(&r->dropping, problem->eps);
  sum_commit(&r->c);
  return tally_fetch(device_of(r), r->tally, r->family, tally);
}

void resident_release(struct resident *r) {
  if (!r->scratch.device) return;
  /* After a failed transfer there was no commit, and steps may still use the memory. */
  device_follow_steps(device_of(r));
  storage_release(&r->c.grown);
  scratch_clear(&r->scratch);
  scope_close(&r->scope);
  *r = (struct resident){r->job, r->format, r->family, .uses_blas = r->uses_blas};
}
