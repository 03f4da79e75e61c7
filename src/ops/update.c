#include "ops/update.h"

#include "base/tuning.h"
#include "matrix/route.h"
#include "storage/blockwise.h"

static salvo_status list_for(const salvo_matrix *from, struct listing listing,
                             const salvo_matrix *layout, struct ref_list *list) {
  TRY(matrix_list_blocks(from, listing, list));
  if (layout->symmetry == SALVO_GENERAL && layout->context->comm.size == 1) return SALVO_SUCCESS;
  int64_t kept = 0;
  for (const struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++) {
    if (!matrix_stores(layout, ref->row, ref->col)) continue;
    list->refs[kept] = *ref;
    list->refs[kept++].key = distribution_rank(layout->distribution, ref->row, ref->col);
  }
  list->count = kept;
  return SALVO_SUCCESS;
}

static salvo_status leave_device(struct operation *operation, struct merge *merge) {
  TRY(operation_leave_device(operation));
  return dual_bring(&merge->list.received, NULL);
}

static salvo_status receive(struct operation *operation, const salvo_matrix *layout,
                            struct merge *merge) {
  TRY(merge_sort(merge, layout->distribution));
  if (dual_bring(&merge->list.received, operation->device) == SALVO_SUCCESS) return SALVO_SUCCESS;
  return leave_device(operation, merge);
}

/* If the stored blocks are the very ones that the layout stores, their images are not needed. */
static struct listing without_needless_images(const salvo_matrix *from, struct listing listing,
                                              const salvo_matrix *layout) {
  if (from->symmetry != SALVO_GENERAL && layout->symmetry != SALVO_GENERAL &&
      !listing.mirrors_diagonal && !(listing.form & FORM_TRANSPOSE) &&
      from->distribution->tile_shift == layout->distribution->tile_shift)
    listing.mirror_form = 0;
  return listing;
}

salvo_status align_blocks(struct operation *operation, const salvo_matrix *from,
                          struct listing listing, const salvo_matrix *layout, struct merge *merge) {
  const struct axis *axis = layout->distribution->axis;
  listing = without_needless_images(from, listing, layout);
  listing.place = operation->device;
  TRY(refs_route(&operation->context->comm, &operation->context->timers,
                 list_for(from, listing, layout, &merge->list), &merge->list,
                 (struct block_shapes){axis[ROWS].size, axis[COLS].size, layout->type}));
  return comm_agree(&operation->context->comm, receive(operation, layout, merge));
}

struct updating {
  struct operation *operation;
  struct merge *merge;
  struct update update;
  salvo_matrix *target;
  struct storage grown, *result;
  bool *has_value;
};

static salvo_status prepare(struct updating *updating) {
  struct operation *operation = updating->operation;
  salvo_matrix *target = updating->target;
  struct storage *grown = &updating->grown;
  const bool is_its_own_source = updating->merge->list.stored == &target->storage.values;
  TRY(merge_pattern(updating->merge, target, updating->update.pattern, !is_its_own_source, grown));
  updating->result = grown->offset ? grown : &target->storage;
  updating->has_value = SCOPE_ZEROED(&operation->scope, bool, updating->result->blocks);
  TRY(operation->scope.status);
  if (!grown->offset ||
      storage_allocate_values(grown, target->type, operation->device) == SALVO_SUCCESS)
    return SALVO_SUCCESS;
  TRY(leave_device(operation, updating->merge));
  return storage_allocate_values(grown, target->type, NULL);
}

static struct axpy axpy_to(const struct updating *updating, int64_t row, int64_t block) {
  const struct axis *axis = updating->target->distribution->axis;
  return (struct axpy){.to = updating->result->offset[block] * type_bytes(updating->target->type),
                       .rows = axis[ROWS].local_size[row],
                       .cols = axis[COLS].local_size[updating->result->col[block]]};
}

/* A pass has one source and at most one ref for each block, so its axpys are independent. Returns
 * whether it met a second ref for any. */
