#include "multiply/merging/merging.h"

#include "base/threads.h"
#include "base/tuning.h"

#include <float.h>

struct merged_axis merged_axis_of(const struct merging *merging, int side, int which,
                                  int64_t slice) {
  const int dimension = panel_dimension(side, which);
  const int64_t block = dimension_origin(merging->original, dimension, slice);
  const int64_t group = dimension_origin(&merging->load, dimension, slice);
  const int64_t end =
      dimension == INNER ? merging->load.slice_first[slice + 1] : merging->groups[dimension].count;
  return (struct merged_axis){.size = merging->original->dimension[dimension].size + block,
                              .group_size = merging->load.dimension[dimension].size + group,
                              .of_block = merging->groups[dimension].of_block + block,
                              .first = merging->groups[dimension].first + group,
                              .first_block = (int32_t)block,
                              .first_group = (int32_t)group,
                              .groups = end - group};
}

/* ---- Dimensions ---- */

_Static_assert(
    LARGEST_COARSE_EDGE % (CACHE_LINE / sizeof(float)) == 0 && COARSE_EDGE <= LARGEST_COARSE_EDGE &&
        COARSE_DEPTH <= LARGEST_COARSE_EDGE,
    "the tables below must hold every merged size, also when padded to the widest vectors");

static salvo_status merge_dimension(struct merging *merging, int which, struct scope *scope) {
  const struct request *request = merging->original->request;
  const struct dimension *original = &merging->original->dimension[which];
  const struct groups *groups = &merging->groups[which];
  int32_t *size = SCOPE_ZEROED(scope, int32_t, groups->count);
  uint8_t *size_class = SCOPE_NEW(scope, uint8_t, groups->count);
  TRY(scope->status);
  for (int64_t i = 0; i < original->count; i++)
    size[groups->of_block[i].group] += original->size[i];
  int64_t frequency[LARGEST_COARSE_EDGE + 1] = {0}, elements = 0, squares = 0;
  for (int64_t i = 0; i < groups->count; i++) {
    if (which == ROWS) size[i] = cpu_padded_rows(&request->context->cpu, request->type, size[i]);
    frequency[size[i]]++;
    elements += size[i];
    squares += (int64_t)size[i] * size[i];
  }
  /* Each class costs every sweep a look, so only common sizes get one. */
  uint8_t class_of_size[LARGEST_COARSE_EDGE + 1], classes = 0;
  for (int edge = 0; edge <= LARGEST_COARSE_EDGE; edge++)
    class_of_size[edge] = frequency[edge] * SIZE_CLASSES > groups->count ? classes++ : RARE_SIZES;
  for (int64_t i = 0; i < groups->count; i++) size_class[i] = class_of_size[size[i]];
  merging->load.dimension[which] = (struct dimension){groups->count, size, size_class,
                                                      (double)squares / (double)max64(elements, 1)};
  return SALVO_SUCCESS;
}

static salvo_status merge_dimensions(struct merging *merging, struct scope *scope) {
  const struct workload *original = merging->original;
  const struct groups *rows = &merging->groups[ROWS], *inner = &merging->groups[INNER];
  int64_t *slice_first = SCOPE_NEW(scope, int64_t, original->slices + 1);
  int32_t *floors = SCOPE_NEW(scope, int32_t, rows->count);
  merging->slots_per_thread =
      round_up(max64(merging->groups[COLS].count, inner->count), CACHE_LINE);
  merging->slots = SCOPE_ZEROED(scope, int64_t, merging->threads * merging->slots_per_thread);
  TRY(scope->status);
  merging->load = (struct workload){.request = original->request,
                                    .slices = original->slices,
                                    .slice_first = slice_first,
                                    .operands = merging->operands,
                                    .floors = floors,
                                    .result = &merging->result,
                                    .is_merged = true};
  for (int64_t slice = 0; slice <= original->slices; slice++) {
    const int64_t block = original->slice_first[slice];
    slice_first[slice] =
        block < original->dimension[INNER].count ? inner->of_block[block].group : inner->count;
  }
  for (int64_t group = 0; group < rows->count; group++) {
    floors[group] = INT32_MAX;
    for (int64_t row = rows->first[group]; row < rows->first[group + 1]; row++)
      floors[group] = (int32_t)min64(floors[group], original->floors[row]);
  }
  for (int which = 0; which < DIMENSIONS; which++) TRY(merge_dimension(merging, which, scope));
  return SALVO_SUCCESS;
}

/* ---- Panels ---- */

/* Lists a merged row's blocks, each with the highest level within it as its offset, and returns
 * their number. The slots are zeros before and after. */
