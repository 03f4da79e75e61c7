/* Writes the nonzero elements as Matrix Market. If the format has the matrix's symmetry, only the
 * lower triangle is written. */
#include "io/writers.h"
#include "text/number.h"

#include <float.h>

enum { LONGEST_LINE = 128 };

static const char *symmetry_word(int form) {
  return form == FORM_TRANSPOSE                      ? "symmetric"
         : form == (FORM_TRANSPOSE | FORM_NEGATE)    ? "skew-symmetric"
         : form == (FORM_TRANSPOSE | FORM_CONJUGATE) ? "hermitian"
                                                     : NULL;
}

/* Returns 1, for the count of entries. If `out` is NULL or has failed, the entry is only counted.
 */
static int write_entry(salvo_type type, int64_t row, int64_t col, salvo_scalar value,
                       struct ordered_writer *out) {
  if (!out || out->status != SALVO_SUCCESS) return 1;
  char line[LONGEST_LINE];
  char *end = line + snprintf(line, sizeof line, "%" PRId64 " %" PRId64, row + 1, col + 1);
  for (int part = 0; part < type_parts(type); part++) {
    *end++ = ' ';
    end += format_real(end, part == 0 ? value.re : value.im,
                       type_is_double(type) ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG);
  }
  *end++ = '\n';
  ordered_write(out, line, end - line);
  return 1;
}

static int64_t write_block(const salvo_matrix *matrix, salvo_block block,
                           struct ordered_writer *out) {
  const int form = matrix_mirror_form(matrix);
  const bool is_triangle = symmetry_word(form), has_image = form && block.row != block.col;
  const int64_t first_diagonal = is_triangle && (form & FORM_NEGATE) ? 1 : 0;
  int64_t entries = 0;
  for (int64_t i = 0; i < (int64_t)block.rows * block.cols; i++) {
    const salvo_scalar value = element_get(matrix->type, block.values, i);
    const int64_t row = block.first_row + i % block.rows, col = block.first_col + i / block.rows;
    if (scalar_equals(value, 0)) continue;
    if (!is_triangle || row - col >= first_diagonal)
      entries += write_entry(matrix->type, row, col, value, out);
    if (has_image && (!is_triangle || col > row))
      entries += write_entry(matrix->type, col, row, scalar_in_form(value, form), out);
  }
  return entries;
}

static int64_t write_entries(const salvo_matrix *matrix, struct ordered_writer *out) {
  int64_t entries = 0;
  for (int64_t row = 0; row < matrix->distribution->axis[ROWS].local_count; row++)
    for (salvo_range blocks = storage_row(&matrix->storage, row); blocks.begin < blocks.end;)
      entries += write_block(matrix, matrix_block(matrix, row, blocks.begin++), out);
  return entries;
}

salvo_status market_write(const salvo_matrix *matrix, struct ordered_writer *out) {
  const struct axis *axis = matrix->distribution->axis;
  const char *symmetry = symmetry_word(matrix_mirror_form(matrix));
  int64_t entries = write_entries(matrix, NULL);
  TRY(comm_reduce_integers(out->comm, REDUCE_SUM, &entries, 1));
  char header[2 * LONGEST_LINE];
  const int length =
      snprintf(header, sizeof header,
               "%%%%MatrixMarket matrix coordinate %s %s\n%" PRId64 " %" PRId64 " %" PRId64 "\n",
               type_is_complex(matrix->type) ? "complex" : "real", symmetry ? symmetry : "general",
               axis_elements(&axis[ROWS]), axis_elements(&axis[COLS]), entries);
  if (out->comm->rank == 0) ordered_write(out, header, length);
  write_entries(matrix, out);
  ordered_writer_end_round(out);
  return SALVO_SUCCESS;
}
