#include "multiply/request.h"

#include "base/sized.h"

static const char *const side_letters[SIDES] = {"A", "B"};

static salvo_status check_operand(struct request *request, int side) {
  const salvo_matrix *operand = request->operand[side], *c = request->c;
  const char *letter = side_letters[side];
  if (!operand) return FAIL(SALVO_ERROR_ARGUMENT, "salvo_multiply: %s is NULL", letter);
  if (operand->context != c->context)
    return FAIL(SALVO_ERROR_ARGUMENT, "%s (\"%s\") and C (\"%s\") belong to different contexts",
                letter, operand->name, c->name);
  if (operand->type != c->type)
    return FAIL(SALVO_ERROR_ARGUMENT, "%s (\"%s\") is %s, but C (\"%s\") is %s", letter,
                operand->name, type_name(operand->type), c->name, type_name(c->type));
  TRY(op_check(request->op[side]));
  if (!type_is_complex(c->type)) request->op[side] &= SALVO_OP_TRANSPOSE;
  return matrix_check_assembled(operand);
}

static salvo_status take_limit(const salvo_range *given, const struct axis *axis, const char *words,
                               salvo_range *limit) {
  *limit = given ? *given : (salvo_range){0, axis_elements(axis)};
  if (limit->begin < 0 || limit->begin > limit->end || limit->end > axis_elements(axis))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the %s limits [%" PRId64 ", %" PRId64 ") are not a range within [0, %" PRId64 ")",
                words, limit->begin, limit->end, axis_elements(axis));
  return SALVO_SUCCESS;
}

static salvo_status check_symmetric_result(const struct request *request) {
  const salvo_range *window = request->window;
  if (request->c->symmetry == SALVO_GENERAL) return SALVO_SUCCESS;
  if (window[ROWS].begin != window[COLS].begin || window[ROWS].end != window[COLS].end)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "C (\"%s\") is %s, so its row and column limits must be equal", request->c->name,
                symmetry_name(request->c->symmetry));
  return symmetry_check_factor(request->c, "beta", request->beta);
}

static salvo_status check(struct request *request, const salvo_multiply_options *theirs) {
  salvo_multiply_options options;
  TRY(sized_import(&options, sizeof options, theirs,
                   SIZE_THROUGH(salvo_multiply_options, retain_sparsity)));
  TRY(check_operand(request, SIDE_A));
  TRY(check_operand(request, SIDE_B));
  TRY(matrix_check_assembled(request->c));
  request->inner = operand_axis(request, SIDE_A, COLS);
  TRY(axes_match(operand_axis(request, SIDE_A, ROWS), "rows of op(A)", &request->outer[ROWS],
                 "rows of C"));
  TRY(axes_match(operand_axis(request, SIDE_B, COLS), "columns of op(B)", &request->outer[COLS],
                 "columns of C"));
  TRY(axes_match(request->inner, "columns of op(A)", operand_axis(request, SIDE_B, ROWS),
                 "rows of op(B)"));
  TRY(take_limit(options.rows, &request->outer[ROWS], "row", &request->window[ROWS]));
  TRY(take_limit(options.cols, &request->outer[COLS], "column", &request->window[COLS]));
  TRY(take_limit(options.inner, request->inner, "inner", &request->inner_limit));
  TRY(scalar_round(request->type, "alpha", &request->alpha));
  TRY(scalar_round(request->type, "beta", &request->beta));
  TRY(check_symmetric_result(request));
  TRY(threshold_check(options.eps));
  request->b_is_row_major =
      request->context->device.any_rank_has_one ||
      cpu_prefers_rows_of_b(&request->context->cpu, request->outer[ROWS].typical,
                            request->outer[COLS].typical);
  request->eps = options.eps;
  request->retain_sparsity = options.retain_sparsity != 0;
  return SALVO_SUCCESS;
}

salvo_status request_complete(struct request *request, const salvo_multiply_options *options) {
  request->context = request->c->context;
  request->type = request->c->type;
  request->grid = request->c->distribution->grid;
  request->outer = request->c->distribution->axis;
  const salvo_status status = check(request, options);
  const struct call call = {
      "salvo_multiply",
      {matrix_argument("which matrix A is", request->operand[SIDE_A]),
       matrix_argument("which matrix B is", request->operand[SIDE_B]),
       matrix_argument("which matrix C is", request->c),
       integer_argument("op(A)", request->op[SIDE_A]),
       integer_argument("op(B)", request->op[SIDE_B]), scalar_argument("alpha", request->alpha),
       scalar_argument("beta", request->beta), real_argument("the filter threshold", request->eps),
       flag_argument("whether to retain sparsity", request->retain_sparsity),
       range_argument("the row limits", request->window[ROWS]),
       range_argument("the column limits", request->window[COLS]),
       range_argument("the inner limits", request->inner_limit),
       flag_argument("whether their kernels read B by rows", request->b_is_row_major)}};
  return comm_begin_call(&request->context->comm, status, &call);
}