static int64_t list_row(const struct panel *panel, salvo_range rows, const struct merged_axis *cols,
                        int64_t *slots, struct block_ref *refs) {
  const int64_t bias = (int64_t)1 << 32;
  int64_t count = 0;
  for (uint32_t i = panel->row_start[rows.begin]; i < panel->row_start[rows.end]; i++) {
    const int32_t col = cols->of_block[panel->blocks[i].col].group - cols->first_group;
    refs[count].col = col;
    count += slots[col] == 0;
    slots[col] = max64(slots[col], bias + panel->blocks[i].log_norm);
  }
  for (int64_t i = 0; i < count; i++) {
    refs[i].offset = slots[refs[i].col] - bias;
    slots[refs[i].col] = 0;
  }
  return count;
}

/* Lists the rows where the original's lie, and then closes the gaps. */
static void list_panel(const struct merging *merging, int side, int64_t slice,
                       struct ref_list *list, int64_t *start) {
  const struct panel *panel = &merging->original->operands[side].panels[slice];
  const struct merged_axis rows = merged_axis_of(merging, side, ROWS, slice);
  const struct merged_axis cols = merged_axis_of(merging, side, COLS, slice);
#pragma omp parallel for schedule(dynamic, 16)                                                     \
    num_threads(merging->threads) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows.groups; row++) {
    struct block_ref *refs = list->refs + panel->row_start[merged_rows(&rows, row).begin];
    start[row] = list_row(panel, merged_rows(&rows, row), &cols,
                          merging->slots + thread_number() * merging->slots_per_thread, refs);
    /* The order that panels.h asks for. */
    for (struct block_ref *ref = refs; ref < refs + start[row]; ref++)
      ref->key = side == SIDE_A ? cols.group_size[ref->col] : (int32_t)-ref->offset;
  }
  list->count = counts_to_starts(start, rows.groups);
  for (int64_t row = 0; row < rows.groups; row++)
    memmove(list->refs + start[row], list->refs + panel->row_start[merged_rows(&rows, row).begin],
            (size_t)(start[row + 1] - start[row]) * sizeof *list->refs);
}

static salvo_status write_panel(struct merging *merging, int side, int64_t slice,
                                const struct ref_list *list, const int64_t *start,
                                struct scope *scope) {
  const struct merged_axis rows = merged_axis_of(merging, side, ROWS, slice);
  const struct merged_axis cols = merged_axis_of(merging, side, COLS, slice);
  uint32_t *row_start = SCOPE_NEW(scope, uint32_t, rows.groups + 1);
  struct panel_block *blocks = SCOPE_NEW(scope, struct panel_block, list->count);
  TRY(scope->status);
  int64_t elements = 0, longest_row = 0;
  for (int64_t row = 0; row <= rows.groups; row++) row_start[row] = (uint32_t)start[row];
  for (int64_t row = 0; row < rows.groups; row++) {
    longest_row = max64(longest_row, start[row + 1] - start[row]);
    for (int64_t i = start[row]; i < start[row + 1]; i++) {
      const struct block_ref *ref = &list->refs[i];
      blocks[i] = (struct panel_block){ref->col, (int32_t)ref->offset, (uint32_t)elements};
      elements += (int64_t)rows.group_size[row] * cols.group_size[ref->col];
    }
  }
  struct panel *panel = &merging->operands[side].panels[slice];
  *panel = (struct panel){
      .rows = rows.groups, .elements = elements, .row_start = row_start, .blocks = blocks};
  operand_count(&merging->operands[side], panel, longest_row);
  return SALVO_SUCCESS;
}

static salvo_status merge_panel(struct merging *merging, int side, int64_t slice,
                                struct scope *scope) {
  const struct panel *original = &merging->original->operands[side].panels[slice];
  const int64_t rows = merged_axis_of(merging, side, ROWS, slice).groups;
  struct scope scratch = scope_open(scope->pool, LABEL_WORK);
  int64_t *start = SCOPE_NEW(&scratch, int64_t, rows + 1);
  struct ref_list list = {.refs =
                              SCOPE_NEW(&scratch, struct block_ref, panel_block_count(original)),
                          .count = panel_block_count(original)};
  salvo_status status = scratch.status;
  if (status == SALVO_SUCCESS) {
    list_panel(merging, side, slice, &list, start);
    status = refs_sort_groups(scope->pool, &list, rows, start);
  }
  if (status == SALVO_SUCCESS) status = write_panel(merging, side, slice, &list, start, scope);
  scope_close(&scratch);
  return status;
}

/* ---- The result ---- */

