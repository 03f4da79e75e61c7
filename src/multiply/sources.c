#include "multiply/sources.h"

#include "base/tuning.h"
#include "matrix/listing.h"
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

static salvo_status find_levels(int16_t *levels, int side, const struct request *request) {
  const struct storage *storage = &request->operand[side]->storage;
  const int64_t element = type_bytes(request->type);
  struct device *device = reading_place(side, request);
  struct pool *pool = &request->context->host;
  struct reduction_result *norms = NULL;
  if (device) {
    norms = host_alloc(pool, LABEL_WORK, storage->blocks, SIZEOF(struct reduction_result));
    if (!norms) return SALVO_ERROR_MEMORY;
    storage_block_norms(storage, request->type, device, norms);
  }
#pragma omp parallel for schedule(static) if (storage->values.bytes >= PARALLEL_BYTES)
  for (int64_t i = 0; i < storage->blocks; i++)
    if (norms)
      levels[i] = short_level(norms[i]);
    else
      levels[i] = short_level_of_block(request->type, storage_values(storage, i, element),
                                       storage_block_elements(storage, i));
  host_free(pool, norms);
  return SALVO_SUCCESS;
}

salvo_status sources_level(struct request *request, struct scope *scope) {
  for (int side = 0; request->eps > 0 && side < SIDES; side++) {
    if (side == SIDE_B && request->operand[SIDE_B] == request->operand[SIDE_A]) {
      request->log_norms[SIDE_B] = request->log_norms[SIDE_A];
      break;
    }
    request->log_norms[side] = SCOPE_NEW(scope, int16_t, request->operand[side]->storage.blocks);
    TRY(scope->status);
    TRY(find_levels(request->log_norms[side], side, request));
  }
  return SALVO_SUCCESS;
}

static salvo_status list_blocks(struct ref_list *list, int side, const struct request *request,
                                const struct slices *slices) {
  const salvo_matrix *matrix = request->operand[side];
  const struct listing listing = {.form = (int)request->op[side],
                                  .mirror_form = matrix_mirror_form(matrix),
                                  .log_norms = request->log_norms[side]};
  TRY(matrix_list_blocks(matrix, listing, list));
  drop_outside_limits(list, side, request);
  if (request->context->comm.size == 1) return SALVO_SUCCESS;
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++)
    list->refs[i].key = holder(&list->refs[i], side, request, slices);
  return SALVO_SUCCESS;
}

salvo_status sources_collect(struct ref_list *list, int side, const struct request *request,
                             const struct slices *slices) {
  const struct block_shapes shapes = {operand_axis(request, side, ROWS)->size,
                                      operand_axis(request, side, COLS)->size, request->type};
  return refs_route(request->context, list_blocks(list, side, request, slices), list, shapes,
                    reading_place(side, request));
}
