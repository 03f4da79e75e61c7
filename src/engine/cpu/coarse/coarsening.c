#include "engine/cpu/coarse/coarsening.h"

#include "base/tuning.h"
#include "cpu/cpu.h"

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

salvo_status coarsening_set_dimensions(struct coarsening *coarsening, struct scope *scope) {
  const struct workload *fine = coarsening->fine->load;
  const struct groups *inner = &coarsening->groups[INNER];
  int64_t *slice_first = SCOPE_NEW(scope, int64_t, fine->slices + 1);
  coarsening->slots_per_thread =
      round_up(max64(coarsening->groups[COLS].count, inner->count), CACHE_LINE);
  coarsening->slots =
      SCOPE_NEW(scope, int64_t, coarsening->fine->threads * coarsening->slots_per_thread);
  TRY(scope->status);
  coarsening->load =
      (struct workload){.slices = fine->slices, .visits = fine->visits, .slice_first = slice_first};
  for (int64_t slice = 0; slice <= fine->slices; slice++) {
    const int64_t block = fine->slice_first[slice];
    slice_first[slice] =
        block < fine->dimension[INNER].count ? inner->of_block[block].group : inner->count;
  }
  for (int which = 0; which < DIMENSIONS; which++) TRY(coarsen_dimension(coarsening, which, scope));
  return SALVO_SUCCESS;
}