/* Returns the number of a merged row's blocks, and lists them unless `cols` is NULL. */
static int64_t merge_result_row(const struct merging *merging, int64_t row, int32_t *cols) {
  const struct storage *original = merging->original->result;
  const struct groups *groups = merging->groups;
  const int32_t first = groups[ROWS].first[row], members = groups[ROWS].first[row + 1] - first;
  salvo_range left[COARSE_EDGE];
  for (int i = 0; i < members; i++) left[i] = storage_row(original, first + i);
  for (int64_t count = 0, done = 0;; count++) {
    int64_t next = INT64_MAX;
    for (salvo_range *blocks = left; blocks < left + members; blocks++) {
      while (blocks->begin < blocks->end && original->col[blocks->begin] < done) blocks->begin++;
      if (blocks->begin < blocks->end) next = min64(next, original->col[blocks->begin]);
    }
    if (next == INT64_MAX) return count;
    const int32_t group = groups[COLS].of_block[next].group;
    if (cols) cols[count] = group;
    done = groups[COLS].first[group + 1];
  }
}

static salvo_status merge_result(struct merging *merging, struct scope *scope) {
  struct storage *result = &merging->result;
  const struct dimension *rows = &merging->load.dimension[ROWS];
  const bool is_large = merging->original->result->blocks >= PARALLEL_BLOCKS;
  result->row_start = SCOPE_NEW(scope, int64_t, rows->count + 1);
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic, 16) if (is_large)
  for (int64_t row = 0; row < rows->count; row++)
    result->row_start[row] = merge_result_row(merging, row, NULL);
  result->blocks = counts_to_starts(result->row_start, rows->count);
  result->col = SCOPE_NEW(scope, int32_t, result->blocks);
  result->offset = SCOPE_NEW(scope, int64_t, result->blocks + 1);
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic, 16) if (is_large)
  for (int64_t row = 0; row < rows->count; row++)
    merge_result_row(merging, row, result->col + result->row_start[row]);
  (void)is_large;
  storage_lay_out(result, rows->count, rows->size, merging->load.dimension[COLS].size);
  return SALVO_SUCCESS;
}

/* ---- The decision ---- */

/* Outside the limits, C must not even have zeros added to it. */
static bool is_possible(const struct workload *load) {
  const struct request *request = load->request;
  const struct cpu *cpu = &request->context->cpu;
  const int64_t largest = max64(request->inner->largest,
                                max64(request->outer[ROWS].largest, request->outer[COLS].largest));
  return !request->b_is_row_major && cpu_may_use_own_kernels(cpu) && cpu->coarse_edge > 0 &&
         largest <= LARGEST_COARSE_EDGE && window_is_whole(request) && load->result->blocks > 0;
}

/* Of packing the panels, and of splitting the result in each step. `padded` has the elements. */
static double copying_cost(const struct workload *original, const struct workload *padded) {
  const struct storage *result = original->result;
  /* A band's steps each touch only part of the result. */
  const double visits = (double)original->request->grid->period;
  double blocks = visits * (double)result->blocks, elements = visits * (double)result->elements;
  for (int side = 0; side < SIDES; side++) {
    blocks += (double)original->operands[side].blocks;
    for (int64_t slice = 0; slice < original->slices; slice++)
      elements += (double)padded->operands[side].panels[slice].elements;
  }
  return COARSENING_CYCLES_PER_BLOCK * blocks + COARSENING_CYCLES_PER_ELEMENT * elements;
}

salvo_status merging_plan(struct merging *merging, const struct workload *original, int threads,
                          struct scope *scope) {
  *merging = (struct merging){.original = original, .threads = threads};
  if (!is_possible(original)) return SALVO_SUCCESS;
  const struct request *request = original->request;
  const double cost = workload_cost(original);
  const double budget = request->context->cpu.coarsens_at_any_cost ? DBL_MAX : cost;
  const double least_copying = copying_cost(original, original);
  if (2 * least_copying > budget) return SALVO_SUCCESS;
  double promise = 1;
  TRY(groups_choose(merging->groups, original, cost, scope, &promise));
  if (promise * cost + least_copying > budget) return SALVO_SUCCESS;

  TRY(merge_dimensions(merging, scope));
  for (int side = 0; side < SIDES; side++) {
    merging->operands[side].panels = SCOPE_NEW(scope, struct panel, original->slices);
    TRY(scope->status);
    for (int64_t slice = 0; slice < original->slices; slice++)
      TRY(merge_panel(merging, side, slice, scope));
    if (merging->operands[side].most_elements > UINT32_MAX) return SALVO_SUCCESS;
  }
  if (workload_cost(&merging->load) + copying_cost(original, &merging->load) > budget)
    return SALVO_SUCCESS;

  TRY(merge_result(merging, scope));
  for (int side = 0; side < SIDES; side++)
    merging->values[side] =
        scope_alloc(scope, merging->operands[side].most_elements, type_bytes(request->type));
  merging->is_used = true;
  return scope->status;
}
