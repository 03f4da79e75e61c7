#include "engine/common/result.h"

#include "base/tuning.h"
#include "storage/blockwise.h"

/* When the old C is read, the new pattern contains all its blocks, so an equal count means an equal
 * pattern. Blocks that a limit cuts need their old values at the end. */
static bool can_update_in_place(const struct problem *problem, const struct storage *pattern) {
  return reads_old_c(problem) && pattern->blocks == problem->c->blocks && !c_is_limited(problem) &&
         !c_is_an_operand(problem);
}

salvo_status result_begin(struct result *result, const struct problem *problem,
                          const struct workload *load, struct scope *scope) {
  result->problem = problem;
  result->load = load;
  if (can_update_in_place(problem, &result->new_c)) {
    storage_release(&result->new_c);
    result->storage = problem->c;
  } else {
    storage_set_offsets(&result->new_c, load->dimension[ROWS].size, load->dimension[COLS].size);
    result->storage = &result->new_c;
  }
  result->has_value = SCOPE_ZEROED(scope, bool, result->storage->blocks);
  return scope->status;
}

salvo_status result_allocate(struct result *result, const struct engine *engine,
                             struct scope *scope) {
  const struct problem *problem = result->problem;
  if (result->storage == &result->new_c)
    TRY(storage_allocate_values(&result->new_c, problem->type, NULL));
  if (!drops_small_blocks(problem)) return SALVO_SUCCESS;
  result->drops = engine;
  result->dropping = (struct dropping){.sparse = c_as_sparse(problem, result->storage),
                                       .has_value = result->has_value};
  return engine->reserve_drop(&result->dropping, (struct workspace){scope, NULL});
}

/* ---- Seeding ---- */

static bool is_outside(const void *state, int64_t row, int32_t col) {
  const struct result *result = state;
  return c_overlap(result->problem, result->load, row, col) == OUTSIDE;
}

static bool is_not_outside(const void *state, int64_t row, int32_t col) {
  return !is_outside(state, row, col);
}

void result_seed(struct result *result) {
  const struct problem *problem = result->problem;
  const bool is_limited = c_is_limited(problem);
  storage_will_change(result->storage, NULL);
  if (!scalar_equals(problem->beta, 0))
    storage_copy_scaled(result->storage, result->has_value, problem->beta, problem->c,
                        (struct block_choice){is_limited ? is_not_outside : NULL, result},
                        problem->type, NULL);
  if (is_limited)
    storage_copy_scaled(result->storage, result->has_value, salvo_real(1), problem->c,
                        (struct block_choice){is_outside, result}, problem->type, NULL);
}

/* ---- Committing ---- */

static void update_block(const struct result *result, int64_t row, int64_t block,
                         enum axpy_action action) {
  const struct problem *problem = result->problem;
  const struct dimension *dimension = result->load->dimension;
  const struct axpy axpy = {.rows = dimension[ROWS].size[row],
                            .cols = dimension[COLS].size[result->storage->col[block]],
                            .form = (uint8_t)(action == AXPY_FILL ? 0 : problem->c_mirror_form),
                            .action = (uint8_t)action};
  void *values = storage_values(result->storage, block, type_bytes(problem->type));
  block_axpy(problem->type, values, values, &axpy, salvo_real(0));
}

void result_zero_the_rest(const struct result *result) {
  const struct storage *storage = result->storage;
#pragma omp parallel for schedule(dynamic, 4) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < storage->rows; row++)
    for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end;
         blocks.begin++) {
      if (!result->has_value[blocks.begin]) update_block(result, row, blocks.begin, AXPY_FILL);
      result->has_value[blocks.begin] = true;
    }
}

/* Kernels work on whole blocks, so what lies outside the limits is put back afterwards. Zeroing the
 * operands there instead would let a NaN in the other operand through. */
static void restore_cut_block(const struct result *result, int64_t row, int64_t block) {
  const struct problem *problem = result->problem;
  const struct dimension *rows = &result->load->dimension[ROWS];
  const struct dimension *cols = &result->load->dimension[COLS];
  const int64_t element = type_bytes(problem->type), col = result->storage->col[block];
  const int64_t old = storage_find(problem->c, row, col);
  block_restore_outside(problem->type, storage_values(result->storage, block, element),
                        old < 0 ? NULL : storage_values(problem->c, old, element), rows->size[row],
                        cols->size[col], limit_in_block(&problem->extent[ROWS], rows->global[row]),
                        limit_in_block(&problem->extent[COLS], cols->global[col]));
}

static void restore_cut_blocks(const struct result *result) {
  const struct storage *storage = result->storage;
#pragma omp parallel for schedule(dynamic, 4) if (storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < storage->rows; row++)
    for (salvo_range blocks = storage_row(storage, row); blocks.begin < blocks.end; blocks.begin++)
      if (c_overlap(result->problem, result->load, row, storage->col[blocks.begin]) == CUT)
        restore_cut_block(result, row, blocks.begin);
}

/* Rounding and the filter leave a diagonal block slightly unsymmetric, and iterations would amplify
 * that. */
static void symmetrize_diagonal(const struct result *result) {
  const struct sparse c = c_as_sparse(result->problem, result->storage);
#pragma omp parallel for schedule(static) if (result->storage->blocks >= PARALLEL_BLOCKS)
  for (int64_t row = 0; row < result->storage->rows; row++) {
    const int64_t block = sparse_diagonal_block(&c, row);
    if (block >= 0 && result->has_value[block]) update_block(result, row, block, AXPY_SYMMETRIZE);
  }
}

void result_commit(struct result *result) {
  const struct problem *problem = result->problem;
  if (!result->drops || c_is_limited(problem)) result_zero_the_rest(result);
  if (c_is_limited(problem)) restore_cut_blocks(result);
  if (problem->c_mirror_form) symmetrize_diagonal(result);
  if (result->drops) result->drops->drop(&result->dropping, problem->eps);
  if (result->storage == problem->c) return;
  storage_release(problem->c);
  *problem->c = result->new_c;
  result->new_c = (struct storage){0};
}
