/* CP2K's sum over the elements of A times B, of which OT takes some ten in each step. It too reads
 * DBCSR's blocks where they lie. CP2K's own runs on one thread, and looks each block up. */
#include "../dbcsr/operand.h"
#include "host.h"
#include "routines.h"

static bool are_alike(const struct layout *a, const struct layout *b) {
  return a->symmetry == b->symmetry && a->symmetry <= SALVO_SYMMETRIC &&
         a->block_rows == b->block_rows && a->block_cols == b->block_cols &&
         a->grid_rows == b->grid_rows && a->grid_cols == b->grid_cols &&
         are_equal(a->ranks, b->ranks, a->grid_rows * a->grid_cols) &&
         are_equal(a->row_sizes, b->row_sizes, a->block_rows) &&
         are_equal(a->col_sizes, b->col_sizes, a->block_cols) &&
         are_equal(a->row_owners, b->row_owners, a->block_rows) &&
         are_equal(a->col_owners, b->col_owners, a->block_cols);
}

static enum outcome list_blocks(const struct call *call, const struct operand operands[LISTS]) {
  for (int i = 0; i < LISTS; i++) {
    enum outcome outcome = call_check_layout(call, &operands[i].layout, SALVO_DOUBLE);
    if (outcome == OUTCOME_DONE)
      outcome = operand_list(&operands[i], call->group, &call->group->lists[i]);
    if (outcome != OUTCOME_DONE) return outcome;
  }
  return are_alike(&operands[0].layout, &operands[1].layout) ? OUTCOME_DONE : OUTCOME_OPTION;
}

static double sum_products(const double *x, const double *y, int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; i++) sum += x[i] * y[i];
  return sum;
}

static double local_dot(const struct layout *layout, const struct block_list lists[LISTS]) {
  const salvo_listed_block *b = lists[1].blocks, *end = b + lists[1].count;
  double sum = 0;
  for (const salvo_listed_block *a = lists[0].blocks; a < lists[0].blocks + lists[0].count; a++) {
    while (b < end && (b->row < a->row || (b->row == a->row && b->col < a->col))) b++;
    if (b == end || b->row != a->row || b->col != a->col) continue;
    const bool has_image = layout->symmetry == SALVO_SYMMETRIC && a->row != a->col;
    sum += (has_image ? 2 : 1) * sum_products(a->values, b->values, block_elements(layout, *a));
  }
  return sum;
}

bool salvo_cp2k_dot(struct dbcsr *a, struct dbcsr *b, double *dot) {
  const struct operand operands[LISTS] = {operand_of(a), operand_of(b)};
  struct call call;
  if (!host_open_call(&call, ROUTINE_DOT, operands[0].layout.communicator)) return false;
  call_begin_phase(&call, PHASE_COMPUTE);
  CALL_AGREE(&call, list_blocks(&call, operands));
  if (call_goes_on(&call)) {
    *dot = local_dot(&operands[0].layout, call.group->lists);
    MPI_Allreduce(MPI_IN_PLACE, dot, 1, MPI_DOUBLE, MPI_SUM, call.group->comm);
  }
  return call_close(&call);
}
