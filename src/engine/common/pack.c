#include "engine/common/pack.h"

#include "base/tuning.h"
#include "device/axpys.h"

#include <assert.h>

static int64_t block_count(struct packing_list list) {
  return list.panel ? panel_block_count(list.panel) : list.delivery->count;
}

static const struct block_ref *source_at(const struct ref_list *sources, struct packing_list list,
                                         int64_t i) {
  return list.panel ? &list.panel->sources[i] : &sources->refs[list.delivery->picks[i].source];
}

static int64_t offset_at(struct packing_list list, int64_t i) {
  return list.panel ? list.panel->blocks[i].offset
                    : list.delivery->offset + list.delivery->picks[i].offset;
}

static inline int64_t element_count(struct packing_list list) {
  return list.panel ? list.panel->elements : list.delivery->elements;
}

/* A queue of axpys reads from one array, so each home takes a pass. */
static void pack_from(enum home home, const struct problem *problem, int side,
                      const struct ref_list *sources, struct packing_list list,
                      struct device *place, struct acc_memory to) {
  const struct extent *outer = &problem->extent[outer_dimension(side)];
  const struct extent *inner = &problem->extent[INNER];
  const int64_t element = type_bytes(problem->type), count = block_count(list);
  const int form = (int)panel_form(problem, side);
  const bool inner_is_rows = (side == SIDE_B) == (form == SALVO_OP_NONE);
  const struct axpy_queue queue =
      axpy_queue_open(place, problem->type, to, refs_memory(sources, home, place),
                      side == SIDE_A ? salvo_real(1) : problem->alpha);
#pragma omp parallel for schedule(guided)                                                          \
    num_threads(queue.threads) if (element_count(list) * element >= PARALLEL_BYTES)
  for (int64_t i = 0; i < count; i++) {
    const struct block_ref *source = source_at(sources, list, i);
    if (source->home != home) continue;
    const int32_t k = ref_inner(source, side), edge = outer->size[ref_outer(source, side)];
    const struct axpy copy = {.to = offset_at(list, i) * element,
                              .from = source->offset,
                              .rows = inner_is_rows ? inner->size[k] : edge,
                              .cols = inner_is_rows ? edge : inner->size[k],
                              .form = (uint8_t)(source->tag ^ form)};
    axpy_queue_add(&queue, copy);
    if (place || limit_overlap(inner, k) != CUT) continue;
    const salvo_range all = {0, edge}, kept = limit_in_block(inner, k);
    block_restore_outside(problem->type, host_address(to, copy.to), NULL, copy.rows, copy.cols,
                          inner_is_rows ? kept : all, inner_is_rows ? all : kept);
  }
  axpy_queue_close(&queue);
}

/* In the layout that a device takes, what a limit cuts off a block are runs at its two ends. */
static void zero_cut_ends(const struct problem *problem, int side, const struct ref_list *sources,
                          struct packing_list list, struct device *device, struct acc_memory to) {
  const struct extent *outer = &problem->extent[outer_dimension(side)];
  const struct extent *inner = &problem->extent[INNER];
  const int64_t element = type_bytes(problem->type);
  const struct axpy_queue queue = axpy_queue_open(device, problem->type, to, to, salvo_real(0));
#pragma omp parallel num_threads(1)
  for (int64_t i = 0; i < block_count(list); i++) {
    const int32_t k = ref_inner(source_at(sources, list, i), side);
    const int32_t edge = outer->size[ref_outer(source_at(sources, list, i), side)];
    const salvo_range kept = limit_in_block(inner, k);
    const salvo_range ends[] = {{0, kept.begin}, {kept.end, inner->size[k]}};
    for (const salvo_range *end = ends; end < ends + COUNT_OF(ends); end++)
      if (end->begin < end->end)
        axpy_queue_add(&queue,
                       (struct axpy){.to = (offset_at(list, i) + end->begin * edge) * element,
                                     .rows = edge,
                                     .cols = (int32_t)(end->end - end->begin),
                                     .action = AXPY_FILL});
  }
  axpy_queue_close(&queue);
}

void panel_pack(const struct problem *problem, int side, const struct ref_list *sources,
                struct packing_list list, struct device *place, struct acc_memory to) {
  assert(!place || problem->b_is_row_major);
  if (block_count(list) == 0) return;
  pack_from(HOME_STORED, problem, side, sources, list, place, to);
  if (sources->received.bytes > 0)
    pack_from(HOME_RECEIVED, problem, side, sources, list, place, to);
  if (place && problem->extent[INNER].is_limited)
    zero_cut_ends(problem, side, sources, list, place, to);
}
