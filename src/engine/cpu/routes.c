#include "engine/cpu/routes.h"

#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/cpu/packed_panels.h"

/* This stride shares no factor with the usual periods of block sizes. */
static int64_t sample_stride(const struct workload *load) {
  return (load->side[SIDE_A].blocks / COST_SAMPLES + 5) / 6 * 6 + 1;
}

/* The mean over a sample of the blocks of A that have a product, and are not zero or infinite. */
static int64_t typical_log_norm(const struct workload *load) {
  int64_t sum = 0, count = 0;
  for (int64_t slice = 0; slice < load->slices; slice++) {
    const struct panel *a = &load->side[SIDE_A].panels[slice];
    for (int64_t i = 0, row = 0; i < panel_block_count(a); i += sample_stride(load)) {
      while (a->row_start[row + 1] <= i) row++;
      const int32_t log_norm = a->blocks[i].log_norm;
      const int32_t met = highest_in_row(&load->side[SIDE_B].panels[slice], a->blocks[i].col);
      if (log_norm != LOG_NORM_OF_ZERO && log_norm != LOG_NORM_OF_NONFINITE &&
          above_cutoff(met, filter_cutoff(load->thresholds[row], log_norm)))
        sum += log_norm, count++;
    }
  }
  return sum / max64(count, 1);
}

static int64_t largest_size(const struct dimension *dimension) {
  int64_t largest = 0;
  for (int64_t i = 0; i < dimension->count; i++) largest = max64(largest, dimension->size[i]);
  return largest;
}

static struct mixing possible_mixing(const struct job *job) {
  const struct problem *problem = job->problem;
  if (!may_mix(problem, job->resources->settings)) return (struct mixing){0};
  const int parts = type_parts(problem->type);
  const int64_t longest =
      packed_steps(IN_SINGLE, parts * largest_size(&job->load->dimension[INNER]));
  return filter_mixing(problem->eps, problem->alpha, parts, max64(SINGLE_CHAIN, longest),
                       typical_log_norm(job->load));
}

/* Offsets have 32 bits. Padding makes no block of A larger than this many times itself. */
static bool can_pack(const struct job *job) {
  const struct cpu *cpu = job->resources->cpu;
  const struct panel_set *sets = job->load->side;
  const int64_t parts = type_parts(job->problem->type),
                growth = parts * parts * cpu_packed_lanes(cpu);
  for (int which = 0; which < DIMENSIONS; which++)
    if (job->load->dimension[which].typical > LARGEST_PACKED_EDGE && cpu->packs != SALVO_ON)
      return false;
  return type_is_double(job->problem->type) && !job->problem->a_is_row_major &&
         cpu_may_use_own_kernels(cpu) && cpu->packs != SALVO_OFF &&
         growth * max64(sets[SIDE_A].most_elements, sets[SIDE_B].most_elements) < UINT32_MAX;
}

/* The cycles of a row's products with blocks that have so many columns in all. */
static double stack_cycles(double vectors, int64_t steps, double products, double columns) {
  return STACK_CYCLES_PER_PRODUCT * products +
         (double)steps *
             (STACK_CYCLES_PER_FMA * vectors * columns + STACK_CYCLES_PER_STEP * products);
}

static double sweep_cycles(int64_t m, int64_t k, double products, double columns) {
  return ((double)m + EDGE_OVERHEAD) * ((double)k + EDGE_OVERHEAD) *
         (columns + EDGE_OVERHEAD * products) / PRODUCT_VOLUME_PER_CYCLE;
}

