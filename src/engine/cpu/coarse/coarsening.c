#include "engine/cpu/coarse/coarsening.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/cpu/pattern.h"
#include "engine/cpu/routes.h"

#include <assert.h>
#include <float.h>

struct coarse_axis coarse_axis_of(const struct coarsening *coarsening, int side, int which,
                                  int64_t slice) {
  const int dimension = operand_dimension(side, which);
  const int64_t block = dimension_origin(coarsening->fine->load, dimension, slice);
  const int64_t group = dimension_origin(&coarsening->load, dimension, slice);
  const int64_t end = dimension == INNER ? coarsening->load.slice_first[slice + 1]
                                         : coarsening->groups[dimension].count;
  return (struct coarse_axis){.size = coarsening->fine->load->dimension[dimension].size + block,
                              .group_size = coarsening->load.dimension[dimension].size + group,
                              .of_block = coarsening->groups[dimension].of_block + block,
                              .first = coarsening->groups[dimension].first + group,
                              .first_block = (int32_t)block,
                              .first_group = (int32_t)group,
                              .groups = end - group};
}

/* ---- Dimensions ---- */

_Static_assert(
    LARGEST_COARSE_EDGE % (CACHE_LINE / sizeof(float)) == 0 && COARSE_EDGE <= LARGEST_COARSE_EDGE &&
        COARSE_DEPTH <= LARGEST_COARSE_EDGE,
    "the tables below must hold every coarse size, also when padded to the widest vectors");

static salvo_status coarsen_dimension(struct coarsening *coarsening, int which,
                                      struct scope *scope) {
  const struct job *job = coarsening->fine;
  const struct dimension *fine = &coarsening->fine->load->dimension[which];
  const struct groups *groups = &coarsening->groups[which];
  int32_t *size = SCOPE_ZEROED(scope, int32_t, groups->count);
  uint8_t *size_class = SCOPE_NEW(scope, uint8_t, groups->count);
  TRY(scope->status);
  for (int64_t i = 0; i < fine->count; i++) size[groups->of_block[i].group] += fine->size[i];
  int64_t frequency[LARGEST_COARSE_EDGE + 1] = {0}, elements = 0, squares = 0;
  for (int64_t i = 0; i < groups->count; i++) {
    if (which == ROWS) size[i] = cpu_padded_rows(job->resources->cpu, job->problem->type, size[i]);
    frequency[size[i]]++;
    elements += size[i];
    squares += (int64_t)size[i] * size[i];
  }
  /* Each class costs every sweep a look, so only common sizes get one. */
  uint8_t class_of_size[LARGEST_COARSE_EDGE + 1], classes = 0;
  for (int edge = 0; edge <= LARGEST_COARSE_EDGE; edge++)
    class_of_size[edge] = frequency[edge] * SIZE_CLASSES > groups->count ? classes++ : RARE_SIZES;
  for (int64_t i = 0; i < groups->count; i++) size_class[i] = class_of_size[size[i]];
  coarsening->load.dimension[which] = (struct dimension){
      groups->count, NULL, size, size_class, (double)squares / (double)max64(elements, 1)};
  return SALVO_SUCCESS;
}

static salvo_status coarsen_dimensions(struct coarsening *coarsening, struct scope *scope) {
  const struct workload *fine = coarsening->fine->load;
  const struct groups *rows = &coarsening->groups[ROWS], *inner = &coarsening->groups[INNER];
  int64_t *slice_first = SCOPE_NEW(scope, int64_t, fine->slices + 1);
  int32_t *thresholds = SCOPE_NEW(scope, int32_t, rows->count);
  coarsening->slots_per_thread =
      round_up(max64(coarsening->groups[COLS].count, inner->count), CACHE_LINE);
  coarsening->slots =
      SCOPE_ZEROED(scope, int64_t, coarsening->fine->threads * coarsening->slots_per_thread);
  TRY(scope->status);
  coarsening->load = (struct workload){.slices = fine->slices,
                                       .visits = fine->visits,
                                       .slice_first = slice_first,
                                       .thresholds = thresholds};
  for (int64_t slice = 0; slice <= fine->slices; slice++) {
    const int64_t block = fine->slice_first[slice];
    slice_first[slice] =
        block < fine->dimension[INNER].count ? inner->of_block[block].group : inner->count;
  }
  for (int64_t group = 0; group < rows->count; group++) {
    thresholds[group] = INT32_MAX;
    for (int64_t row = rows->first[group]; row < rows->first[group + 1]; row++)
      thresholds[group] = (int32_t)min64(thresholds[group], fine->thresholds[row]);
  }
  for (int which = 0; which < DIMENSIONS; which++) TRY(coarsen_dimension(coarsening, which, scope));
  return SALVO_SUCCESS;
}

