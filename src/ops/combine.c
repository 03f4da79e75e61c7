/* Operations that combine one matrix's blocks with another's. */
#include "ops/update.h"

static const struct update assignment = {PATTERN_OF_REFS, {1, 0}, {0, 0}, AXPY_ADD};

static struct listing whole(const salvo_matrix *matrix, salvo_op op) {
  return (struct listing){.form = (int)op, .mirror_form = matrix_mirror_form(matrix)};
}

/* `call` is NULL once it has begun. `status` is how the caller's checks went. */
static salvo_status combine(const struct call *call, salvo_status status, const salvo_matrix *from,
                            struct listing listing, struct update update, salvo_matrix *to) {
  /* A result that is replaced need not be brought anywhere. */
  const bool replaces = update.pattern == PATTERN_OF_REFS;
  struct operation operation = operation_open(TIMER_COMBINE, from, replaces ? NULL : to, NULL);
  operation.call = call;
  if (status == SALVO_SUCCESS) status = check_target(from, to);
  status = operation_begin(&operation, status, FOLLOWS_VALUES);
  if (status == SALVO_SUCCESS) status = update_from(&operation, from, listing, update, to);
  if (status == SALVO_SUCCESS) status = operation_finish(&operation, to);
  return operation_close(&operation, status);
}

static salvo_status check_copy(salvo_op op, const salvo_matrix *from, const salvo_matrix *to) {
  TRY(check_conformity(op, from, to));
  return symmetry_check_result(to, matrix_mirror_form(from));
}

static salvo_status copy(const char *function, salvo_op op, const salvo_matrix *from,
                         salvo_matrix *to) {
  const struct call call = {function,
                            {matrix_argument("the operand", from),
                             matrix_argument("the result", to), integer_argument("op", op)}};
  return combine(&call, check_copy(op, from, to), from, whole(from, op), assignment, to);
}

salvo_status salvo_matrix_transpose(salvo_op op, const salvo_matrix *from, salvo_matrix *to) {
  REQUIRE_POINTER(from);
  REQUIRE_POINTER(to);
  return copy(__func__, op, from, to);
}

salvo_status salvo_matrix_copy(const salvo_matrix *from, salvo_matrix *to) {
  REQUIRE_POINTER(from);
  REQUIRE_POINTER(to);
  return copy(__func__, SALVO_OP_NONE, from, to);
}

static salvo_status check_add(const salvo_matrix *a, const salvo_matrix *b, struct update *update) {
  TRY(check_copy(SALVO_OP_NONE, a, b));
  TRY(scalar_round(b->type, "alpha", &update->alpha));
  TRY(scalar_round(b->type, "beta", &update->beta));
  TRY(symmetry_check_factor(b, "alpha", update->alpha));
  update->pattern = scalar_equals(update->beta, 0) ? PATTERN_OF_REFS : PATTERN_UNION;
  return symmetry_check_factor(b, "beta", update->beta);
}

salvo_status salvo_matrix_add(salvo_scalar alpha, const salvo_matrix *a, salvo_scalar beta,
                              salvo_matrix *b) {
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  struct update update = {PATTERN_UNION, alpha, beta, AXPY_ADD};
  const salvo_status status = check_add(a, b, &update);
  const struct call call = {
      __func__,
      {matrix_argument("which matrix A is", a), matrix_argument("which matrix B is", b),
       scalar_argument("alpha", update.alpha), scalar_argument("beta", update.beta)}};
  return combine(&call, status, a, whole(a, SALVO_OP_NONE), update, b);
}

static salvo_status check_symmetrize(salvo_symmetry symmetry, const salvo_matrix *from,
                                     const salvo_matrix *to) {
  TRY(symmetry_check(symmetry));
  if (symmetry == SALVO_GENERAL)
    return FAIL(SALVO_ERROR_ARGUMENT, "salvo_matrix_symmetrize needs a symmetry");
  TRY(check_square(from));
  TRY(check_conformity(SALVO_OP_NONE, from, to));
  return symmetry_check_result(to, mirror_form(symmetry, to->type));
}

