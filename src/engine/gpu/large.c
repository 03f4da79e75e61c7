#include "engine/gpu/large.h"

#include "device/launch.h"
#include "engine/gpu/buffers.h"

/* The elements of a block that lie within the limit. */
static salvo_range inside(const struct extent *extent, int64_t block) {
  const salvo_range limit = limit_in_block(extent, block);
  return (salvo_range){max64(limit.begin, 0), min64(limit.end, extent->size[block])};
}

static void multiply_row(const struct job *job, struct panel_pair pair, const struct storage *c,
                         int64_t row, struct panel_block a) {
  const struct problem *problem = job->problem;
  const struct dimension *dimension = job->load->dimension;
  const struct panel *panel = &job->load->side[SIDE_B].panels[pair.slice];
  struct device *device = job->resources->device;
  const int64_t element = type_bytes(problem->type);
  const int32_t cutoff = filter_cutoff(job->load->thresholds[row], a.log_norm);
  const int32_t height = dimension[ROWS].size[row],
                k = slice_dimension(job->load, pair.slice).size[a.col];
  const salvo_range rows = inside(&problem->extent[ROWS], dimension[ROWS].global[row]);
  for (uint32_t i = panel->row_start[a.col]; k > 0 && i < panel->row_start[a.col + 1]; i++) {
    const struct panel_block b = panel->blocks[i];
    const int32_t width = dimension[COLS].size[b.col];
    if (width < job->resources->settings->device_large_edge || !above_cutoff(b.log_norm, cutoff))
      continue;
    const int64_t block = storage_find(c, row, b.col);
    if (block < 0) continue;
    const salvo_range cols = inside(&problem->extent[COLS], dimension[COLS].global[b.col]);
    const struct acc_gemm gemm = {
        .type = problem->type,
        .m = (int32_t)(rows.end - rows.begin),
        .n = (int32_t)(cols.end - cols.begin),
        .k = k,
        .lda = height,
        .ldb = width,
        .ldc = height,
        .a = acc_at(gpu_panel_values(device, SIDE_A, pair.step), (a.offset + rows.begin) * element),
        .b = acc_at(gpu_panel_values(device, SIDE_B, pair.step), (b.offset + cols.begin) * element),
        .c = acc_at(dual_memory(&c->values, device),
                    (c->offset[block] + rows.begin + cols.begin * height) * element)};
    device->acc->call->gemm(device->acc, &gemm);
  }
}

void large_blocks_multiply(const struct job *job, struct panel_pair pair, const struct storage *c) {
  const struct panel *a = &job->load->side[SIDE_A].panels[pair.slice];
  const bool is_timed = device_start_timing(job->resources->device);
  for (int64_t row = 0; row < a->rows; row++) {
    if (job->load->dimension[ROWS].size[row] < job->resources->settings->device_large_edge)
      continue;
    for (uint32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++)
      multiply_row(job, pair, c, row, a->blocks[i]);
  }
  device_stop_timing(job->resources->device, is_timed);
}
