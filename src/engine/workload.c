#include "engine/workload.h"

salvo_status workload_set_thresholds(struct workload *load, const struct problem *problem,
                                     struct scope *scope) {
  int32_t *thresholds = SCOPE_NEW(scope, int32_t, load->dimension[ROWS].count);
  TRY(scope->status);
  const struct error_budget budget = filter_budget(problem->eps, problem->alpha);
  for (int64_t row = 0; row < load->dimension[ROWS].count; row++) {
    int64_t blocks = 0;
    for (int64_t slice = 0; problem->eps > 0 && slice < load->slices; slice++) {
      const uint32_t *start = load->side[SIDE_A].panels[slice].row_start;
      blocks += start[row + 1] - start[row];
    }
    thresholds[row] = row_threshold(budget, blocks);
  }
  load->thresholds = thresholds;
  return SALVO_SUCCESS;
}

static bool panel_is_valid(const struct workload *load, int side, int64_t slice) {
  const struct panel_set *set = &load->side[side];
  const struct panel *panel = &set->panels[slice];
  const struct dimension rows = panel_dimension(load, side, ROWS, slice);
  const struct dimension cols = panel_dimension(load, side, COLS, slice);
  if (panel->rows != rows.count || panel->row_start[0] != 0) return false;
  int64_t elements = 0;
  for (int64_t row = 0; row < panel->rows; row++) {
    const int64_t begin = panel->row_start[row], end = panel->row_start[row + 1];
    if (end < begin || end - begin > set->longest_row) return false;
    for (int64_t i = begin; i < end; i++) {
      const struct panel_block *block = &panel->blocks[i];
      if (block->col < 0 || block->col >= cols.count) return false;
      const int64_t size = (int64_t)rows.size[row] * cols.size[block->col];
      if (set->traffic ? block->offset + size > panel->elements : block->offset != elements)
        return false;
      if (side == SIDE_B && i > begin && block->log_norm > block[-1].log_norm) return false;
      elements += size;
    }
  }
  return elements == panel->elements && elements <= set->most_elements &&
         panel_block_count(panel) <= set->most_blocks;
}

bool workload_is_valid(const struct workload *load) {
  for (int side = 0; side < SIDES; side++) {
    int64_t blocks = 0;
    for (int64_t slice = 0; slice < load->slices; slice++) {
      if (!panel_is_valid(load, side, slice)) return false;
      blocks += panel_block_count(&load->side[side].panels[slice]);
    }
    if (blocks != load->side[side].blocks) return false;
  }
  return load->slice_first[load->slices] == load->dimension[INNER].count;
}
