#include "multiply/merging/values.h"

#include "base/squares.h"
#include "base/threads.h"
#include "base/tuning.h"

#define REAL float
#define NAME(x) x##_floats
#include "multiply/merging/values_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "multiply/merging/values_template.h"

bool merged_panel_pack(const struct merging *merging, int side, int64_t slice, const void *values) {
  const salvo_type type = merging->load.request->type;
  const struct panel *original = &merging->original->operands[side].panels[slice];
  const struct panel *merged = &merging->operands[side].panels[slice];
  const struct merged_axis rows = merged_axis_of(merging, side, ROWS, slice);
  const struct merged_axis cols = merged_axis_of(merging, side, COLS, slice);
  const int64_t element = type_bytes(type), count = panel_block_count(merged);
  bool is_moderate = true;
#pragma omp parallel for schedule(dynamic, 4) reduction(&& : is_moderate) num_threads(merging->threads) if (merged->elements * element >= PARALLEL_BYTES)
  for (int64_t group = 0; group < rows.groups; group++) {
    const int64_t begin = merged->row_start[group], end = merged->row_start[group + 1];
    if (begin == end) continue;
    int64_t *slots = merging->slots + thread_number() * merging->slots_per_thread;
    for (int64_t i = begin; i < end; i++) slots[merged->blocks[i].col] = merged->blocks[i].offset;
    char *start = (char *)merging->values[side] + merged->blocks[begin].offset * element;
    const int64_t elements = (end < count ? merged->blocks[end].offset : merged->elements) -
                             merged->blocks[begin].offset;
    zero_bytes(start, elements * element);
    for (salvo_range left = merged_rows(&rows, group); left.begin < left.end; left.begin++)
      (type_is_double(type) ? pack_row_doubles : pack_row_floats)(merging->values[side], values,
                                                                  type_parts(type), original,
                                                                  left.begin, &rows, &cols, slots);
    is_moderate = is_moderate &&
                  (type_is_double(type) ? doubles_are_moderate
                                        : floats_are_moderate)(start, elements * type_parts(type));
  }
  return is_moderate;
}

salvo_status merged_row_init(struct merged_row *row, const struct merging *merging,
                             struct scope *scope) {
  const struct storage *result = &merging->result;
  int64_t most_blocks = 0, most_elements = 0;
  for (int64_t i = 0; i < merging->groups[ROWS].count; i++) {
    const salvo_range blocks = storage_row(result, i);
    most_blocks = max64(most_blocks, blocks.end - blocks.begin);
    most_elements = max64(most_elements, result->offset[blocks.end] - result->offset[blocks.begin]);
  }
  *row = (struct merged_row){
      merging, scope_alloc(scope, most_elements, type_bytes(merging->load.request->type)),
      SCOPE_NEW(scope, bool, most_blocks), SCOPE_NEW(scope, int64_t, merging->groups[COLS].count)};
  return scope->status;
}

void merged_row_begin(const struct merged_row *row, struct row_strip *work) {
  zero_bytes(row->has_value, work->blocks.end - work->blocks.begin);
  work->has_value = row->has_value;
  work->origin = row->merging->result.offset[work->blocks.begin];
}

void merged_row_split(const struct merged_row *row, const struct row_strip *work, bool *has_value) {
  const struct merging *merging = row->merging;
  const struct groups *groups = merging->groups;
  const struct storage *result = merging->original->result;
  const salvo_type type = merging->load.request->type;
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++)
    row->start[merging->result.col[block]] = row->has_value[block - work->blocks.begin]
                                                 ? merging->result.offset[block] - work->origin
                                                 : -1;
  for (int64_t i = groups[ROWS].first[work->row]; i < groups[ROWS].first[work->row + 1]; i++) {
    salvo_range blocks = storage_row(result, i);
    blocks.begin = storage_seek(result, blocks, groups[COLS].first[work->strip->first_col]);
    blocks.end = storage_seek(result, blocks, groups[COLS].first[work->strip->end_col]);
    (type_is_double(type) ? split_row_doubles : split_row_floats)(row, i, blocks, has_value);
  }
}
