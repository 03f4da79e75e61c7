#include "solvers/placement.h"

#include "base/tuning.h"
#include "locality/derive.h"
#include "ops/joining.h"
#include "ops/reblock.h"

#include <assert.h>

/* A device has tiles of its own, and without a filter the engine's coarsening does as well. */
static bool joins_blocks(const struct solver *solver) {
  return solver->filter > 0 && !solver->context->any_rank_has_device;
}

static int64_t stored_bytes(const salvo_matrix *matrix) {
  return matrix->storage.elements * type_bytes(matrix->type) +
         matrix->storage.blocks * SIZEOF(struct block_ref);
}

/* The request's matrix stores `bytes` on all ranks, and a move would take `moved` in all. Gives
 * NULL if the matrix is too small to look at, or too little larger than the last. */
static salvo_status find_owners(struct solver *solver, struct derivation request, int64_t bytes,
                                int64_t moved, salvo_distribution **better) {
  const int64_t whole = request.matrix->symmetry == SALVO_GENERAL ? bytes : 2 * bytes;
  *better = NULL;
  if (whole < solver->context->comm.size * JUDGED_BYTES_PER_RANK ||
      (double)whole < JUDGED_GROWTH * (double)solver->judged_bytes)
    return SALVO_SUCCESS;
  solver->judged_bytes = whole;
  request.eps = solver->filter;
  request.is_relative = true;
  request.finds_molecules = !joins_blocks(solver);
  request.matrices = (double)moved / (double)bytes;
  return derive_distribution(&request, better, &(salvo_forecast){0});
}

/* A work matrix may be given up before the solver ends, so the model is a matrix of its own. */
static salvo_status adopt(struct solver *solver, salvo_distribution *distribution) {
  const salvo_matrix *old = solver->model;
  salvo_matrix *model = NULL;
  TRY(salvo_matrix_create(distribution, old->name, old->type, SALVO_GENERAL, &model));
  salvo_matrix_destroy(solver->own_model);
  solver->model = solver->own_model = model;
  return SALVO_SUCCESS;
}

/* The copy is the caller's to destroy, also after a failure. */
static salvo_status copy_to(salvo_distribution *distribution, const salvo_matrix *from,
                            salvo_matrix **copy) {
  TRY(salvo_matrix_create(distribution, from->name, from->type, from->symmetry, copy));
  const bool is_joined = distribution->axis[ROWS].count != from->distribution->axis[ROWS].count;
  TRY(is_joined ? reblock(from, *copy) : salvo_matrix_copy(from, *copy));
  (*copy)->root_error = from->root_error;
  return SALVO_SUCCESS;
}

static salvo_status copy_inputs(struct solver *solver, salvo_distribution *distribution,
                                const salvo_matrix **const *inputs, int count) {
  for (int i = 0; i < count; i++) {
    if (!*inputs[i]) continue;
    salvo_matrix *copy = NULL;
    const salvo_status status = copy_to(distribution, *inputs[i], &copy);
    assert(solver->work_count < MOST_WORK_MATRICES);
    *inputs[i] = solver->work[solver->work_count++] = copy;
    TRY(status);
  }
  return adopt(solver, distribution);
}

static salvo_status find_for_inputs(struct solver *solver, struct derivation request,
                                    const salvo_matrix **const *inputs, int count,
                                    salvo_distribution **better) {
  enum { PATTERN, MOVED };
  int64_t bytes[] = {[PATTERN] = stored_bytes(request.matrix), [MOVED] = 0};
  for (int i = 0; i < count; i++) bytes[MOVED] += *inputs[i] ? stored_bytes(*inputs[i]) : 0;
  TRY(comm_reduce_integers(&solver->context->comm, REDUCE_SUM, bytes, COUNT_OF(bytes)));
  /* The result goes back. */
  return find_owners(solver, request, bytes[PATTERN], bytes[MOVED] + bytes[PATTERN], better);
}

salvo_status solver_place_inputs(struct solver *solver, const salvo_matrix *pattern,
                                 const salvo_matrix **const *inputs, int count) {
  salvo_distribution *joined = NULL, *better = NULL;
  if (joins_blocks(solver)) TRY(find_joined_distribution(pattern, solver->filter, &joined));
  const struct derivation request = {pattern, .joined = joined, .products = SOLVER_PRODUCTS};
  salvo_status status = solver->context->comm.size > 1
                            ? find_for_inputs(solver, request, inputs, count, &better)
                            : SALVO_SUCCESS;
  if (status == SALVO_SUCCESS && (better || joined))
    status = copy_inputs(solver, better ? better : joined, inputs, count);
  /* The pattern's owners say nothing about those of another input. */
  else if (pattern->distribution->fingerprint != solver->model->distribution->fingerprint)
    solver->judged_bytes = 0;
  salvo_distribution_destroy(better);
  salvo_distribution_destroy(joined);
  return status;
}

static salvo_status move_work(struct solver *solver, salvo_distribution *distribution) {
  for (int i = 0; i < solver->work_count; i++) {
    salvo_matrix *copy = NULL;
    const salvo_status status = copy_to(distribution, solver->work[i], &copy);
    if (status == SALVO_SUCCESS) matrix_swap(solver->work[i], copy);
    salvo_matrix_destroy(copy);
    TRY(status);
  }
  return adopt(solver, distribution);
}

salvo_status solver_review_placement(struct solver *solver, const salvo_matrix *a,
                                     const salvo_matrix *b) {
  struct comm *comm = &solver->context->comm;
  if (comm->size == 1) return SALVO_SUCCESS;
  /* The caller's own matrices do not move, and so say nothing about the present owners. */
  const salvo_matrix *operand[SIDES] = {a, b};
  enum { MOVED = SIDES };
  int64_t bytes[SIDES + 1] = {0};
  for (int i = 0; i < solver->work_count; i++) {
    bytes[MOVED] += stored_bytes(solver->work[i]);
    for (int side = 0; side < SIDES; side++)
      if (operand[side] == solver->work[i]) bytes[side] = stored_bytes(operand[side]);
  }
  TRY(comm_reduce_integers(comm, REDUCE_SUM, bytes, COUNT_OF(bytes)));
  const int side = bytes[SIDE_A] > bytes[SIDE_B] ? SIDE_A : SIDE_B;
  salvo_distribution *better = NULL;
  TRY(find_owners(solver, (struct derivation){operand[side], .products = SOLVER_PRODUCTS / 2},
                  bytes[side], bytes[MOVED] + bytes[side], &better));
  const salvo_status status = better ? move_work(solver, better) : SALVO_SUCCESS;
  salvo_distribution_destroy(better);
  return status;
}
