#include "multiply/workload.h"

#include "base/tuning.h"

static salvo_status gather(struct dimension *dimension, const struct axis *axis,
                           const int32_t *blocks, int64_t count, struct scope *scope) {
  int32_t *size = SCOPE_NEW(scope, int32_t, count);
  uint8_t *size_class = SCOPE_NEW(scope, uint8_t, count);
  TRY(scope->status);
  for (int64_t i = 0; i < count; i++) {
    size[i] = axis->size[blocks[i]];
    size_class[i] = axis->size_class[blocks[i]];
  }
  *dimension = (struct dimension){count, size, size_class, axis->typical};
  return SALVO_SUCCESS;
}

salvo_status workload_init(struct workload *load, const struct request *request,
                           const struct slices *slices, struct scope *scope) {
  *load =
      (struct workload){.request = request, .slices = slices->count, .slice_first = slices->first};
  for (int which = 0; which < AXES; which++) {
    const struct axis *axis = &request->outer[which];
    TRY(gather(&load->dimension[which], axis, axis->global, axis->local_count, scope));
  }
  return gather(&load->dimension[INNER], request->inner, slices->member, request->inner->count,
                scope);
}

bool workload_sweeps(const struct workload *load) {
  return !load->request->b_is_row_major &&
         cpu_prefers_sweeps(&load->request->context->cpu, load->dimension[ROWS].typical,
                            load->dimension[INNER].typical);
}

static double cost_of_slice(const struct workload *load, int64_t slice, int64_t stride) {
  const struct panel *a = &load->operands[SIDE_A].panels[slice];
  const struct panel *b = &load->operands[SIDE_B].panels[slice];
  const int32_t *depth = load->dimension[INNER].size + load->slice_first[slice];
  double cost = 0;
  for (int64_t i = 0, row = 0; i < panel_block_count(a); i += stride) {
    while (a->row_start[row + 1] <= i) row++;
    const int32_t k = a->blocks[i].col, cutoff = load->floors[row] - a->blocks[i].log_norm;
    int64_t j = b->row_start[k], columns = 0;
    for (; j < b->row_start[k + 1] && b->blocks[j].log_norm > cutoff; j++)
      columns += load->dimension[COLS].size[b->blocks[j].col];
    cost += (load->dimension[ROWS].size[row] + EDGE_OVERHEAD) * (depth[k] + EDGE_OVERHEAD) *
            ((double)columns + EDGE_OVERHEAD * (double)(j - b->row_start[k]));
  }
  return cost;
}

double workload_cost(const struct workload *load) {
  /* This shares no factor with the usual periods of block sizes. */
  const int64_t stride = (load->operands[SIDE_A].blocks / COST_SAMPLES + 3) / 6 * 6 + 1;
  double cost = 0;
  for (int64_t slice = 0; slice < load->slices; slice++) cost += cost_of_slice(load, slice, stride);
  return cost * (double)stride / PRODUCT_VOLUME_PER_CYCLE;
}
