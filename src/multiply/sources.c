#include "multiply/sources.h"

#include "base/tuning.h"

static int holder(const struct block_ref *ref, int side, const struct request *request,
                  const struct slices *slices) {
  const salvo_grid *grid = request->grid;
  int place[AXES];
  place[outer_axis(side)] = request->outer[outer_axis(side)].owner[source_outer(ref, side)];
  place[ring_axis(side)] = slices->slice[source_inner(ref, side)] % grid->size[ring_axis(side)];
  return grid_rank(grid, place[ROWS], place[COLS]);
}

static void drop_outside_limits(struct ref_list *list, int side, const struct request *request) {
  const struct axis *outer = &request->outer[outer_axis(side)];
  const salvo_range window = request->window[outer_axis(side)];
  if (limit_is_whole(outer, window) && limit_is_whole(request->inner, request->inner_limit)) return;
  int64_t kept = 0;
  for (const struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++)
    if (limit_overlap(outer, source_outer(ref, side), window) != OUTSIDE &&
        limit_overlap(request->inner, source_inner(ref, side), request->inner_limit) != OUTSIDE)
      list->refs[kept++] = *ref;
  list->count = kept;
}

static salvo_status list_stored(struct ref_list *list, int side, const struct request *request,
                                const struct slices *slices) {
  const struct storage *storage = &request->operand[side]->storage;
  const struct axis *axis = request->operand[side]->distribution->axis;
  const bool transposed = request->op[side] & SALVO_OP_TRANSPOSE;
  const int64_t element = type_bytes(request->type);
  TRY(refs_create(&request->context->host, storage->blocks, list));
#pragma omp parallel for schedule(static) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < axis[ROWS].local_count; row++)
    for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end;
         blocks.begin++) {
      const int32_t i = axis[ROWS].global[row], j = axis[COLS].global[storage->col[blocks.begin]];
      struct block_ref ref = {.row = transposed ? j : i,
                              .col = transposed ? i : j,
                              .tag = (int32_t)request->op[side],
                              .values = storage_values(storage, blocks.begin, element)};
      if (request->context->comm.size > 1) ref.key = holder(&ref, side, request, slices);
      list->refs[blocks.begin] = ref;
    }
  drop_outside_limits(list, side, request);
  return SALVO_SUCCESS;
}

salvo_status sources_collect(struct ref_list *list, int side, const struct request *request,
                             const struct slices *slices) {
  const struct block_sizes sizes = {operand_axis(request, side, ROWS)->size,
                                    operand_axis(request, side, COLS)->size,
                                    type_bytes(request->type)};
  return refs_route(request->context, list_stored(list, side, request, slices), list, sizes);
}
