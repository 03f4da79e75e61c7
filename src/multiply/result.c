#include "multiply/result.h"

#include "base/tuning.h"
#include "multiply/pattern.h"

void result_discard_unneeded(struct plan *plan) {
  const struct request *request = &plan->request;
  if (scalar_equals(request->beta, 0) && !request->retain_sparsity && window_is_whole(request) &&
      !c_is_an_operand(request))
    storage_release(&request->c->storage, &request->context->host);
}

/* Blocks that the limits cut need their old values at the end, so limits rule this out. */
static bool can_update_in_place(const struct plan *plan) {
  const struct request *request = &plan->request;
  const bool old_blocks_stay = request->retain_sparsity || !scalar_equals(request->beta, 0);
  return old_blocks_stay && plan->grown.blocks == request->c->storage.blocks &&
         window_is_whole(request) && !c_is_an_operand(request);
}

salvo_status result_prepare(struct plan *plan) {
  const struct request *request = &plan->request;
  TRY(pattern_build(plan));
  if (can_update_in_place(plan)) {
    storage_release(&plan->grown, plan->scope.pool);
    plan->result = &request->c->storage;
  } else {
    TRY(storage_allocate_values(&plan->grown, request->c->distribution, request->type));
    plan->result = &plan->grown;
  }
  plan->has_value = SCOPE_ZEROED(&plan->scope, bool, plan->result->blocks);
  plan->row_scratch = SCOPE_NEW(&plan->scope, int64_t, request->outer[ROWS].local_count + 1);
  return plan->scope.status;
}

static void seed_row(struct plan *plan, int64_t row) {
  const struct request *request = &plan->request;
  const struct storage *old = &request->c->storage, *result = plan->result;
  const int64_t element = type_bytes(request->type);
  int64_t block = storage_row(result, row).begin;
  for (salvo_range stored = storage_row(old, row); stored.begin < stored.end; stored.begin++) {
    const int32_t col = old->col[stored.begin];
    const salvo_scalar scale =
        window_overlap(request, row, col) == OUTSIDE ? salvo_real(1) : request->beta;
    if (scalar_equals(scale, 0)) continue;
    while (result->col[block] != col) block++;
    block_copy(request->type, storage_values(result, block, element),
               storage_values(old, stored.begin, element), storage_block_elements(result, block), 1,
               SALVO_OP_NONE, scale);
    plan->has_value[block] = true;
  }
}

void result_seed(struct plan *plan) {
  const struct request *request = &plan->request;
  const int64_t bytes = request->c->storage.elements * type_bytes(request->type);
#pragma omp parallel for schedule(dynamic, 4) if (bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < request->outer[ROWS].local_count; row++) seed_row(plan, row);
  (void)bytes;
}

/* Kernels work on whole blocks, so what lies outside the limits is put back afterwards. Zeroing the
 * operands there instead would let a NaN in the other operand through. */
static void restore_cut_block(const struct plan *plan, int64_t row, int64_t block) {
  const struct request *request = &plan->request;
  const struct axis *rows = &request->outer[ROWS], *cols = &request->outer[COLS];
  const struct storage *old = &request->c->storage;
  const int64_t element = type_bytes(request->type), col = plan->result->col[block];
  const int64_t stored = storage_find(old, row, col);
  block_restore_outside(request->type, storage_values(plan->result, block, element),
                        stored < 0 ? NULL : storage_values(old, stored, element),
                        rows->local_size[row], cols->local_size[col],
                        limit_in_block(rows, rows->global[row], request->window[ROWS]),
                        limit_in_block(cols, cols->global[col], request->window[COLS]));
}

static bool drops_blocks(const struct request *request) {
  return request->eps > 0 && !request->retain_sparsity;
}

/* From here on, has_value says whether a block is kept. */
static void finish_row(struct plan *plan, int64_t row) {
  const struct request *request = &plan->request;
  const struct storage *result = plan->result;
  const int64_t element = type_bytes(request->type);
  const bool limited = !window_is_whole(request), filtered = drops_blocks(request);
  const salvo_range blocks = storage_row(result, row);
  for (int64_t block = blocks.begin; block < blocks.end; block++) {
    if (plan->has_value[block] && !limited && !filtered) continue;
    void *values = storage_values(result, block, element);
    const int64_t count = storage_block_elements(result, block);
    if (!plan->has_value[block]) zero_bytes(values, count * element);
    if (limited && window_overlap(request, row, result->col[block]) == CUT)
      restore_cut_block(plan, row, block);
    plan->has_value[block] =
        !filtered || !block_is_below(request->type, values, count, request->eps);
  }
}

void result_commit(struct plan *plan) {
  const struct request *request = &plan->request;
  salvo_matrix *c = request->c;
#pragma omp parallel for schedule(dynamic, 4) if (plan->result->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < request->outer[ROWS].local_count; row++) finish_row(plan, row);
  if (drops_blocks(request))
    storage_compact(plan->result, c->distribution, c->type, plan->has_value, plan->row_scratch);
  if (plan->result == &c->storage) return;
  storage_release(&c->storage, plan->scope.pool);
  c->storage = plan->grown;
  plan->grown = (struct storage){0};
}
