#include "engine/cpu/coarse/plan.h"

#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/cpu/coarse/panels.h"
#include "engine/cpu/coarse/result.h"
#include "engine/cpu/pattern.h"
#include "engine/cpu/routes.h"

#include <assert.h>

/* C's limits rule it out, as what lies outside them must not even have zeros added to it. */
bool coarsening_is_allowed(const struct job *job) {
  const struct problem *problem = job->problem;
  const struct cpu *cpu = job->resources->cpu;
  for (int which = 0; which < DIMENSIONS; which++)
    if (problem->extent[which].largest > LARGEST_COARSE_EDGE) return false;
  return !problem->b_is_row_major && cpu_may_use_own_kernels(cpu) && cpu->coarse_edge > 0 &&
         !c_is_limited(problem);
}

/* With a filter, the log-norms bound the values, which then need not be looked at. base/squares.h
 * says what is moderate. */
static bool log_norms_are_moderate(const struct job *job, int side) {
  const struct problem *problem = job->problem;
  int32_t limit = UNITS_PER_OCTAVE * (type_is_double(problem->type) ? MODERATE_DOUBLE_EXPONENT
                                                                    : MODERATE_FLOAT_EXPONENT);
  if (side == SIDE_B) limit -= log_norm_of_scalar(problem->alpha);
  for (int64_t slice = 0; slice < job->load->slices; slice++) {
    const struct panel *panel = &job->load->side[side].panels[slice];
    for (int64_t i = 0; i < panel_block_count(panel); i++)
      if (panel->blocks[i].log_norm > limit) return false;
  }
  return true;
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

/* Those of bringing the coarse result into the fine one. */
static double scattering_cost(const struct coarsening *coarsening) {
  const struct storage *products = &coarsening->products;
  const struct dimension *dimension = coarsening->load.dimension;
  const int32_t *rows = coarsening->groups[ROWS].first, *cols = coarsening->groups[COLS].first;
  const struct storage *old = coarsening->fine->problem->c;
  const double visits =
      coarse_result_is_held(coarsening->fine->problem) ? 1 : coarsening->load.visits;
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
  const struct panel_set *sets = fine->load->side;
  if (!coarsening_is_allowed(fine) || sets[SIDE_A].blocks == 0 || sets[SIDE_B].blocks == 0)
    return SALVO_SUCCESS;
  const double budget = fine->resources->cpu->coarsens_at_any_cost ? DBL_MAX : cost;
  const double least_filling = filling_cost(fine, fine->load);
  if (LEAST_WORK_PER_FILLING * least_filling > budget) return SALVO_SUCCESS;
  double promise = 1;
  TRY(groups_choose(coarsening->groups, fine, cost, scope, &promise));
  if (promise * cost + least_filling > budget) return SALVO_SUCCESS;

  struct workload *load = &coarsening->load;
  TRY(coarsening_set_dimensions(coarsening, scope));
  TRY(coarse_panels_index(coarsening, scope));
  if (max64(load->side[SIDE_A].most_elements, load->side[SIDE_B].most_elements) > UINT32_MAX)
    return SALVO_SUCCESS;
  assert(workload_is_valid(load));
  coarsening->job = *fine;
  coarsening->job.load = load;
  coarsening->job.result = &coarsening->result;
  coarsening->job.is_as_stored = false;
  for (int side = 0; side < SIDES; side++)
    if (fine->problem->eps > 0 && !log_norms_are_moderate(&coarsening->job, side))
      return SALVO_SUCCESS;
  /* A coarse product can pass the filter although none of the fine ones within it does. */
  coarsening->job.lacks_blocks = true;
  const double work = route_choose(&coarsening->job) + filling_cost(fine, load);
  if (work > budget) return SALVO_SUCCESS;
  if (!fine->problem->retain_sparsity)
    TRY(pattern_of_products(&coarsening->job, &coarsening->products));
  coarsening->is_used = work + scattering_cost(coarsening) <= budget;
  return SALVO_SUCCESS;
}

salvo_status coarsening_reserve(struct coarsening *coarsening, struct scope *scope) {
  const struct workload *load = &coarsening->load;
  const int64_t element = type_bytes(coarsening->job.problem->type);
  TRY(coarse_result_index(coarsening, scope));
  storage_release(&coarsening->products);
  route_review(&coarsening->job);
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