/* Adds the cycles of one block of A's products. The job has its route without packing. */
static void add_costs(struct route_costs *costs, const struct job *job, struct mixing mixing,
                      int64_t slice, int64_t row, struct panel_block a) {
  const struct workload *load = job->load;
  const struct panel *b = &load->side[SIDE_B].panels[slice];
  const int64_t parts = type_parts(job->problem->type);
  const int64_t m = parts * load->dimension[ROWS].size[row];
  const int64_t k = parts * slice_dimension(load, slice).size[a.col];
  const double vectors = (double)ceil_div(m, cpu_packed_lanes(job->resources->cpu));
  const double edge = fmax((double)m, SWEEP_EDGE / 2.0);
  const int32_t cutoff = filter_cutoff(load->thresholds[row], a.log_norm);
  const int32_t in_double = cutoff + margin_of_block(mixing, a.log_norm);
  int64_t counts[PRECISIONS] = {0}, widths[PRECISIONS] = {0};
  for (int64_t j = b->row_start[a.col]; j < b->row_start[a.col + 1]; j++) {
    const struct panel_block met = b->blocks[j];
    const bool passes = above_cutoff(met.log_norm, cutoff);
    if (!passes && !job->is_as_stored) break;
    const int precision = above_cutoff(met.log_norm, in_double) ? IN_DOUBLE : IN_SINGLE;
    counts[precision] += passes;
    widths[precision] += passes ? load->dimension[COLS].size[met.col] : 0;
  }
  for (int precision = 0; precision < PRECISIONS; precision++) {
    const double products = (double)counts[precision], columns = (double)widths[precision];
    costs->packed += stack_cycles(vectors, packed_steps(precision, k), products, columns);
    costs->in_place += job->route == ROUTE_SWEEPS ? sweep_cycles(m, k, products, columns)
                                                  : stack_cycles(vectors, k, products, columns) *
                                                        (1 + UNPACKED_AREA / (edge * edge));
  }
}

static double copying_cycles(const struct panel *panel, double reals_per_element) {
  return PACKING_CYCLES_PER_BLOCK * (double)panel_block_count(panel) +
         PACKING_CYCLES_PER_ELEMENT * (double)panel->elements * reals_per_element;
}

/* A panel that cannot be read in place is copied on either route. */
static struct route_costs estimate(const struct job *job, struct mixing mixing) {
  const struct workload *load = job->load;
  const int64_t stride = sample_stride(load);
  struct route_costs costs = {0, 0};
  struct route_costs copying = {0, 0};
  const int64_t parts = type_parts(job->problem->type);
  const int64_t height = parts * (int64_t)fmax(load->dimension[ROWS].typical, 1);
  const double growth[SIDES] = {
      (double)(parts * round_up(height, cpu_packed_lanes(job->resources->cpu))) / (double)height,
      1};
  for (int64_t slice = 0; slice < load->slices; slice++) {
    const struct panel *a = &load->side[SIDE_A].panels[slice];
    for (int64_t i = 0, row = 0; i < panel_block_count(a); i += stride) {
      while (a->row_start[row + 1] <= i) row++;
      add_costs(&costs, job, mixing, slice, row, a->blocks[i]);
    }
    for (int side = 0; side < SIDES; side++) {
      const struct panel *panel = &load->side[side].panels[slice];
      copying.packed += copying_cycles(panel, (double)parts * growth[side]);
      if (panel->sources && packs_from_sources(job->problem) && !is_stored_as_needed(job, side))
        copying.in_place += copying_cycles(panel, (double)parts);
    }
  }
  const double share = (double)stride * stored_share(job);
  return (struct route_costs){costs.in_place * share + copying.in_place,
                              costs.packed * share + copying.packed};
}

void route_without_packing(struct job *job) {
  const struct dimension *dimension = job->load->dimension;
  const bool sweeps =
      !job->problem->a_is_row_major && !job->problem->b_is_row_major &&
      cpu_prefers_sweeps(job->resources->cpu, dimension[ROWS].typical, dimension[INNER].typical);
  job->route = sweeps ? ROUTE_SWEEPS : ROUTE_STACKS;
  job->mixing = (struct mixing){0};
}

static bool packing_pays(const struct job *job, double in_place, double packed) {
  return packed * LEAST_PACKING_GAIN < in_place || job->resources->cpu->packs == SALVO_ON;
}

double route_choose(struct job *job) {
  const bool may_pack = can_pack(job);
  const struct mixing mixing = may_pack ? possible_mixing(job) : (struct mixing){0};
  route_without_packing(job);
  job->costs = estimate(job, mixing);
  if (!may_pack || !packing_pays(job, job->costs.in_place, job->costs.packed))
    return job->costs.in_place;
  job->route = ROUTE_PACKED;
  job->mixing = mixing;
  return job->costs.packed;
}

void route_review(struct job *job) {
  struct job unpacked = *job;
  route_without_packing(&unpacked);
  const double writing = STACK_CYCLES_PER_BLOCK * (double)(job->load->visits * job->result->blocks);
  const double in_place = job->costs.in_place + (unpacked.route == ROUTE_SWEEPS ? 0 : writing);
  if (!packing_pays(job, in_place, job->costs.packed + writing)) *job = unpacked;
}
