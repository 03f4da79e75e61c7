/* Writes Matrix Market files. Each rank formats its own entries, and rank 0 takes their text in
 * turn. */
#include "base/number.h"
#include "base/sized.h"
#include "io/output.h"
#include "matrix/residence.h"

#include <float.h>

enum { TEXT_BYTES = 1 << 18, LONGEST_LINE = 128 };

struct text {
  int64_t length; /* 0 ends a rank's turn */
  char characters[TEXT_BYTES];
};

struct writing {
  const salvo_matrix *matrix;
  struct comm *comm;
  struct output output; /* on rank 0 */
  struct text *text;
};

static salvo_status hand_over(struct writing *writing) {
  if (writing->comm->rank == 0) {
    output_write(&writing->output, writing->text->characters, writing->text->length);
  } else {
    comm_send(writing->comm, 0, writing->text, sizeof *writing->text);
    TRY(comm_wait(writing->comm));
  }
  writing->text->length = 0;
  return SALVO_SUCCESS;
}

static salvo_status write_block(struct writing *writing, salvo_block block) {
  const salvo_type type = writing->matrix->type;
  const int digits = type_is_double(type) ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
  struct text *text = writing->text;
  for (int64_t i = 0; i < (int64_t)block.rows * block.cols; i++) {
    const salvo_scalar value = element_get(type, block.values, i);
    if (scalar_equals(value, 0)) continue;
    if (text->length + LONGEST_LINE > TEXT_BYTES) TRY(hand_over(writing));
    char *end = text->characters + text->length;
    end += snprintf(end, LONGEST_LINE, "%" PRId64 " %" PRId64, block.first_row + i % block.rows + 1,
                    block.first_col + i / block.rows + 1);
    for (int part = 0; part < type_parts(type); part++) {
      *end++ = ' ';
      end += format_real(end, part == 0 ? value.re : value.im, digits);
    }
    *end++ = '\n';
    text->length = end - text->characters;
  }
  return SALVO_SUCCESS;
}

static salvo_status write_entries(struct writing *writing) {
  const salvo_matrix *matrix = writing->matrix;
  struct comm *comm = writing->comm;
  for (int64_t row = 0; row < matrix->distribution->axis[ROWS].local_count; row++)
    for (salvo_range blocks = storage_row(&matrix->storage, row); blocks.begin < blocks.end;)
      TRY(write_block(writing, matrix_block(matrix, row, blocks.begin++)));
  if (writing->text->length > 0) TRY(hand_over(writing));
  if (comm->rank != 0) return hand_over(writing);
  for (int peer = 1; peer < comm->size; peer += writing->text->length == 0) {
    comm_receive(comm, peer, writing->text, sizeof *writing->text);
    TRY(comm_wait(comm));
    output_write(&writing->output, writing->text->characters, writing->text->length);
  }
  return SALVO_SUCCESS;
}

static salvo_status write_header(struct writing *writing) {
  const salvo_matrix *matrix = writing->matrix;
  int64_t entries = 0;
  for (int64_t i = 0; i < matrix->storage.elements; i++)
    entries += !scalar_equals(element_get(matrix->type, matrix->storage.values.host, i), 0);
  TRY(comm_reduce_integers(writing->comm, REDUCE_SUM, &entries, 1));
  const struct axis *axis = matrix->distribution->axis;
  if (writing->comm->rank == 0)
    writing->text->length = snprintf(
        writing->text->characters, TEXT_BYTES,
        "%%%%MatrixMarket matrix coordinate %s general\n%" PRId64 " %" PRId64 " %" PRId64 "\n",
        type_is_complex(matrix->type) ? "complex" : "real", axis_elements(&axis[ROWS]),
        axis_elements(&axis[COLS]), entries);
  return SALVO_SUCCESS;
}

static salvo_status begin(struct writing *writing, const char *path,
                          const salvo_write_options *options, struct scope *scope) {
  if (!path) return FAIL(SALVO_ERROR_ARGUMENT, "salvo_matrix_write: `path` is NULL");
  salvo_write_options ours;
  TRY(sized_import(&ours, sizeof ours, options, SIZE_THROUGH(salvo_write_options, reserved)));
  if (ours.reserved) return FAIL(SALVO_ERROR_ARGUMENT, "the write option `reserved` is not 0");
  if (ours.format != SALVO_FORMAT_MATRIX_MARKET)
    return FAIL(SALVO_ERROR_ARGUMENT, "%d is not a salvo_format", (int)ours.format);
  TRY(matrix_check_assembled(writing->matrix));
  TRY(matrix_to_host(writing->matrix, SALVO_READ));
  writing->text = SCOPE_ZEROED(scope, struct text, 1);
  TRY(scope->status);
  return writing->comm->rank == 0 ? output_open(&writing->output, path) : SALVO_SUCCESS;
}

salvo_status salvo_matrix_write(const salvo_matrix *matrix, const char *path,
                                const salvo_write_options *options) {
  REQUIRE_POINTER(matrix);
  salvo_context *context = matrix->context;
  struct scope scope = scope_open(&context->host, LABEL_FILES);
  struct writing writing = {.matrix = matrix, .comm = &context->comm};
  timer_start(&context->timers, TIMER_WRITE);
  salvo_status status = comm_agree(writing.comm, begin(&writing, path, options, &scope));
  if (status == SALVO_SUCCESS) status = write_header(&writing);
  if (status == SALVO_SUCCESS) status = comm_agree(writing.comm, write_entries(&writing));
  const salvo_status closed = output_close(&writing.output, status);
  if (status == SALVO_SUCCESS) status = comm_agree(writing.comm, closed);
  scope_close(&scope);
  timer_stop(&context->timers);
  return status;
}
