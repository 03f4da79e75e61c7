#include "multiply/result.h"

#include "base/tuning.h"
#include "multiply/pattern.h"

void result_discard_unneeded(struct plan *plan) {
  const struct request *request = &plan->request;
  if (scalar_equals(request->beta, 0) && !request->retain_sparsity && window_is_whole(request) &&
      !c_is_an_operand(request))
    storage_release(&request->c->storage, request->context);
}

/* Blocks that the limits cut need their old values at the end, so limits rule this out. */
static bool can_update_in_place(const struct plan *plan) {
  const struct request *request = &plan->request;
  return result_reads_old_values(request) && plan->grown.blocks == request->c->storage.blocks &&
         window_is_whole(request) && !c_is_an_operand(request);
}

salvo_status result_prepare(struct plan *plan) {
  const struct request *request = &plan->request;
  TRY(pattern_build(plan));
  if (can_update_in_place(plan)) {
    storage_release(&plan->grown, request->context);
    plan->result = &request->c->storage;
  } else {
    storage_set_offsets(&plan->grown, request->c->distribution);
    plan->result = &plan->grown;
  }
  plan->has_value = SCOPE_ZEROED(&plan->scope, bool, plan->result->blocks);
  return plan->scope.status;
}

static bool drops_blocks(const struct request *request) {
  return request->eps > 0 && !request->retain_sparsity;
}

salvo_status result_allocate(struct plan *plan, struct device *device) {
  const struct request *request = &plan->request;
  if (plan->result == &plan->grown)
    TRY(storage_allocate_values(&plan->grown, request->context, request->type, device));
  if (!drops_blocks(request)) return SALVO_SUCCESS;
  return sieve_init(&plan->sieve, plan->result, request->c->distribution, request->type, device,
                    &plan->scope);
}

static struct axpy whole_block(const struct plan *plan, int64_t block, enum axpy_action action) {
  return (struct axpy){.to = plan->result->offset[block] * type_bytes(plan->request.type),
                       .rows = (int32_t)storage_block_elements(plan->result, block),
                       .cols = 1,
                       .action = (uint8_t)action};
}

/* Carries over the old blocks that lie outside the limits, or else the others. */
static void seed_blocks(struct plan *plan, bool outside, salvo_scalar scale) {
  const struct request *request = &plan->request;
  const struct storage *old = &request->c->storage, *result = plan->result;
  struct device *device = plan_home(plan);
  const struct axpy_queue queue =
      axpy_queue_open(device, request->type, dual_memory(&result->values, device),
                      dual_memory(&old->values, device), scale);
  const bool changes = old != result || !scalar_equals(scale, 1);
#pragma omp parallel for schedule(dynamic, 4)                                                      \
    num_threads(queue.threads) if (old->values.bytes >= PARALLEL_BYTES)
  for (int64_t row = 0; row < request->outer[ROWS].local_count; row++) {
    int64_t block = storage_row(result, row).begin;
    for (salvo_range stored = storage_row(old, row); stored.begin < stored.end; stored.begin++) {
      const int32_t col = old->col[stored.begin];
      if ((window_overlap(request, row, col) == OUTSIDE) != outside) continue;
      while (result->col[block] != col) block++;
      struct axpy axpy = whole_block(plan, block, AXPY_SET);
      axpy.from = old->offset[stored.begin] * type_bytes(request->type);
      if (changes) axpy_queue_add(&queue, axpy);
      plan->has_value[block] = true;
    }
  }
  axpy_queue_close(&queue);
}

void result_seed(struct plan *plan) {
  const struct request *request = &plan->request;
  dual_keep_only(&plan->result->values, request->context, plan_home(plan));
  if (!scalar_equals(request->beta, 0)) seed_blocks(plan, false, request->beta);
  if (!window_is_whole(request)) seed_blocks(plan, true, salvo_real(1));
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

static void complete_blocks(struct plan *plan) {
  const struct request *request = &plan->request;
  const struct storage *result = plan->result;
  const struct acc_memory values = dual_memory(&result->values, plan_home(plan));
  const struct axpy_queue zeroer =
      axpy_queue_open(plan_home(plan), request->type, values, values, salvo_real(0));
  const bool limited = !window_is_whole(request);
#pragma omp parallel for schedule(dynamic, 4)                                                      \
    num_threads(zeroer.threads) if (result->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < request->outer[ROWS].local_count; row++)
    for (salvo_range blocks = storage_row(result, row); blocks.begin < blocks.end; blocks.begin++) {
      if (!plan->has_value[blocks.begin])
        axpy_queue_add(&zeroer, whole_block(plan, blocks.begin, AXPY_FILL));
      if (limited && window_overlap(request, row, result->col[blocks.begin]) == CUT)
        restore_cut_block(plan, row, blocks.begin);
    }
  axpy_queue_close(&zeroer);
}

/* Rounding and the filter leave a diagonal block slightly unsymmetric, and iterations would amplify
 * that. */
static void symmetrize_diagonal(const struct plan *plan) {
  const struct request *request = &plan->request;
  const struct axis *rows = &request->outer[ROWS];
  const struct acc_memory values = dual_memory(&plan->result->values, plan_home(plan));
  const struct axpy_queue queue =
      axpy_queue_open(plan_home(plan), request->type, values, values, salvo_real(1));
#pragma omp parallel for schedule(static)                                                          \
    num_threads(queue.threads) if (plan->result->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < rows->local_count; row++) {
    const int64_t block = storage_diagonal_block(plan->result, request->c->distribution, row);
    if (block < 0) continue;
    struct axpy axpy = whole_block(plan, block, AXPY_SYMMETRIZE);
    axpy.rows = axpy.cols = rows->local_size[row];
    axpy.form = (uint8_t)matrix_mirror_form(request->c);
    axpy_queue_add(&queue, axpy);
  }
  axpy_queue_close(&queue);
}

void result_commit(struct plan *plan) {
  const struct request *request = &plan->request;
  salvo_matrix *c = request->c;
  complete_blocks(plan);
  if (c->symmetry != SALVO_GENERAL) symmetrize_diagonal(plan);
  if (drops_blocks(request))
    sieve_run(&plan->sieve, plan->result, c->distribution, c->type, request->eps);
  if (plan->result == &c->storage) return;
  storage_release(&c->storage, request->context);
  c->storage = plan->grown;
  plan->grown = (struct storage){0};
}