/* ---- Panels ---- */

/* Lists a coarse row's blocks, and returns their number. A ref's offset holds the highest log-norm
 * within its block. The slots are zeros before and after. */
static int64_t list_row(const struct panel *panel, salvo_range rows, const struct coarse_axis *cols,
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

/* A coarse row has no more blocks than its fine rows. So it is listed at their place, and the gaps
 * are closed afterwards. */
static void list_panel(const struct coarsening *coarsening, int side, int64_t slice,
                       struct ref_list *list, int64_t *start) {
  const struct panel *panel = &coarsening->fine->load->side[side].panels[slice];
  const struct coarse_axis rows = coarse_axis_of(coarsening, side, ROWS, slice);
  const struct coarse_axis cols = coarse_axis_of(coarsening, side, COLS, slice);
#pragma omp parallel for schedule(dynamic, 16)                                                     \
    num_threads(coarsening->fine->threads) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows.groups; row++) {
    struct block_ref *refs = list->refs + panel->row_start[fine_rows(&rows, row).begin];
    start[row] = list_row(panel, fine_rows(&rows, row), &cols,
                          coarsening->slots + thread_number() * coarsening->slots_per_thread, refs);
    /* The order that `struct panel` asks for. */
    for (struct block_ref *ref = refs; ref < refs + start[row]; ref++)
      ref->key = side == SIDE_A ? cols.group_size[ref->col] : (int32_t)-ref->offset;
  }
  list->count = counts_to_starts(start, rows.groups);
  for (int64_t row = 0; row < rows.groups; row++)
    memmove(list->refs + start[row], list->refs + panel->row_start[fine_rows(&rows, row).begin],
            (size_t)(start[row + 1] - start[row]) * sizeof *list->refs);
}

static salvo_status write_panel(struct coarsening *coarsening, int side, int64_t slice,
                                const struct ref_list *list, const int64_t *start,
                                struct scope *scope) {
  const struct coarse_axis rows = coarse_axis_of(coarsening, side, ROWS, slice);
  const struct coarse_axis cols = coarse_axis_of(coarsening, side, COLS, slice);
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
  struct panel *panel = &coarsening->load.side[side].panels[slice];
  *panel = (struct panel){
      .rows = rows.groups, .elements = elements, .row_start = row_start, .blocks = blocks};
  panel_set_count(&coarsening->load.side[side], panel, longest_row);
  return SALVO_SUCCESS;
}

static salvo_status coarsen_panel(struct coarsening *coarsening, int side, int64_t slice,
                                  struct scope *scope) {
  const struct panel *fine = &coarsening->fine->load->side[side].panels[slice];
  const int64_t rows = coarse_axis_of(coarsening, side, ROWS, slice).groups;
  struct scope scratch = scope_open(scope->pool, LABEL_WORK);
  int64_t *start = SCOPE_NEW(&scratch, int64_t, rows + 1);
  struct ref_list list = {.refs = SCOPE_NEW(&scratch, struct block_ref, panel_block_count(fine)),
                          .count = panel_block_count(fine),
                          .pool = scope->pool};
  salvo_status status = scratch.status;
  if (status == SALVO_SUCCESS) {
    list_panel(coarsening, side, slice, &list, start);
    status = refs_sort_groups(&list, rows, start);
  }
  if (status == SALVO_SUCCESS) status = write_panel(coarsening, side, slice, &list, start, scope);
  scope_close(&scratch);
  return status;
}

