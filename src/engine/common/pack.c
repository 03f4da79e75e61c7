#include "engine/common/pack.h"

#include "base/tuning.h"
#include "device/blocks.h"

#include <assert.h>

/* A queue of axpys reads from one array, so each home takes a pass. */
static void pack_from(enum home home, const struct problem *problem, int side,
                      const struct ref_list *sources, const struct panel *panel,
                      struct device *place, struct acc_memory to) {
  const struct extent *outer = &problem->extent[outer_dimension(side)];
  const struct extent *inner = &problem->extent[INNER];
  const int64_t element = type_bytes(problem->type), count = panel_block_count(panel);
  const int form = (int)panel_form(problem, side);
  const bool inner_is_rows = side == SIDE_B && form == SALVO_OP_NONE;
  const struct axpy_queue queue =
      axpy_queue_open(place, problem->type, to, refs_memory(sources, home, place),
                      side == SIDE_A ? salvo_real(1) : problem->alpha);
#pragma omp parallel for schedule(guided)                                                          \
    num_threads(queue.threads) if (panel->elements * element >= PARALLEL_BYTES)
  for (int64_t i = 0; i < count; i++) {
    const struct block_ref *source = &panel->sources[i];
    if (source->home != home) continue;
    const int32_t k = ref_inner(source, side), edge = outer->size[ref_outer(source, side)];
    const struct axpy copy = {.to = panel->blocks[i].offset * element,
                              .from = source->offset,
                              .rows = inner_is_rows ? inner->size[k] : edge,
                              .cols = inner_is_rows ? edge : inner->size[k],
                              .form = (uint8_t)(source->tag ^ form)};
    axpy_queue_add(&queue, copy);
    if (limit_overlap(inner, k) != CUT) continue;
    const salvo_range all = {0, edge}, kept = limit_in_block(inner, k);
    block_restore_outside(problem->type, host_address(to, copy.to), NULL, copy.rows, copy.cols,
                          inner_is_rows ? kept : all, inner_is_rows ? all : kept);
  }
  axpy_queue_close(&queue);
}

void panel_pack(const struct problem *problem, int side, const struct ref_list *sources,
                const struct panel *panel, struct device *place, struct acc_memory to) {
  assert(panel->is_local && panel->sources && !(place && problem->extent[INNER].is_limited));
  pack_from(HOME_STORED, problem, side, sources, panel, place, to);
  if (sources->received.bytes > 0)
    pack_from(HOME_RECEIVED, problem, side, sources, panel, place, to);
}
