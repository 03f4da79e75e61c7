#include "multiply/arguments.h"

#include "base/sized.h"
#include "matrix/symmetry.h"
#include "matrix/unchecked.h"

static salvo_status take_operand(const struct arguments *arguments, int side,
                                 struct operand *operand) {
  const salvo_matrix *matrix = arguments->operand[side], *c = arguments->c;
  const char *letter = side == SIDE_A ? "A" : "B";
  const salvo_op op = arguments->op[side];
  if (!matrix) return FAIL(SALVO_ERROR_ARGUMENT, "salvo_multiply: %s is NULL", letter);
  if (matrix->context != c->context)
    return FAIL(SALVO_ERROR_ARGUMENT, "%s (\"%s\") and C (\"%s\") belong to different contexts",
                letter, matrix->name, c->name);
  if (matrix->type != c->type)
    return FAIL(SALVO_ERROR_ARGUMENT, "%s (\"%s\") is %s, but C (\"%s\") is %s", letter,
                matrix->name, type_name(matrix->type), c->name, type_name(c->type));
  TRY(op_check(op));
  *operand = (struct operand){.storage = (struct storage *)&matrix->storage,
                              .op = type_is_complex(c->type) ? op : op & SALVO_OP_TRANSPOSE,
                              .mirror_form = matrix_mirror_form(matrix)};
  return matrix_check_assembled(matrix);
}

static salvo_status take_extent(const struct axis *axis, const salvo_range *limit,
                                const char *words, struct extent *extent) {
  *extent = axis_extent(axis);
  if (!limit) return SALVO_SUCCESS;
  const int64_t elements = axis_elements(axis);
  if (limit->begin < 0 || limit->begin > limit->end || limit->end > elements)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "the %s limits [%" PRId64 ", %" PRId64 ") are not a range within [0, %" PRId64 ")",
                words, limit->begin, limit->end, elements);
  extent->limit = *limit;
  extent->is_limited = limit->begin > 0 || limit->end < elements;
  return SALVO_SUCCESS;
}

static salvo_status check_symmetric_result(const salvo_matrix *c, const struct problem *problem) {
  const salvo_range rows = problem->extent[ROWS].limit, cols = problem->extent[COLS].limit;
  if (c->symmetry == SALVO_GENERAL) return SALVO_SUCCESS;
  if (rows.begin != cols.begin || rows.end != cols.end)
    return FAIL(SALVO_ERROR_ARGUMENT,
                "C (\"%s\") is %s, so its row and column limits must be equal", c->name,
                symmetry_name(c->symmetry));
  return symmetry_check_factor(c, "beta", problem->beta);
}

static salvo_status check(const struct arguments *arguments, struct problem *problem) {
  const salvo_matrix *c = arguments->c;
  const struct axis *outer = c->distribution->axis;
  salvo_multiply_options options;
  TRY(sized_import(&options, sizeof options, arguments->options,
                   SIZE_THROUGH(salvo_multiply_options, retain_sparsity)));
  for (int side = 0; side < SIDES; side++)
    TRY(take_operand(arguments, side, &problem->operand[side]));
  TRY(matrix_check_assembled(c));
  const struct axis *inner = operand_axis(arguments, SIDE_A, COLS);
  TRY(axes_match(operand_axis(arguments, SIDE_A, ROWS), "rows of op(A)", &outer[ROWS],
                 "rows of C"));
  TRY(axes_match(operand_axis(arguments, SIDE_B, COLS), "columns of op(B)", &outer[COLS],
                 "columns of C"));
  TRY(axes_match(inner, "columns of op(A)", operand_axis(arguments, SIDE_B, ROWS),
                 "rows of op(B)"));
  TRY(take_extent(&outer[ROWS], options.rows, "row", &problem->extent[ROWS]));
  TRY(take_extent(&outer[COLS], options.cols, "column", &problem->extent[COLS]));
  TRY(take_extent(inner, options.inner, "inner", &problem->extent[INNER]));
  TRY(scalar_round(problem->type, "alpha", &problem->alpha));
  TRY(scalar_round(problem->type, "beta", &problem->beta));
  TRY(check_symmetric_result(c, problem));
  TRY(threshold_check(options.eps));
  problem->eps = options.eps;
  problem->retain_sparsity = options.retain_sparsity != 0;
  /* A panel may go to a rank with another engine, so all ranks use the layout that a device needs.
   */
  problem->b_is_row_major =
      c->context->any_rank_has_device ||
      cpu_prefers_rows_of_b(&c->context->cpu, outer[ROWS].typical, outer[COLS].typical);
  problem->a_is_row_major =
      problem->operand[SIDE_A].op == SALVO_OP_TRANSPOSE && !type_is_complex(problem->type) &&
      !problem->b_is_row_major && c->context->settings.options.kernels <= SALVO_KERNELS_AVX512 &&
      cpu_prefers_rows_of_a(outer[ROWS].typical, outer[COLS].typical, inner->typical);
  return SALVO_SUCCESS;
}

salvo_status arguments_check(const struct arguments *arguments, struct problem *problem) {
  salvo_matrix *c = arguments->c;
  *problem = (struct problem){.type = c->type,
                              .alpha = arguments->alpha,
                              .beta = arguments->beta,
                              .c = &c->storage,
                              .is_whole = c->context->comm.size == 1,
                              .c_mirror_form = matrix_mirror_form(c),
                              .c_tile_shift = c->distribution->tile_shift};
  const salvo_status status = check(arguments, problem);
  const struct call call = {
      "salvo_multiply",
      {matrix_argument("which matrix A is", arguments->operand[SIDE_A]),
       matrix_argument("which matrix B is", arguments->operand[SIDE_B]),
       matrix_argument("which matrix C is", c),
       integer_argument("op(A)", problem->operand[SIDE_A].op),
       integer_argument("op(B)", problem->operand[SIDE_B].op),
       scalar_argument("alpha", problem->alpha), scalar_argument("beta", problem->beta),
       real_argument("the filter threshold", problem->eps),
       flag_argument("whether to retain sparsity", problem->retain_sparsity),
       range_argument("the row limits", problem->extent[ROWS].limit),
       range_argument("the column limits", problem->extent[COLS].limit),
       range_argument("the inner limits", problem->extent[INNER].limit),
       flag_argument("whether their kernels read B by rows", problem->b_is_row_major)}};
  const salvo_matrix *const read[] = {arguments->operand[SIDE_A], arguments->operand[SIDE_B],
                                      reads_old_c(problem) ? c : NULL};
  return begin_reading(&c->context->comm, status, &call, read, COUNT_OF(read));
}