/* ---- The result ---- */

/* Returns the number of a coarse row's blocks, and lists them unless `cols` is NULL. */
static int64_t coarsen_result_row(const struct coarsening *coarsening, int64_t row, int32_t *cols) {
  const struct storage *fine = coarsening->fine->result;
  const struct groups *groups = coarsening->groups;
  const int32_t first = groups[ROWS].first[row], members = groups[ROWS].first[row + 1] - first;
  salvo_range left[COARSE_EDGE];
  for (int i = 0; i < members; i++) left[i] = storage_row(fine, first + i);
  for (int64_t count = 0, done = 0;; count++) {
    int64_t next = INT64_MAX;
    for (salvo_range *blocks = left; blocks < left + members; blocks++) {
      while (blocks->begin < blocks->end && fine->col[blocks->begin] < done) blocks->begin++;
      if (blocks->begin < blocks->end) next = min64(next, fine->col[blocks->begin]);
    }
    if (next == INT64_MAX) return count;
    const int32_t group = groups[COLS].of_block[next].group;
    if (cols) cols[count] = group;
    done = groups[COLS].first[group + 1];
  }
}

static salvo_status coarsen_result(struct coarsening *coarsening, struct scope *scope) {
  struct storage *result = &coarsening->result;
  const struct dimension *rows = &coarsening->load.dimension[ROWS];
  const bool is_large = coarsening->fine->result->blocks >= PARALLEL_BLOCKS;
  result->rows = rows->count;
  result->row_start = SCOPE_NEW(scope, int64_t, rows->count + 1);
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic, 16) if (is_large)
  for (int64_t row = 0; row < rows->count; row++)
    result->row_start[row] = coarsen_result_row(coarsening, row, NULL);
  result->blocks = counts_to_starts(result->row_start, rows->count);
  result->col = SCOPE_NEW(scope, int32_t, result->blocks);
  result->offset = SCOPE_NEW(scope, int64_t, result->blocks + 1);
  TRY(scope->status);
#pragma omp parallel for schedule(dynamic, 16) if (is_large)
  for (int64_t row = 0; row < rows->count; row++)
    coarsen_result_row(coarsening, row, result->col + result->row_start[row]);
  (void)is_large;
  storage_set_offsets(result, rows->size, coarsening->load.dimension[COLS].size);
  return SALVO_SUCCESS;
}

/* ---- The decision ---- */

/* C's limits rule it out, as what lies outside them must not even have zeros added to it. */
static bool is_possible(const struct job *job) {
  const struct problem *problem = job->problem;
  const struct cpu *cpu = job->resources->cpu;
  for (int which = 0; which < DIMENSIONS; which++)
    if (problem->extent[which].largest > LARGEST_COARSE_EDGE) return false;
  return !problem->b_is_row_major && cpu_may_use_own_kernels(cpu) && cpu->coarse_edge > 0 &&
         !c_is_limited(problem) && job->load->side[SIDE_A].blocks > 0 &&
         job->load->side[SIDE_B].blocks > 0;
}

static double copying_cost(double blocks, double elements) {
  return COARSENING_CYCLES_PER_BLOCK * blocks + COARSENING_CYCLES_PER_ELEMENT * elements;
}

/* The cycles of copying the fine blocks into the panels of `filled`. */
static double filling_cost(const struct job *fine, const struct workload *filled) {
  double blocks = 0, elements = 0;
  for (int side = 0; side < SIDES; side++) {
    blocks += (double)fine->load->side[side].blocks;
    for (int64_t slice = 0; slice < filled->slices; slice++)
      elements += (double)filled->side[side].panels[slice].elements;
  }
  return copying_cost(blocks, elements);
}

