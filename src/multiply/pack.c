#include "base/tuning.h"
#include "multiply/panels.h"
#include "multiply/sources.h"

static void pack_from(enum home home, const struct operand *operand, const struct request *request,
                      const struct panel *panel, struct device *device, struct acc_memory to) {
  const int side = operand->side;
  const struct axis *outer = &request->outer[outer_axis(side)], *inner = request->inner;
  const int64_t element = type_bytes(request->type), count = panel_block_count(panel);
  const int layout = side == SIDE_A ? SALVO_OP_NONE : (int)b_layout(request);
  const bool inner_is_rows = side == SIDE_B && layout == SALVO_OP_NONE;
  const bool limited = !limit_is_whole(inner, request->inner_limit);
  const struct axpy_queue queue =
      axpy_queue_open(device, request->type, to, refs_memory(&operand->sources, home, device),
                      side == SIDE_A ? salvo_real(1) : request->alpha);
#pragma omp parallel for schedule(guided)                                                          \
    num_threads(queue.threads) if (panel->elements * element >= PARALLEL_BYTES)
  for (int64_t i = 0; i < count; i++) {
    const struct block_ref *source = &panel->sources[i];
    if (source->home != home) continue;
    const int32_t k = source_inner(source, side), edge = outer->size[source_outer(source, side)];
    const struct axpy axpy = {.to = panel->blocks[i].offset * element,
                              .from = source->offset,
                              .rows = inner_is_rows ? inner->size[k] : edge,
                              .cols = inner_is_rows ? edge : inner->size[k],
                              .form = (uint8_t)(source->tag ^ layout)};
    axpy_queue_add(&queue, axpy);
    if (!limited || limit_overlap(inner, k, request->inner_limit) != CUT) continue;
    const salvo_range all = {0, edge}, kept = limit_in_block(inner, k, request->inner_limit);
    block_restore_outside(request->type, host_address(to, axpy.to), NULL, axpy.rows, axpy.cols,
                          inner_is_rows ? kept : all, inner_is_rows ? all : kept);
  }
  axpy_queue_close(&queue);
}

void panel_pack(const struct operand *operand, const struct request *request,
                const struct panel *panel, struct device *device, struct acc_memory to) {
  pack_from(HOME_STORED, operand, request, panel, device, to);
  if (operand->sources.received.bytes > 0)
    pack_from(HOME_RECEIVED, operand, request, panel, device, to);
}