salvo_status salvo_matrix_symmetrize(salvo_symmetry symmetry, const salvo_matrix *from,
                                     salvo_matrix *to) {
  REQUIRE_POINTER(from);
  REQUIRE_POINTER(to);
  const struct listing twice = {.mirror_form = mirror_form(symmetry, from->type),
                                .mirrors_diagonal = true};
  const struct update mean = {PATTERN_OF_REFS, {0.5, 0}, {0, 0}, AXPY_ADD};
  const struct call call = {__func__,
                            {matrix_argument("the operand", from),
                             matrix_argument("the result", to),
                             integer_argument("the symmetry", symmetry)}};
  salvo_status status = check_symmetrize(symmetry, from, to);
  if (from->symmetry == SALVO_GENERAL) return combine(&call, status, from, twice, mean, to);
  TRY(begin_composite(&call, from, to, status));
  /* This call is how a caller mends diagonal blocks that lack the symmetry, so it takes them. */
  salvo_matrix *expanded = NULL, *source = (salvo_matrix *)from;
  const bool was_trusted = source->is_trusted;
  source->is_trusted = true;
  status = create_expanded(SALVO_OP_NONE, source, &expanded);
  source->is_trusted = was_trusted;
  TRY(status);
  status = combine(NULL, status, expanded, twice, mean, to);
  salvo_matrix_destroy(expanded);
  return status;
}

static salvo_status check_hadamard(const salvo_matrix *a, const salvo_matrix *b,
                                   const salvo_matrix *c) {
  const int a_form = matrix_mirror_form(a), b_form = matrix_mirror_form(b);
  const bool has_symmetry = a_form && (a_form | FORM_NEGATE) == (b_form | FORM_NEGATE);
  TRY(check_conformity(SALVO_OP_NONE, a, c));
  TRY(check_conformity(SALVO_OP_NONE, b, c));
  TRY(check_target(a, c));
  return symmetry_check_result(c, has_symmetry ? a_form ^ (b_form & FORM_NEGATE) : 0);
}

salvo_status salvo_matrix_hadamard(const salvo_matrix *a, const salvo_matrix *b, salvo_matrix *c) {
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  REQUIRE_POINTER(c);
  const struct update product = {PATTERN_INTERSECTION, {1, 0}, {1, 0}, AXPY_MULTIPLY};
  const struct call call = {__func__,
                            {matrix_argument("which matrix A is", a),
                             matrix_argument("which matrix B is", b),
                             matrix_argument("which matrix C is", c)}};
  TRY(begin_composite(&call, a, b, check_hadamard(a, b, c)));
  salvo_matrix *draft = NULL;
  TRY(create_scratch(c, c->symmetry, &draft));
  salvo_status status = combine(NULL, SALVO_SUCCESS, a, whole(a, SALVO_OP_NONE), assignment, draft);
  if (status == SALVO_SUCCESS)
    status = combine(NULL, status, b, whole(b, SALVO_OP_NONE), product, draft);
  return replace_by_draft(c, draft, status);
}

salvo_status salvo_matrix_swap(salvo_matrix *a, salvo_matrix *b) {
  REQUIRE_POINTER(a);
  REQUIRE_POINTER(b);
  struct operation operation = operation_open(TIMER_COMBINE, a, b, NULL);
  operation.call = &(struct call){
      __func__, {matrix_argument("which matrix A is", a), matrix_argument("which matrix B is", b)}};
  const salvo_status status = operation_begin(&operation, SALVO_SUCCESS, NEEDS_NO_VALUES);
  if (status == SALVO_SUCCESS) {
    residence_end_loan(a);
    residence_end_loan(b);
    matrix_swap(a, b);
  }
  return operation_close(&operation, status);
}
