#include "base/tuning.h"
#include "multiply/panels.h"
#include "multiply/sources.h"

void panel_pack(const struct operand *operand, const struct request *request, int64_t slice,
                void *values) {
  const struct panel *panel = &operand->panels[slice];
  const int side = operand->side;
  const struct axis *outer = &request->outer[outer_axis(side)], *inner = request->inner;
  const int64_t element = type_bytes(request->type), count = panel_block_count(panel);
  const int32_t layout = side == SIDE_A ? SALVO_OP_NONE : (int32_t)b_layout(request);
  const bool inner_is_rows = side == SIDE_B && layout == SALVO_OP_NONE;
  const salvo_scalar scale = side == SIDE_A ? salvo_real(1) : request->alpha;
  const bool limited = !limit_is_whole(inner, request->inner_limit);
#pragma omp parallel for schedule(guided) if (panel->elements * element >= PARALLEL_BYTES)
  for (int64_t i = 0; i < count; i++) {
    const struct block_ref *source = &panel->sources[i];
    const int32_t k = source_inner(source, side);
    const int64_t edge = outer->size[source_outer(source, side)];
    const int64_t rows = inner_is_rows ? inner->size[k] : edge,
                  cols = inner_is_rows ? edge : inner->size[k];
    void *block = (char *)values + panel->blocks[i].offset * element;
    block_copy(request->type, block, source->values, rows, cols, (salvo_op)(source->tag ^ layout),
               scale);
    if (!limited || limit_overlap(inner, k, request->inner_limit) != CUT) continue;
    const salvo_range all = {0, edge}, kept = limit_in_block(inner, k, request->inner_limit);
    block_restore_outside(request->type, block, NULL, rows, cols, inner_is_rows ? kept : all,
                          inner_is_rows ? all : kept);
  }
}
