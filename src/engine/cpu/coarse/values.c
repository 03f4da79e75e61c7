#include "engine/cpu/coarse/values.h"

#include "base/squares.h"
#include "base/threads.h"
#include "base/tuning.h"

#include <assert.h>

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
  struct coarse_axis rows, cols;
  int64_t parts;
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
#include "engine/cpu/coarse/values_template.h"

#define REAL double
#define NAME(x) x##_doubles
#include "engine/cpu/coarse/values_template.h"

/* With a filter, the log-norms bound the values, which then need not be looked at. base/squares.h
 * says what is moderate. */
static bool log_norms_are_moderate(const struct coarsening *coarsening, int side, int64_t slice) {
  const struct problem *problem = coarsening->job.problem;
  const struct panel *panel = &coarsening->load.side[side].panels[slice];
  const double alpha[] = {problem->alpha.re, problem->alpha.im};
  int32_t limit = UNITS_PER_OCTAVE * (type_is_double(problem->type) ? MODERATE_DOUBLE_EXPONENT
                                                                    : MODERATE_FLOAT_EXPONENT);
  if (side == SIDE_B)
    limit -= full_log_norm(short_log_norm_of_block(SALVO_COMPLEX_DOUBLE, alpha, 1));
  for (int64_t i = 0; i < panel_block_count(panel); i++)
    if (panel->blocks[i].log_norm > limit) return false;
  return true;
}

static struct packing packing_of(const struct coarsening *coarsening, int side, int64_t slice,
                                 const void *values) {
  const struct problem *problem = coarsening->job.problem;
  const struct panel_set *set = &coarsening->fine->load->side[side];
  struct packing packing = {.panel = &set->panels[slice],
                            .rows = coarse_axis_of(coarsening, side, ROWS, slice),
                            .cols = coarse_axis_of(coarsening, side, COLS, slice),
                            .parts = type_parts(problem->type),
                            .values = values,
                            .scale = 1};
  if (values) return packing;
  assert(packing.panel->is_local && coarse_pack_reads_sources(problem));
  packing.sources = packing.panel->sources;
  for (enum home home = HOME_STORED; home < HOME_NOWHERE; home++)
    packing.homes[home] = refs_memory(set->sources, home, NULL);
  if (side == SIDE_B) packing.scale = problem->alpha.re;
  return packing;
}

bool coarse_pack(const struct coarsening *coarsening, int side, int64_t slice, const void *values,
                 const struct packed_panels *packed) {
  const bool has_log_norms = coarsening->job.problem->eps > 0;
  if (has_log_norms && !log_norms_are_moderate(coarsening, side, slice)) return false;
  const salvo_type type = coarsening->job.problem->type;
  const struct packing packing = packing_of(coarsening, side, slice, values);
  const struct panel *coarse = &coarsening->load.side[side].panels[slice];
  const int64_t element = type_bytes(type), row_bytes = coarsening->row_bytes[side];
  bool is_moderate = true;
#pragma omp parallel for schedule(dynamic, 4) reduction(&& : is_moderate) num_threads(coarsening->job.threads) if (coarse->elements * element >= PARALLEL_BYTES)
  for (int64_t group = 0; group < packing.rows.groups; group++) {
    const int64_t begin = coarse->row_start[group], end = coarse->row_start[group + 1];
    if (begin == end) continue;
    int64_t *slots = coarsening->slots + thread_number() * coarsening->slots_per_thread;
    const salvo_range span = coarse_row_elements(coarse, group);
    const int64_t elements = span.end - span.begin;
    for (int64_t i = begin; i < end; i++)
      slots[coarse->blocks[i].col] = coarse->blocks[i].offset - span.begin;
    char *start = (char *)coarsening->values[side] +
                  (row_bytes > 0 ? thread_number() * row_bytes : span.begin * element);
    zero_bytes(start, elements * element);
    for (salvo_range left = fine_rows(&packing.rows, group); left.begin < left.end; left.begin++)
      (type_is_double(type) ? pack_row_doubles : pack_row_floats)(&packing, left.begin, start,
                                                                  slots);
    if (packed) packed_panels_fill_row(packed, side, slice, group, start, span.begin);
    if (has_log_norms) continue;
    is_moderate = is_moderate &&
                  (type_is_double(type) ? doubles_are_moderate
                                        : floats_are_moderate)(start, elements * type_parts(type));
  }
  return is_moderate;
}

salvo_status coarse_row_init(struct coarse_row *row, const struct coarsening *coarsening,
                             struct scope *scope) {
  const struct storage *result = &coarsening->result;
  int64_t most_blocks = 0, most_elements = 0;
  for (int64_t i = 0; i < coarsening->groups[ROWS].count; i++) {
    const salvo_range blocks = storage_row(result, i);
    most_blocks = max64(most_blocks, blocks.end - blocks.begin);
    most_elements = max64(most_elements, result->offset[blocks.end] - result->offset[blocks.begin]);
  }
  *row = (struct coarse_row){
      coarsening, scope_alloc(scope, most_elements, type_bytes(coarsening->job.problem->type)),
      SCOPE_NEW(scope, bool, most_blocks),
      SCOPE_NEW(scope, int64_t, coarsening->groups[COLS].count),
      SCOPE_NEW(scope, bool, coarsening->groups[COLS].count)};
  return scope->status;
}

void coarse_row_begin(const struct coarse_row *row, struct row_strip *work) {
  zero_bytes(row->has_value, work->blocks.end - work->blocks.begin);
  work->has_value = row->has_value;
  work->origin = row->coarsening->result.offset[work->blocks.begin];
}

void coarse_row_scatter(const struct coarse_row *row, const struct row_strip *work,
                        bool *has_value) {
  const struct coarsening *coarsening = row->coarsening;
  const struct groups *groups = coarsening->groups;
  const struct storage *result = coarsening->fine->result;
  const salvo_type type = coarsening->job.problem->type;
  const struct workload *load = coarsening->fine->load;
  const double eps = coarsening->job.problem->eps;
  const bool may_drop = drops_small_blocks(coarsening->job.problem) && isnormal(eps) &&
                        work->slice == load->slice_of_step[load->slices - 1];
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++) {
    const int32_t col = coarsening->result.col[block];
    const int64_t start = coarsening->result.offset[block] - work->origin;
    const int64_t reals = type_parts(type) * storage_block_elements(&coarsening->result, block);
    const void *values = (const char *)row->values + start * type_bytes(type);
    row->start[col] = row->has_value[block - work->blocks.begin] ? start : -1;
    row->is_negligible[col] = may_drop && row->start[col] >= 0 &&
                              (type_is_double(type) ? is_negligible_doubles(values, reals, eps)
                                                    : is_negligible_floats(values, reals, eps));
  }
  for (int64_t i = groups[ROWS].first[work->row]; i < groups[ROWS].first[work->row + 1]; i++) {
    salvo_range blocks = storage_row(result, i);
    blocks.begin = storage_seek(result, blocks, groups[COLS].first[work->strip->first_col]);
    blocks.end = storage_seek(result, blocks, groups[COLS].first[work->strip->end_col]);
    (type_is_double(type) ? scatter_row_doubles : scatter_row_floats)(row, i, blocks, has_value);
  }
}
