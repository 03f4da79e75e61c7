#include "engine/gpu/sum.h"

#include "device/arrays.h"
#include "device/launch.h"
#include "engine/gpu/lines.h"

static bool is_limited(const struct sparse *target) {
  return target->extent[ROWS].is_limited || target->extent[COLS].is_limited;
}

static bool reads_target(const struct sum *sum) {
  return !scalar_equals(sum->beta, 0) || is_limited(&sum->target);
}

struct set sum_pattern(const struct sum *sum, struct scratch *scratch, int64_t most_additions) {
  const struct extent *extent = sum->target.extent;
  return (struct set){scratch, extent[ROWS].local_count, extent[COLS].local_count, most_additions,
                      .lines = sum->lines};
}

static void mark(const struct sum *sum, const struct set *set, const struct storage *from,
                 struct listing_rule listing, bool skips_inside) {
  const struct extent *extent = sum->target.extent;
  const struct storage_arrays none = {0};
  LAUNCH(sum->device, mark_blocks, set->arrays, storage_arrays(from),
         sum->multiplies ? storage_arrays(sum->target.storage) : none, sum->lines, from->blocks,
         from->rows, listing, half_of(&sum->target), skips_inside, sum->multiplies,
         extent_limit(&extent[ROWS]), extent_limit(&extent[COLS]));
}

void sum_mark_old(const struct sum *sum, const struct set *set) {
  if (reads_target(sum))
    mark(sum, set, sum->target.storage, (struct listing_rule){0}, scalar_equals(sum->beta, 0));
}

salvo_status sum_copy_pattern(struct sum *sum, const struct storage *model) {
  TRY(storage_create_on(&sum->grown, sum->device, sum->target.type, model->rows, model->blocks,
                        model->elements));
  if (model->blocks > 0)
    LAUNCH(sum->device, copy, region_memory(sum->grown.device_index),
           region_memory(model->device_index),
           index_bytes_for(model->rows, model->blocks) / SIZEOF(int32_t));
  return SALVO_SUCCESS;
}

static bool is_plain_copy(const struct sum *sum) {
  return sum->keeps_pattern && !sum->listing.form && !reads_target(sum);
}

salvo_status device_reserve_sum(struct sum *sum, struct workspace workspace) {
  const struct storage *old = sum->target.storage, *from = sum->from;
  sum->device = workspace.device->device;
  if (is_plain_copy(sum)) return sum_copy_pattern(sum, from);
  TRY(device_axis_lines(sum->device, sum->target.extent, &sum->lines));
  const int64_t rows = sum->target.extent[ROWS].local_count;
  const int64_t listed = !from ? 0 : (sum->listing.mirror_form ? 2 : 1) * from->blocks;
  struct set set =
      sum_pattern(sum, workspace.device,
                  listed + (reads_target(sum) ? old->blocks : 0) + (sum->shifts ? rows : 0));
  while (set_wants_additions(&set)) {
    if (!sum->multiplies) sum_mark_old(sum, &set);
    if (from) mark(sum, &set, from, sum->listing, false);
    if (sum->shifts) LAUNCH(sum->device, mark_diagonal, set.arrays, sum->lines, rows, set.cols);
  }
  TRY(sets_count(&set, 1));
  sum->is_in_place = reads_target(sum) && set.members == old->blocks && from != old;
  return sum->is_in_place ? SALVO_SUCCESS : set_to_storage(&set, sum->target.type, &sum->grown);
}

void sum_write(struct sum *sum) {
  struct storage *result = sum_result(sum);
  const struct extent *extent = sum->target.extent;
  const struct storage_arrays none = {0}, to = storage_arrays(result);
  const struct storage_arrays from = sum->from ? storage_arrays(sum->from) : none;
  const int64_t team = team_for(result->blocks, result->elements);
  storage_will_change(result, sum->device);
  if (is_plain_copy(sum))
    axpy_array(sum->device, sum->target.type, to.values, from.values, result->elements, AXPY_SET,
               sum->alpha);
  else if (!sum->from && !reads_target(sum))
    axpy_array(sum->device, sum->target.type, to.values, to.values, result->elements, AXPY_FILL,
               salvo_real(0));
  else if (!sum->is_in_place || sum->from || !scalar_equals(sum->beta, 1))
    LAUNCH_TYPED(sum->device, sum->target.type, combine, to,
                 reads_target(sum) ? storage_arrays(sum->target.storage) : none, from, sum->lines,
                 result->blocks * team, team, result->rows,
                 sum->multiplies ? AXPY_MULTIPLY : AXPY_ADD, factor_of(sum->alpha),
                 factor_of(sum->beta), sum->listing, extent_limit(&extent[ROWS]),
                 extent_limit(&extent[COLS]));
}

void sum_update_diagonal(struct sum *sum, enum axpy_action action) {
  const struct storage *result = sum_result(sum);
  const int64_t team = team_for(result->blocks, result->elements);
  LAUNCH_TYPED(sum->device, sum->target.type, update_diagonal, storage_arrays(result), sum->lines,
               result->rows * team, team, action, sum->target.mirror_form, factor_of(sum->shift));
}

void sum_commit(struct sum *sum) {
  if (sum->is_in_place) return;
  storage_release(sum->target.storage);
  *sum->target.storage = sum->grown;
  sum->grown = (struct storage){0};
}

void device_sum(struct sum *sum) {
  sum_write(sum);
  if (sum->shifts) sum_update_diagonal(sum, AXPY_SHIFT);
  sum_commit(sum);
}
