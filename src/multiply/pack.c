#include "base/tuning.h"
#include "multiply/panels.h"
#include "multiply/sources.h"

void panel_pack(const struct operand *operand, const struct request *request, int64_t slice,
                void *values) {
  const struct panel *panel = &operand->panels[slice];
  const int side = operand->side;
  const struct axis *outer = &request->outer[outer_axis(side)], *inner = request->inner;
  const int64_t element = type_bytes(request->type), count = panel_block_count(panel);
  /* A row-major block of B is its transpose column-major, so both sides pack outer x inner. */
  const int32_t layout = side == SIDE_A ? SALVO_OP_NONE : SALVO_OP_TRANSPOSE;
  const salvo_scalar scale = side == SIDE_A ? salvo_real(1) : request->alpha;
  const bool limited = !limit_is_whole(inner, request->inner_limit);
#pragma omp parallel for schedule(guided) if (panel->elements * element >= PARALLEL_BYTES)
  for (int64_t i = 0; i < count; i++) {
    const struct block_ref *source = &panel->sources[i];
    const int32_t k = source_inner(source, side);
    const int64_t rows = outer->size[source_outer(source, side)], cols = inner->size[k];
    void *block = (char *)values + panel->blocks[i].offset * element;
    block_copy(request->type, block, source->values, rows, cols, (salvo_op)(source->tag ^ layout),
               scale);
    if (limited && limit_overlap(inner, k, request->inner_limit) == CUT)
      block_restore_outside(request->type, block, NULL, rows, cols, (salvo_range){0, rows},
                            limit_in_block(inner, k, request->inner_limit));
  }
}
