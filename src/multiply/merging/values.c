#include "multiply/merging/values.h"

#include "base/squares.h"
#include "base/threads.h"
#include "base/tuning.h"
#include "multiply/filter.h"

/* Calls the function with the height as its last argument, and as a constant if it is small.
 * Columns are so short that a loop over one would cost more than the copying. */
#define WITH_FIXED_HEIGHT(height, function, ...)                                                   \
  switch (height) {                                                                                \
    FOUR_HEIGHTS(1, function, __VA_ARGS__);                                                        \
    FOUR_HEIGHTS(5, function, __VA_ARGS__);                                                        \
    FOUR_HEIGHTS(9, function, __VA_ARGS__);                                                        \
    FOUR_HEIGHTS(13, function, __VA_ARGS__);                                                       \
  default:                                                                                         \
    function(__VA_ARGS__, height);                                                                 \
  }
#define FOUR_HEIGHTS(first, ...)                                                                   \
  ONE_HEIGHT(first, __VA_ARGS__);                                                                  \
  ONE_HEIGHT((first) + 1, __VA_ARGS__);                                                            \
  ONE_HEIGHT((first) + 2, __VA_ARGS__);                                                            \
  ONE_HEIGHT((first) + 3, __VA_ARGS__)
#define ONE_HEIGHT(height, function, ...)                                                          \
  case height:                                                                                     \
    function(__VA_ARGS__, height);                                                                 \
    break

/* A panel's blocks lie scattered, so packing prefetches about one block, some blocks ahead. */
enum { BLOCKS_AHEAD = 4, USUAL_COLUMNS = 8 };

struct packing {
  const struct panel *panel;
  struct merged_axis rows, cols;
  int64_t parts;
  void *merged;
  /* The values are the panel's, or else those of its sources, which are yet to be scaled. */
  const void *values;
  const struct block_ref *sources;
  struct acc_memory homes[HOME_NOWHERE];
  double scale;
};

static inline const void *values_of(const struct packing *packing, int64_t block, int64_t real) {
  if (!packing->sources)
    return (const char *)packing->values +
           real * packing->parts * packing->panel->blocks[block].offset;
  return host_address(packing->homes[packing->sources[block].home], packing->sources[block].offset);
}

/* The address need not be valid. */
static inline void prefetch_at(const void *base, int64_t bytes) {
  __builtin_prefetch(host_address(host_memory_at(base), bytes));
}

#define REAL float
#define NAME(x) x##_floats
#include "multiply/merging/values_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "multiply/merging/values_template.h"

bool merged_panel_reads_sources(const struct merging *merging, int side, int64_t slice) {
  const struct request *request = merging->original->request;
  const struct operand *operand = &merging->original->operands[side];
  return merging->is_used && holder_of(operand, slice) == operand->place &&
         !operand->values_in_place && !type_is_complex(request->type) &&
         limit_is_whole(request->inner, request->inner_limit);
}

/* A filter's levels bound the values, and so save looking at them. */
static bool levels_are_moderate(const struct merging *merging, int side, int64_t slice) {
  const struct request *request = merging->load.request;
  const struct panel *panel = &merging->operands[side].panels[slice];
  const double alpha[] = {request->alpha.re, request->alpha.im};
  int32_t limit = LEVELS_PER_OCTAVE * (type_is_double(request->type) ? MODERATE_DOUBLE_EXPONENT
                                                                     : MODERATE_FLOAT_EXPONENT);
  if (side == SIDE_B) limit -= full_level(short_level_of_block(SALVO_COMPLEX_DOUBLE, alpha, 1));
  for (int64_t i = 0; i < panel_block_count(panel); i++)
    if (panel->blocks[i].log_norm > limit) return false;
  return true;
}

static struct packing packing_of(const struct merging *merging, int side, int64_t slice,
                                 const void *values) {
  const struct request *request = merging->load.request;
  const struct operand *operand = &merging->original->operands[side];
  struct packing packing = {.panel = &operand->panels[slice],
                            .rows = merged_axis_of(merging, side, ROWS, slice),
                            .cols = merged_axis_of(merging, side, COLS, slice),
                            .parts = type_parts(request->type),
                            .merged = merging->values[side],
                            .values = values,
                            .scale = 1};
  if (!merged_panel_reads_sources(merging, side, slice)) return packing;
  packing.sources = packing.panel->sources;
  for (enum home home = HOME_STORED; home < HOME_NOWHERE; home++)
    packing.homes[home] = refs_memory(&operand->sources, home, NULL);
  if (side == SIDE_B) packing.scale = request->alpha.re;
  return packing;
}

bool merged_panel_pack(const struct merging *merging, int side, int64_t slice, const void *values) {
  const bool has_levels = merging->load.request->eps > 0;
  if (has_levels && !levels_are_moderate(merging, side, slice)) return false;
  const salvo_type type = merging->load.request->type;
  const struct packing packing = packing_of(merging, side, slice, values);
  const struct panel *merged = &merging->operands[side].panels[slice];
  const int64_t element = type_bytes(type), count = panel_block_count(merged);
  bool is_moderate = true;
#pragma omp parallel for schedule(dynamic, 4) reduction(&& : is_moderate) num_threads(merging->threads) if (merged->elements * element >= PARALLEL_BYTES)
  for (int64_t group = 0; group < packing.rows.groups; group++) {
    const int64_t begin = merged->row_start[group], end = merged->row_start[group + 1];
    if (begin == end) continue;
    int64_t *slots = merging->slots + thread_number() * merging->slots_per_thread;
    for (int64_t i = begin; i < end; i++) slots[merged->blocks[i].col] = merged->blocks[i].offset;
    char *start = (char *)merging->values[side] + merged->blocks[begin].offset * element;
    const int64_t elements = (end < count ? merged->blocks[end].offset : merged->elements) -
                             merged->blocks[begin].offset;
    zero_bytes(start, elements * element);
    for (salvo_range left = merged_rows(&packing.rows, group); left.begin < left.end; left.begin++)
      (type_is_double(type) ? pack_row_doubles : pack_row_floats)(&packing, left.begin, slots);
    if (has_levels) continue;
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
