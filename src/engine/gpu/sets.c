#include "engine/gpu/sets.h"

#include "device/arrays.h"
#include "device/launch.h"

#include <assert.h>

salvo_status fail_by_count(struct device *device) {
  acc_fail(device->acc, "%s has returned an impossible count", device->info.name);
  return device_wait(device);
}

/* No row has more slots than words, or than twice its additions. */
static salvo_status count_slots(struct set *set) {
  struct device *device = set->scratch->device;
  set->slots = set->rows * ceil_div(set->cols, SET_WORD_BITS);
  if (set->most_additions != UNKNOWN_ADDITIONS) {
    set->slots = min64(set->slots, 2 * set->most_additions);
    return SALVO_SUCCESS;
  }
  int64_t slots = 0;
  const struct fetch total = {&slots, acc_at(set->arrays.starts, set->rows * SIZEOF(struct prefix)),
                              sizeof slots};
  TRY(device_fetch(device, &total, 1));
  if (slots < 0 || slots > set->slots) return fail_by_count(device);
  set->slots = slots;
  return SALVO_SUCCESS;
}

static void make_slots(struct set *set) {
  struct scratch *scratch = set->scratch;
  LAUNCH(scratch->device, size_set, set->arrays, set->rows + 1, set->rows);
  device_scan(scratch->device, set->arrays.starts, set->rows + 1);
  scratch->status = count_slots(set);
  /* One more than is needed, so that the array is never NULL. */
  set->arrays.slots = SCRATCH_ZEROED(scratch, struct set_slot, set->slots + 1);
  set->sums = SCRATCH_ZEROED(scratch, struct prefix, with_tree(set->slots + 1, SCAN_FAN_IN));
}

bool set_wants_additions(struct set *set) {
  struct scratch *scratch = set->scratch;
  if (scratch->status != SALVO_SUCCESS) return false;
  if (set->passes == 0) {
    set->arrays.rows = SCRATCH_ZEROED(scratch, struct set_row, set->rows);
    set->arrays.starts = SCRATCH_NEW(scratch, struct prefix, with_tree(set->rows + 1, SCAN_FAN_IN));
  } else if (set->passes == 1) {
    make_slots(set);
  } else {
    LAUNCH(scratch->device, order_set, set->arrays, set->sums, set->lines.rows, set->lines.cols,
           set->slots, set->rows);
    device_scan(scratch->device, set->sums, set->slots + 1);
  }
  return set->passes++ < 2 && scratch->status == SALVO_SUCCESS;
}

static salvo_status take_totals(struct set *set, struct prefix totals) {
  set->words = totals.first >> 32;
  set->members = totals.first & UINT32_MAX;
  set->elements = totals.second;
  if (set->words < 0 || set->words > set->slots || set->elements < 0)
    return fail_by_count(set->scratch->device);
  /* The members may have overflowed into the words. Without lines, the second count has them
   * too. */
  if (set->members > INT32_MAX ||
      (set->lines.rows.handle ? set->most_additions : set->elements) > UINT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "an index on a device has up to %d entries", INT32_MAX);
  return SALVO_SUCCESS;
}

salvo_status sets_count(struct set *sets, int count) {
  struct prefix totals[SIDES];
  struct fetch fetches[SIDES] = {{0}};
  assert(count <= SIDES);
  TRY(sets->scratch->status);
  for (int i = 0; i < count; i++)
    fetches[i] = (struct fetch){
        &totals[i], acc_at(sets[i].sums, sets[i].slots * SIZEOF(struct prefix)), sizeof totals[i]};
  TRY(device_fetch(sets->scratch->device, fetches, count));
  for (int i = 0; i < count; i++) TRY(take_totals(&sets[i], totals[i]));
  return SALVO_SUCCESS;
}

void set_drop(const struct set *set) {
  scratch_drop(set->scratch, set->sums);
  scratch_drop(set->scratch, set->arrays.slots);
  scratch_drop(set->scratch, set->arrays.starts);
  scratch_drop(set->scratch, set->arrays.rows);
}

static void write_out(const struct set *set, struct list_arrays list, struct acc_memory offset) {
  LAUNCH(set->scratch->device, list_set, set->arrays, set->sums, set->lines.rows, set->lines.cols,
         list, offset, max64(set->slots, set->rows + 1), set->rows);
  set_drop(set);
}

salvo_status set_list(struct set *set, bool with_words, struct list_arrays *list) {
  struct scratch *scratch = set->scratch;
  *list = (struct list_arrays){.row_start = SCRATCH_NEW(scratch, int64_t, set->rows + 1)};
  list->col = SCRATCH_NEW(scratch, int32_t, set->members);
  list->row = SCRATCH_NEW(scratch, int32_t, set->members);
  if (with_words) list->word_start = SCRATCH_NEW(scratch, int32_t, set->rows + 1);
  if (with_words) list->words = SCRATCH_NEW(scratch, struct word, set->words);
  TRY(scratch->status);
  write_out(set, *list, (struct acc_memory){0});
  return SALVO_SUCCESS;
}

salvo_status set_to_storage(struct set *set, salvo_type type, struct storage *storage) {
  TRY(storage_create_on(storage, set->scratch->device, type, set->rows, set->members,
                        set->elements));
  const struct storage_arrays arrays = storage_arrays(storage);
  if (set->members > 0)
    write_out(set, (struct list_arrays){.row_start = arrays.row_start, .col = arrays.col},
              arrays.offset);
  return SALVO_SUCCESS;
}
