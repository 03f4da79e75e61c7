#include "product.h"

#include "leftover.h"

#include <ctype.h>

enum { A, B, C, MATRICES };

struct product {
  const struct request *request;
  struct call call;
  struct operand operands[MATRICES];
  salvo_range limits[LIMITS];
  int64_t flop;
};

/* An unknown letter becomes an operation that salvo refuses. */
static salvo_op op_of(char letter) {
  switch (toupper((unsigned char)letter)) {
  case 'N':
    return SALVO_OP_NONE;
  case 'T':
    return SALVO_OP_TRANSPOSE;
  case 'C':
    return SALVO_OP_CONJUGATE_TRANSPOSE;
  default:
    return (salvo_op)-1;
  }
}

static void set_limits(struct product *product) {
  const struct request *request = product->request;
  const struct layout *a = &product->operands[A].layout, *c = &product->operands[C].layout;
  const int extents[LIMITS] = {c->rows, c->cols,
                               op_of(request->op_a) == SALVO_OP_NONE ? a->cols : a->rows};
  for (int i = 0; i < LIMITS; i++)
    product->limits[i] = (salvo_range){request->first[i] ? request->first[i] - INT64_C(1) : 0,
                                       request->last[i] ? request->last[i] : extents[i]};
}

static bool is_zero(salvo_scalar scalar) {
  return scalar.re == 0 && scalar.im == 0;
}

/* Whether DBCSR discards the old C unread. */
static bool discards_c(const struct product *product) {
  const struct request *request = product->request;
  const struct layout *c = &product->operands[C].layout;
  return is_zero(request->beta) && !request->retain_sparsity &&
         product->limits[ROWS].end == c->rows && product->limits[COLS].end == c->cols;
}

static bool is_limited(const struct product *product) {
  const struct layout *c = &product->operands[C].layout;
  const salvo_range rows = product->limits[ROWS], cols = product->limits[COLS];
  return rows.begin > 0 || cols.begin > 0 || rows.end != c->rows || cols.end != c->cols;
}

/* CP2K stores products that are only nearly symmetric in a symmetric C of fixed pattern, as for the
 * forces of an SCF that has not converged. The result then depends on which block of a pair is
 * computed, so salvo must compute the one that DBCSR would. */
static bool needs_checkerboard(const struct product *product) {
  const struct request *request = product->request;
  const struct layout *c = &product->operands[C].layout;
  const bool is_gram_matrix = request->a == request->b && is_zero(request->beta) &&
                              c->symmetry == SALVO_SYMMETRIC &&
                              op_of(request->op_a) + op_of(request->op_b) == SALVO_OP_TRANSPOSE;
  return c->symmetry != SALVO_GENERAL && request->retain_sparsity && !is_gram_matrix &&
         !is_limited(product);
}

static enum outcome check_support(const struct product *product) {
  for (int i = 0; i < MATRICES; i++) {
    const enum outcome outcome =
        call_check_layout(&product->call, &product->operands[i].layout, product->request->type);
    if (outcome != OUTCOME_DONE) return outcome;
  }
  /* DBCSR then drops what lies outside the limits, and its callers may count on that. */
  if (discards_c(product) && (product->limits[ROWS].begin > 0 || product->limits[COLS].begin > 0))
    return OUTCOME_LIMITS;
  return OUTCOME_DONE;
}

static void import(struct product *product) {
  struct call *call = &product->call;
  struct operand *operands = product->operands;
  const bool reads_c = !is_zero(product->request->beta) || is_limited(product);
  operand_import(call, &operands[A], "A", IMPORT_TO_READ);
  if (operands[B].theirs == operands[A].theirs)
    operands[B].ours = operands[A].ours;
  else
    operand_import(call, &operands[B], "B", IMPORT_TO_READ);
  operands[C].is_checkered = needs_checkerboard(product);
  operand_import(call, &operands[C], "C",
                 discards_c(product) ? IMPORT_NOTHING
                 : reads_c           ? IMPORT_TO_CHANGE
                                     : IMPORT_PATTERN);
}

static void multiply(struct product *product) {
  struct call *call = &product->call;
  const struct request *request = product->request;
  const struct operand *operands = product->operands;
  const salvo_multiply_options options = {.size = sizeof options,
                                          .eps = request->eps,
                                          .rows = &product->limits[ROWS],
                                          .cols = &product->limits[COLS],
                                          .inner = &product->limits[INNER],
                                          .retain_sparsity = request->retain_sparsity};
  CALL_STEP(call, salvo_multiply(op_of(request->op_a), op_of(request->op_b), request->alpha,
                                 operands[A].ours, operands[B].ours, request->beta,
                                 operands[C].ours, &options, &product->flop));
  /* Within limits, salvo drops the blocks that beta = 0 clears. DBCSR keeps them, as zeros. */
  if (!is_zero(request->beta) || discards_c(product) || request->retain_sparsity ||
      request->eps != 0)
    return;
  struct operand zeros = operands[C];
  operand_import(call, &zeros, "C", IMPORT_PATTERN);
  CALL_STEP(call, salvo_matrix_add(salvo_real(1), zeros.ours, salvo_real(1), operands[C].ours));
}

/* Collective. Whether DBCSR would multiply A and B as dense matrices, unless there is a filter. */
static bool is_densified(const struct product *product) {
  const struct operand *operands = product->operands;
  for (int i = 0; i < MATRICES; i++)
    if (operands[i].layout.symmetry != SALVO_GENERAL) return false;
  double occupancy = 1;
  for (int i = A; i <= B && occupancy == 1; i++)
    salvo_matrix_occupancy(operands[i].ours, &occupancy);
  return occupancy == 1;
}

static void export(struct product *product) {
  const struct request *request = product->request;
  const struct leftover leftover = {discards_c(product) ? salvo_real(1) : request->beta,
                                    product->limits[ROWS], product->limits[COLS]};
  /* Moving C costs about as much as a sparse product, and only a shallow copy can tell. */
  const bool moves_c = call_goes_on(&product->call) && !request->retain_sparsity &&
                       group_any(product->call.group, salvo_dbcsr_may_share_data(request->c)) &&
                       (request->has_filter || is_densified(product));
  operand_export(&product->call, &product->operands[C], moves_c ? &leftover : NULL);
}

bool salvo_dbcsr_try(const struct request *request, int64_t *flop) {
  struct product product = {
      .request = request,
      .operands = {operand_of(request->a), operand_of(request->b), operand_of(request->c)}};
  struct call *call = &product.call;
  if (!call_open(call, ROUTINE_MULTIPLY, product.operands[C].layout.communicator)) return false;
  set_limits(&product);
  CALL_AGREE(call, check_support(&product));
  call_begin_phase(call, PHASE_IMPORT);
  import(&product);
  call_begin_phase(call, PHASE_COMPUTE);
  multiply(&product);
  call_begin_phase(call, PHASE_EXPORT);
  export(&product);
  if (flop) *flop = group_mean_flop(call->group, product.flop);
  return call_close(call);
}
