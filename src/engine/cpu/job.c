#include "engine/cpu/job.h"

#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/common/pack.h"

bool prefers_sweeps(const struct cpu *cpu, const struct problem *problem,
                    const struct workload *load) {
  return !problem->b_is_row_major &&
         cpu_prefers_sweeps(cpu, load->dimension[ROWS].typical, load->dimension[INNER].typical);
}

static double cost_of_slice(const struct workload *load, int64_t slice, int64_t stride) {
  const struct panel *a = &load->side[SIDE_A].panels[slice], *b = &load->side[SIDE_B].panels[slice];
  const int32_t *depth = slice_dimension(load, slice).size;
  double cost = 0;
  for (int64_t i = 0, row = 0; i < panel_block_count(a); i += stride) {
    while (a->row_start[row + 1] <= i) row++;
    const int32_t k = a->blocks[i].col;
    const int32_t cutoff = filter_cutoff(load->thresholds[row], a->blocks[i].log_norm);
    int64_t j = b->row_start[k], columns = 0;
    for (; j < b->row_start[k + 1] && above_cutoff(b->blocks[j].log_norm, cutoff); j++)
      columns += load->dimension[COLS].size[b->blocks[j].col];
    cost += (load->dimension[ROWS].size[row] + EDGE_OVERHEAD) * (depth[k] + EDGE_OVERHEAD) *
            ((double)columns + EDGE_OVERHEAD * (double)(j - b->row_start[k]));
  }
  return cost;
}

double workload_cost(const struct workload *load) {
  /* This stride shares no factor with the usual periods of block sizes. */
  const int64_t stride = (load->side[SIDE_A].blocks / COST_SAMPLES + 3) / 6 * 6 + 1;
  double cost = 0;
  for (int64_t slice = 0; slice < load->slices; slice++) cost += cost_of_slice(load, slice, stride);
  return cost * (double)stride / PRODUCT_VOLUME_PER_CYCLE;
}

void job_pack(const struct job *job, int side, const struct panel *panel, struct device *place,
              struct acc_memory to) {
  TIMED(job->resources->timers, TIMER_PACK,
        panel_pack(job->problem, side, job->load->side[side].sources, panel, place, to));
}
