#include "run.h"

#include <inttypes.h>

struct operand {
  salvo_matrix_info info;
  salvo_distribution_info layout;
};

static struct operand inspect(const salvo_matrix *matrix) {
  struct operand operand = {{.size = sizeof operand.info}, {.size = sizeof operand.layout}};
  salvo_matrix_get_info(matrix, &operand.info);
  salvo_distribution_get_info(operand.info.distribution, &operand.layout);
  return operand;
}

static salvo_status reserve_like(salvo_matrix *matrix, salvo_matrix *model, int64_t blocks) {
  salvo_status status = SALVO_SUCCESS;
  for (int64_t i = 0; i < blocks && status == SALVO_SUCCESS; i++) {
    salvo_block block;
    salvo_matrix_block_at(model, i, SALVO_READ, &block);
    status = salvo_matrix_reserve_block(matrix, block.row, block.col);
  }
  return status;
}

/* The file may have been a pipe, so it is not read again. */
static enum outcome make_complex(salvo_matrix **matrix) {
  const salvo_matrix_info real = inspect(*matrix).info;
  if (real.type == SALVO_COMPLEX_DOUBLE) return SUCCEEDED;
  salvo_matrix *copy = NULL;
  CALL(salvo_matrix_create(real.distribution, real.name, SALVO_COMPLEX_DOUBLE, SALVO_GENERAL,
                           &copy));
  STEP(agree(reserve_like(copy, *matrix, real.local_blocks)));
  CALL(salvo_matrix_assemble(copy));
  for (int64_t i = 0; i < real.local_blocks; i++) {
    salvo_block from, to;
    salvo_matrix_block_at(*matrix, i, SALVO_READ, &from);
    salvo_matrix_block_at(copy, i, SALVO_READ_WRITE, &to);
    for (int64_t e = 0; e < (int64_t)from.rows * from.cols; e++)
      ((double *)to.values)[2 * e] = ((const double *)from.values)[e];
  }
  salvo_matrix_destroy(*matrix);
  *matrix = copy;
  return SUCCEEDED;
}

static enum outcome read_operands(struct run *run, salvo_grid *grid) {
  const struct arguments *arguments = &run->arguments;
  salvo_read_options options = {.size = sizeof options, .block_sizes_path = arguments->blocks};
  CALL(salvo_matrix_read(grid, arguments->files[0], &options, &run->a));
  const struct operand a = inspect(run->a);
  if (arguments->blocks)
    options = (salvo_read_options){.size = sizeof options, .distribution = a.info.distribution};
  CALL(salvo_matrix_read(grid, arguments->files[1], &options, &run->b));
  const struct operand b = inspect(run->b);
  if (a.layout.cols != b.layout.rows)
    return COMPLAIN(BAD_INPUT, "%s has %" PRId64 " columns, but %s has %" PRId64 " rows",
                    arguments->files[0], a.layout.cols, arguments->files[1], b.layout.rows);
  if (a.info.type == b.info.type) return SUCCEEDED;
  STEP(make_complex(&run->a));
  return make_complex(&run->b);
}

static enum outcome create_result(struct run *run, salvo_grid *grid) {
  const struct operand a = inspect(run->a), b = inspect(run->b);
  salvo_distribution *distribution = NULL;
  CALL(salvo_distribution_create(grid, a.layout.block_rows, b.layout.block_cols, a.layout.row_sizes,
                                 b.layout.col_sizes, a.layout.row_owners, b.layout.col_owners,
                                 &distribution));
  return outcome_of(salvo_matrix_create(distribution, "C", a.info.type, SALVO_GENERAL, &run->c));
}

enum outcome command_multiply(struct run *run) {
  const struct arguments *arguments = &run->arguments;
  salvo_grid *grid = NULL;
  CALL(salvo_grid_create(run->context, 0, 0, NULL, &grid));
  STEP(read_operands(run, grid));
  STEP(create_result(run, grid));
  say_matrix("A", run->a);
  say_matrix("B", run->b);
  const struct product_call call = {
      .alpha = salvo_real(1), .options = {.size = sizeof call.options, .eps = arguments->eps}};
  STEP(time_product(run, &call, arguments->repeats ? arguments->repeats : 1));

  const struct measures found = measure(run->c);
  say("frobenius     %.15g", found.frobenius);
  if (inspect(run->c).info.type == SALVO_COMPLEX_DOUBLE)
    say("trace         %.15g %+.15gi", found.trace, found.trace_imag);
  else
    say("trace         %.15g", found.trace);
  if (arguments->output) CALL(salvo_matrix_write(run->c, arguments->output, NULL));
  const struct result results[] = {
      {"frobenius", found.frobenius}, {"trace", found.trace}, {"trace_imag", found.trace_imag}};
  return write_json(run, results, 3);
}
