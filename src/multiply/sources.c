#include "multiply/sources.h"

#include "base/tuning.h"
#include "matrix/residence.h"
#include "multiply/filter.h"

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

/* Where the operand's values are read before the placement is known. */
static struct device *reading_place(int side, const struct request *request) {
  return request->operand[side]->storage.values.device ? request->device : NULL;
}

/* While there is a ref for each stored block, in order. */
static salvo_status set_levels(struct ref_list *list, int side, const struct request *request) {
  const struct storage *storage = &request->operand[side]->storage;
  struct device *device = reading_place(side, request);
  struct pool *pool = &request->context->host;
  struct reading *norms = NULL;
  if (device) {
    norms = host_alloc(pool, LABEL_WORK, storage->blocks, SIZEOF(struct reading));
    if (!norms) return SALVO_ERROR_MEMORY;
    storage_gauge_norms(storage, request->type, device, norms);
  }
#pragma omp parallel for schedule(static) if (storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t i = 0; i < storage->blocks; i++)
    list->refs[i].level =
        short_level(norms ? norms[i]
                          : block_norm(request->type, ref_values(list, &list->refs[i]),
                                       storage_block_elements(storage, i)));
  host_free(pool, norms);
  return SALVO_SUCCESS;
}

static salvo_status list_stored(struct ref_list *list, int side, const struct request *request,
                                const struct slices *slices) {
  const salvo_matrix *matrix = request->operand[side];
  const struct storage *storage = &matrix->storage;
  const struct axis *axis = matrix->distribution->axis;
  const bool transposed = request->op[side] & SALVO_OP_TRANSPOSE;
  const int64_t element = type_bytes(request->type);
  TRY(refs_create(&request->context->host, storage->blocks, matrix_values(matrix), list));
#pragma omp parallel for schedule(static) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < axis[ROWS].local_count; row++)
    for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end;
         blocks.begin++) {
      const int32_t i = axis[ROWS].global[row], j = axis[COLS].global[storage->col[blocks.begin]];
      struct block_ref ref = {.row = transposed ? j : i,
                              .col = transposed ? i : j,
                              .tag = (uint8_t)request->op[side],
                              .offset = storage->offset[blocks.begin] * element};
      if (request->context->comm.size > 1) ref.key = holder(&ref, side, request, slices);
      list->refs[blocks.begin] = ref;
    }
  if (request->eps > 0) TRY(set_levels(list, side, request));
  drop_outside_limits(list, side, request);
  return SALVO_SUCCESS;
}

salvo_status sources_collect(struct ref_list *list, int side, const struct request *request,
                             const struct slices *slices) {
  const struct block_shapes shapes = {operand_axis(request, side, ROWS)->size,
                                      operand_axis(request, side, COLS)->size, request->type};
  return refs_route(request->context, list_stored(list, side, request, slices), list, shapes,
                    reading_place(side, request));
}
