#include "engine/cpu/coarse/stored_panels.h"

#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/cpu/coarse/plan.h"

bool stored_panels_are_worth_trying(const struct job *job) {
  const struct problem *problem = job->problem;
  bool can = problem->is_whole && coarsening_is_allowed(job) && coarse_result_is_held(problem) &&
             problem->alpha.im == 0 && !problem->extent[INNER].is_limited;
  int64_t blocks = 0, elements = 0, rows = 0;
  for (const struct operand *x = problem->operand; x < problem->operand + SIDES; x++) {
    can &= x->op == SALVO_OP_NONE && !x->mirror_form && x->storage->blocks > 0 &&
           max64(x->storage->blocks, x->storage->elements) <= UINT32_MAX;
    blocks += x->storage->blocks, elements += x->storage->elements, rows += x->storage->rows;
  }
  return can && (job->resources->cpu->coarsens_at_any_cost ||
                 (elements <= TINY_BLOCK_ELEMENTS * blocks && blocks >= LONG_ROW_BLOCKS * rows));
}

static salvo_status cut_slices(struct workload *load, const struct job *job, struct scope *scope) {
  const struct extent *inner = &job->problem->extent[INNER];
  const struct storage *a = job->problem->operand[SIDE_A].storage;
  const struct storage *b = job->problem->operand[SIDE_B].storage;
  const int64_t bytes = max64(a->elements, b->elements) * type_bytes(job->problem->type);
  const int64_t most = max64(a->blocks, b->blocks) / a->rows / BLOCKS_PER_ROW_AND_STEP;
  load->slices = max64(min64(ceil_div(bytes, job->resources->settings->panel_bytes), most), 1);
  int64_t *first = SCOPE_ZEROED(scope, int64_t, load->slices + 1);
  int64_t *order = SCOPE_NEW(scope, int64_t, load->slices);
  TRY(scope->status);
  const int64_t elements_per_slice = inner->first[inner->local_count] / load->slices + 1;
  for (int64_t k = 0; k < inner->local_count; k++) first[inner->first[k] / elements_per_slice]++;
  counts_to_starts(first, load->slices);
  for (int64_t slice = 0; slice < load->slices; slice++) order[slice] = slice;
  load->slice_first = first;
  load->slice_of_step = order;
  return SALVO_SUCCESS;
}

/* The stored blocks that make up a row of a panel. */
static salvo_range blocks_of_row(const struct storage *storage, int side, salvo_range inner,
                                 int64_t row) {
  if (side == SIDE_B) return storage_row(storage, inner.begin + row);
  const salvo_range all = storage_row(storage, row);
  return (salvo_range){storage_seek(storage, all, inner.begin),
                       storage_seek(storage, all, inner.end)};
}

static salvo_status write_panel(struct workload *load, const struct storage *storage,
                                const int16_t *log_norms, int side, int64_t slice,
                                struct scope *scope) {
  const salvo_range inner = {load->slice_first[slice], load->slice_first[slice + 1]};
  struct panel *panel = &load->side[side].panels[slice];
  *panel = (struct panel){.rows = panel_dimension(load, side, ROWS, slice).count};
  panel->row_start = SCOPE_ZEROED(scope, uint32_t, panel->rows + 1);
  TRY(scope->status);
  int64_t longest_row = 0;
  for (int64_t row = 0; row < panel->rows; row++) {
    const salvo_range blocks = blocks_of_row(storage, side, inner, row);
    panel->row_start[row + 1] = panel->row_start[row] + (uint32_t)(blocks.end - blocks.begin);
    panel->elements += storage->offset[blocks.end] - storage->offset[blocks.begin];
    longest_row = max64(longest_row, blocks.end - blocks.begin);
  }
  panel->blocks = SCOPE_NEW(scope, struct panel_block, panel_block_count(panel));
  TRY(scope->status);
  const int32_t first_col = side == SIDE_A ? (int32_t)inner.begin : 0;
#pragma omp parallel for schedule(static) if (panel_block_count(panel) >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < panel->rows; row++) {
    const salvo_range blocks = blocks_of_row(storage, side, inner, row);
    struct panel_block *to = panel->blocks + panel->row_start[row];
    for (int64_t i = blocks.begin; i < blocks.end; i++)
      *to++ = (struct panel_block){storage->col[i] - first_col, full_log_norm(log_norms[i]),
                                   (uint32_t)storage->offset[i]};
  }
  panel_set_count(&load->side[side], panel, longest_row);
  return SALVO_SUCCESS;
}

salvo_status stored_panels_build(struct workload *load, const struct job *job,
                                 struct scope *scope) {
  const struct problem *problem = job->problem;
  *load = (struct workload){.visits = 1};
  for (int which = 0; which < DIMENSIONS; which++) {
    const struct extent *extent = &problem->extent[which];
    load->dimension[which] = (struct dimension){extent->local_count, extent->global, extent->size,
                                                extent->size_class, extent->typical};
  }
  TRY(cut_slices(load, job, scope));
  int16_t *log_norms = NULL;
  for (int side = 0; side < SIDES; side++) {
    const struct storage *storage = problem->operand[side].storage;
    const bool is_known = side == SIDE_B && storage == problem->operand[SIDE_A].storage;
    if (is_known && load->slices == 1) {
      load->side[SIDE_B] = load->side[SIDE_A];
      break;
    }
    if (!is_known) log_norms = SCOPE_NEW(scope, int16_t, storage->blocks);
    load->side[side].panels = SCOPE_NEW(scope, struct panel, load->slices);
    TRY(scope->status);
    if (!is_known) host_log_norms(storage, problem->type, log_norms);
    for (int64_t slice = 0; slice < load->slices; slice++)
      TRY(write_panel(load, storage, log_norms, side, slice, scope));
  }
  return workload_set_thresholds(load, problem, scope);
}