static bool apply_refs(const struct updating *updating, enum home home, bool seconds) {
  const struct merge *merge = updating->merge;
  const struct storage *result = updating->result;
  struct device *place = updating->operation->device;
  const struct axpy_queue queue =
      axpy_queue_open(place, updating->target->type, dual_memory(&result->values, place),
                      refs_memory(&merge->list, home, place),
                      home == HOME_NOWHERE ? salvo_real(0) : updating->update.alpha);
  int has_seconds = 0;
#pragma omp parallel for schedule(dynamic, 4) num_threads(queue.threads)                           \
    reduction(|                                                                                    \
              : has_seconds) if (result->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < updating->target->distribution->axis[ROWS].local_count; row++) {
    salvo_range blocks = storage_row(result, row);
    const struct block_ref *first = merge_row(merge, row), *end = merge_row(merge, row + 1);
    for (const struct block_ref *ref = first; ref < end; ref++) {
      const bool is_second = ref > first && ref[-1].key == ref->key;
      has_seconds |= is_second;
      while (blocks.begin < blocks.end && result->col[blocks.begin] < ref->key) blocks.begin++;
      if (ref->home != home || is_second != seconds || blocks.begin == blocks.end ||
          result->col[blocks.begin] != ref->key)
        continue;
      const bool has_value = updating->has_value[blocks.begin];
      struct axpy axpy = axpy_to(updating, row, blocks.begin);
      axpy.from = ref->offset;
      axpy.form = ref->tag;
      axpy.action = (uint8_t)(home == HOME_NOWHERE ? AXPY_FILL
                              : has_value          ? updating->update.action
                                                   : AXPY_SET);
      if (home != HOME_NOWHERE || !has_value) axpy_queue_add(&queue, axpy);
      updating->has_value[blocks.begin] = true;
    }
  }
  axpy_queue_close(&queue);
  return has_seconds;
}

static void apply(struct updating *updating) {
  struct operation *operation = updating->operation;
  const struct ref_list *list = &updating->merge->list;
  storage_will_change(updating->result, operation->device);
  if (updating->update.pattern != PATTERN_OF_REFS)
    storage_copy_scaled(updating->result, updating->has_value, updating->update.beta,
                        &updating->target->storage, (struct block_choice){0},
                        updating->target->type, operation->device);
  bool has_seconds = true;
  for (int seconds = 0; has_seconds && seconds < 2; seconds++) {
    has_seconds = apply_refs(updating, list->stored ? HOME_STORED : HOME_NOWHERE, seconds);
    if (list->received.bytes > 0) apply_refs(updating, HOME_RECEIVED, seconds);
  }
  if (updating->result != &updating->grown) return;
  const struct storage old = updating->target->storage;
  updating->target->storage = updating->grown;
  updating->grown = old;
}

salvo_status update_matrix(struct operation *operation, salvo_status status, struct merge *merge,
                           struct update update, salvo_matrix *target) {
  struct updating updating = {
      .operation = operation, .merge = merge, .update = update, .target = target};
  status =
      comm_agree(&operation->context->comm, status == SALVO_SUCCESS ? prepare(&updating) : status);
  if (status == SALVO_SUCCESS) apply(&updating);
  storage_release(&updating.grown);
  return status;
}

/* ---- Sums that need no other rank ---- */

bool sum_on_device(struct operation *operation, struct sum *sum, salvo_status *status) {
  if (!operation->device) return false;
  *status = gpu_engine.reserve_sum(sum, operation_workspace(operation));
  const bool is_taken = *status == SALVO_SUCCESS || *status == SALVO_ERROR_DEVICE;
  if (is_taken) *status = comm_agree(&operation->context->comm, *status);
  if (is_taken && *status == SALVO_SUCCESS) gpu_engine.sum(sum);
  storage_release(&sum->grown);
  if (!is_taken) *status = operation_leave_device(operation);
  return is_taken;
}

static bool keeps_positions(struct listing listing) {
  return !listing.mirror_form && !(listing.form & FORM_TRANSPOSE);
}

/* All ranks get the same answer. */
static bool stays_on_its_rank(const salvo_matrix *from, struct listing listing,
                              const salvo_matrix *to) {
  return from->context->comm.size == 1 ||
         (keeps_positions(listing) &&
          from->distribution->fingerprint == to->distribution->fingerprint);
}

salvo_status update_from(struct operation *operation, const salvo_matrix *from,
                         struct listing listing, struct update update, salvo_matrix *to) {
  listing = without_needless_images(from, listing, to);
  struct sum sum = {.target = matrix_sparse(to),
                    .from = &from->storage,
                    .listing = {listing.form, listing.mirror_form, listing.mirrors_diagonal},
                    .keeps_pattern = keeps_positions(listing) && (from->symmetry != SALVO_GENERAL ||
                                                                  to->symmetry == SALVO_GENERAL),
                    .alpha = update.alpha,
                    .beta = update.beta,
                    .multiplies = update.action == AXPY_MULTIPLY};
  struct merge merge = {0};
  salvo_status status = SALVO_SUCCESS;
  if (stays_on_its_rank(from, listing, to)) {
    if (sum_on_device(operation, &sum, &status)) return status;
    if (status == SALVO_SUCCESS) status = list_for(from, listing, to, &merge.list);
    if (status == SALVO_SUCCESS) status = merge_sort(&merge, to->distribution);
    status = update_matrix(operation, status, &merge, update, to);
  } else {
    status = align_blocks(operation, from, listing, to, &merge);
    if (status == SALVO_SUCCESS) status = update_matrix(operation, status, &merge, update, to);
  }
  merge_release(&merge);
  return status;
}