/* Those of adding the coarse result to the fine one in each step. */
static double scattering_cost(const struct coarsening *coarsening) {
  const struct storage *products = &coarsening->products;
  const struct dimension *dimension = coarsening->load.dimension;
  const int32_t *rows = coarsening->groups[ROWS].first, *cols = coarsening->groups[COLS].first;
  const struct storage *old = coarsening->fine->problem->c;
  const double visits = coarsening->fine->load->visits;
  if (coarsening->fine->problem->retain_sparsity)
    return visits * copying_cost((double)old->blocks, (double)old->elements);
  double cost = 0;
  for (int64_t row = 0; row < products->rows; row++) {
    int64_t blocks = 0, columns = 0;
    for (int64_t i = products->row_start[row]; i < products->row_start[row + 1]; i++) {
      blocks += cols[products->col[i] + 1] - cols[products->col[i]];
      columns += dimension[COLS].size[products->col[i]];
    }
    cost += copying_cost((double)(blocks * (rows[row + 1] - rows[row])),
                         (double)(columns * dimension[ROWS].size[row]));
  }
  return cost * visits * stored_share(coarsening->fine);
}

static int64_t longest_row_elements(const struct workload *load, int side) {
  int64_t most = 0;
  for (int64_t slice = 0; slice < load->slices; slice++)
    for (int64_t row = 0; row < load->side[side].panels[slice].rows; row++) {
      const salvo_range elements = coarse_row_elements(&load->side[side].panels[slice], row);
      most = max64(most, elements.end - elements.begin);
    }
  return most;
}

/* Each estimate is closer than the one before, and costs more to make. */
salvo_status coarsening_decide(struct coarsening *coarsening, const struct job *fine, double cost,
                               struct scope *scope) {
  *coarsening = (struct coarsening){.fine = fine};
  if (!is_possible(fine)) return SALVO_SUCCESS;
  const double budget = fine->resources->cpu->coarsens_at_any_cost ? DBL_MAX : cost;
  const double least_filling = filling_cost(fine, fine->load);
  if (LEAST_WORK_PER_FILLING * least_filling > budget) return SALVO_SUCCESS;
  double promise = 1;
  TRY(groups_choose(coarsening->groups, fine, cost, scope, &promise));
  if (promise * cost + least_filling > budget) return SALVO_SUCCESS;

  struct workload *load = &coarsening->load;
  TRY(coarsen_dimensions(coarsening, scope));
  for (int side = 0; side < SIDES; side++) {
    load->side[side].panels = SCOPE_NEW(scope, struct panel, load->slices);
    TRY(scope->status);
    for (int64_t slice = 0; slice < load->slices; slice++)
      TRY(coarsen_panel(coarsening, side, slice, scope));
    if (load->side[side].most_elements > UINT32_MAX) return SALVO_SUCCESS;
  }
  assert(workload_is_valid(load));
  coarsening->job = *fine;
  coarsening->job.load = load;
  coarsening->job.result = &coarsening->result;
  /* A coarse product can pass the filter although none of the fine ones within it does. */
  coarsening->job.lacks_blocks = true;
  const double work = route_choose(&coarsening->job, 0) + filling_cost(fine, load);
  if (work > budget) return SALVO_SUCCESS;
  if (!fine->problem->retain_sparsity)
    TRY(pattern_of_products(&coarsening->job, &coarsening->products));
  coarsening->is_used = work + scattering_cost(coarsening) <= budget;
  return SALVO_SUCCESS;
}

salvo_status coarsening_reserve(struct coarsening *coarsening, struct scope *scope) {
  const struct workload *load = &coarsening->load;
  const int64_t element = type_bytes(coarsening->job.problem->type);
  TRY(coarsen_result(coarsening, scope));
  route_choose(&coarsening->job, coarsening->result.blocks);
  for (int side = 0; side < SIDES; side++) {
    const int64_t whole = load->side[side].most_elements * element;
    const int64_t row = round_up(longest_row_elements(load, side) * element, CACHE_LINE);
    const bool by_row =
        coarsening->job.route == ROUTE_PACKED && coarsening->job.threads * row < whole;
    coarsening->row_bytes[side] = by_row ? row : 0;
    coarsening->values[side] =
        SCOPE_NEW(scope, char, by_row ? coarsening->job.threads *row : whole);
  }
  return scope->status;
}
