#include "run.h"

static enum outcome create_result(struct run *run) {
  const struct facts a = inspect(run->a), b = inspect(run->b);
  salvo_distribution *distribution = NULL;
  CALL(salvo_distribution_create(a.layout.grid, a.layout.block_rows, b.layout.block_cols,
                                 a.layout.row_sizes, b.layout.col_sizes, a.layout.row_owners,
                                 b.layout.col_owners, &distribution));
  const salvo_symmetry symmetry =
      run->arguments.given & TAKES_SYMMETRIC ? SALVO_HERMITIAN : SALVO_GENERAL;
  return outcome_of(salvo_matrix_create(distribution, "C", a.info.type, symmetry, &run->c));
}

enum outcome command_multiply(struct run *run) {
  const struct arguments *arguments = &run->arguments;
  STEP(read_pair(run->context, arguments, false, &run->a, &run->b));
  const int64_t repeats = arguments->repeats ? arguments->repeats : 1;
  STEP(localise(&run->a, &run->b, arguments->eps, (double)repeats));
  STEP(create_result(run));
  say_matrix("A", run->a);
  say_matrix("B", run->b);
  const struct product_call call = {
      .alpha = salvo_real(1), .options = {.size = sizeof call.options, .eps = arguments->eps}};
  STEP(time_product(run, &call, repeats));

  double frobenius = 0;
  const struct measures found = measure(run->c);
  CALL(salvo_matrix_norm(run->c, SALVO_NORM_FROBENIUS, &frobenius));
  say("frobenius     %.15g", frobenius);
  say_trace(run->c, found.trace);
  if (arguments->output) STEP(write_matrix(run->c, arguments->output, arguments));
  const struct result results[] = {
      {"frobenius", frobenius}, {"trace", found.trace.re}, {"trace_imag", found.trace.im}};
  return write_json(run, results, 3);
}
