#include "base/sized.h"
#include "io/writers.h"
#include "ops/operation.h"

static salvo_status check_format(const salvo_matrix *matrix, const char *path,
                                 salvo_format format) {
  const struct axis *axis = matrix->distribution->axis;
  const int64_t rows = axis_elements(&axis[ROWS]), cols = axis_elements(&axis[COLS]);
  if ((unsigned)format > SALVO_FORMAT_CSR_BINARY)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_format", (int)format);
  if (format >= SALVO_FORMAT_CSR_TEXT && (rows != cols || rows == 0 || rows > INT32_MAX))
    return FAIL(SALVO_ERROR_ARGUMENT,
                "%s: a .csr file holds a square matrix of 1 to %d rows, but this one is %" PRId64
                " x %" PRId64,
                path, INT32_MAX, rows, cols);
  return SALVO_SUCCESS;
}

static salvo_status take_options(const salvo_matrix *matrix, const char *path,
                                 const salvo_write_options *theirs, salvo_write_options *options) {
  TRY(sized_import(options, sizeof *options, theirs, SIZE_THROUGH(salvo_write_options, reserved)));
  if (!path) return FAIL(SALVO_ERROR_ARGUMENT, "salvo_matrix_write: `path` is NULL");
  if (options->reserved) return FAIL(SALVO_ERROR_ARGUMENT, "the write option `reserved` is not 0");
  return check_format(matrix, path, options->format);
}

static salvo_status write_file(struct operation *operation, const char *path,
                               const salvo_write_options *theirs) {
  const salvo_matrix *matrix = operation->matrices[0];
  struct comm *comm = &operation->context->comm;
  salvo_write_options options;
  struct ordered_writer *out = SCOPE_ZEROED(&operation->scope, struct ordered_writer, 1);
  salvo_status status = take_options(matrix, path, theirs, &options);
  const struct call call = {
      "salvo_matrix_write",
      {matrix_argument("the matrix", matrix), integer_argument("the format", options.format)}};
  operation->call = &call;
  TRY(operation_begin(operation, out ? status : SALVO_ERROR_MEMORY, NEEDS_HOST));
  status = comm_agree(comm, ordered_writer_open(out, operation->context, path));
  if (status == SALVO_SUCCESS)
    status = options.format == SALVO_FORMAT_MATRIX_MARKET ? market_write(matrix, out)
             : options.format == SALVO_FORMAT_DBCSR
                 ? dbcsr_write(matrix, out)
                 : csr_write(matrix, options.format == SALVO_FORMAT_CSR_BINARY, out);
  return ordered_writer_close(out, status);
}

salvo_status salvo_matrix_write(const salvo_matrix *matrix, const char *path,
                                const salvo_write_options *options) {
  REQUIRE_POINTER(matrix);
  struct operation operation = operation_open(TIMER_WRITE, matrix, NULL, NULL);
  return operation_close(&operation, write_file(&operation, path, options));
}
