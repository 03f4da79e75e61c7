#include "engine/cpu/coarse/values.h"

#include "base/squares.h"
#include "base/threads.h"
#include "base/tuning.h"
#include "engine/cpu/coarse/fixed_height.h"

#include <assert.h>

/* A panel's blocks lie scattered, so packing prefetches about one block, some blocks ahead. */
enum { BLOCKS_AHEAD = 4, USUAL_COLUMNS = 8 };

struct packing {
  struct panel_reader reader;
  struct coarse_axis rows, cols;
  int64_t parts;
  bool is_as_stored;
};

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

bool coarse_pack(const struct coarsening *coarsening, const struct panel_reader *reader,
                 const struct packed_panels *packed) {
  assert(reader->values || coarse_pack_reads_sources(coarsening->job.problem));
  const bool has_log_norms = coarsening->job.problem->eps > 0;
  const salvo_type type = coarsening->job.problem->type;
  const int side = reader->side;
  const int64_t slice = reader->slice;
  const struct packing packing = {*reader, coarse_axis_of(coarsening, side, ROWS, slice),
                                  coarse_axis_of(coarsening, side, COLS, slice), type_parts(type),
                                  coarsening->fine->is_as_stored};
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
    if (packed) {
      struct panel_reader filled = panel_reader_open(&coarsening->job, side, slice, start);
      filled.origin = span.begin;
      packed_panels_fill_row(packed, &filled, group);
    }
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
      SCOPE_NEW(scope, int64_t, coarsening->groups[COLS].count)};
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
  for (int64_t block = work->blocks.begin; block < work->blocks.end; block++)
    row->start[coarsening->result.col[block]] =
        row->has_value[block - work->blocks.begin] ? coarsening->result.offset[block] - work->origin
                                                   : -1;
  for (int64_t i = groups[ROWS].first[work->row]; i < groups[ROWS].first[work->row + 1]; i++) {
    salvo_range blocks = storage_row(result, i);
    blocks.begin = storage_seek(result, blocks, groups[COLS].first[work->strip->first_col]);
    blocks.end = storage_seek(result, blocks, groups[COLS].first[work->strip->end_col]);
    (type_is_double(type) ? scatter_row_doubles : scatter_row_floats)(row, i, blocks, has_value);
  }
}
