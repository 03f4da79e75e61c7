/* Writes as CP2K does: every element of each block, by row and then by column, and of a real
 * symmetric or a Hermitian matrix the upper triangle. */
#include "io/bytes.h"
#include "io/writers.h"
#include "ops/reblock.h"
#include "ops/rows.h"

#include <math.h>
#include <stdlib.h>

struct csr_writer {
  struct ordered_writer *out;
  bool is_binary, is_complex, is_upper;
  bool any_below;
  int64_t records;
};

/* Fortran's E23.14E3, as in 0.65596524959589E+000. */
static void format_value(char *text, size_t bytes, double value) {
  char digits[32];
  snprintf(digits, sizeof digits, "%.13E", fabs(value));
  const char *exponent = strchr(digits, 'E');
  if (!isfinite(value) || !exponent)
    snprintf(text, bytes, "%s", isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
  else /* skips the locale's decimal point, whatever it is */
    snprintf(text, bytes, "%s0.%c%.13sE%+04d", value < 0 ? "-" : "", digits[0], exponent - 13,
             (int)strtol(exponent + 1, NULL, 10) + (value != 0));
}

static void write_element(int64_t row, int64_t col, salvo_scalar value, void *state) {
  const struct csr_writer *writer = state;
  if ((writer->is_upper && row > col) || writer->out->status != SALVO_SUCCESS) return;
  if (writer->is_binary) {
    const int32_t head[] = {writer->is_complex ? COMPLEX_RECORD_LENGTH : RECORD_LENGTH,
                            (int32_t)row + 1, (int32_t)col + 1};
    ordered_write(writer->out, head, sizeof head);
    ordered_write(writer->out, &value.re, sizeof value.re);
    if (writer->is_complex) ordered_write(writer->out, &value.im, sizeof value.im);
    ordered_write(writer->out, head, sizeof *head);
    return;
  }
  char re[48], im[48] = "", line[160];
  format_value(re, sizeof re, value.re);
  if (writer->is_complex) format_value(im, sizeof im, value.im);
  ordered_write(writer->out, line,
                snprintf(line, sizeof line, "%8" PRId64 " %7" PRId64 "%23s%*s\n", row + 1, col + 1,
                         re, writer->is_complex ? 23 : 0, im));
}

static void note_below(int64_t row, int64_t col, salvo_scalar value, void *state) {
  (void)value;
  ((struct csr_writer *)state)->any_below |= row > col;
}

/* The format has no header: the last diagonal entry gives the dimension, and an entry below the
 * diagonal says that the matrix is not symmetric. Zeros stand in for those that are missing. */
static salvo_status add_implied_entries(salvo_matrix *by_rows, salvo_range rows,
                                        struct csr_writer *writer) {
  const struct axis *axis = by_rows->distribution->axis;
  const int64_t last = axis_elements(&axis[ROWS]) - 1,
                last_row = find_interval(axis[ROWS].first, axis[ROWS].count, last);
  if (!writer->is_upper) visit_by_rows(by_rows, rows, note_below, writer);
  int64_t symmetry_shows = writer->is_upper || writer->any_below || last == 0;
  TRY(comm_reduce_integers(writer->out->comm, REDUCE_MAX, &symmetry_shows, 1));
  salvo_status status = salvo_matrix_reserve_block(
      by_rows, last_row, find_interval(axis[COLS].first, axis[COLS].count, last));
  if (status == SALVO_SUCCESS && !symmetry_shows)
    status = salvo_matrix_reserve_block(
        by_rows, last_row, find_interval(axis[COLS].first, axis[COLS].count, last - 1));
  TRY(comm_agree(writer->out->comm, status));
  return salvo_matrix_assemble(by_rows);
}

static void count_record(int64_t row, int64_t col, salvo_scalar value, void *state) {
  (void)value;
  struct csr_writer *writer = state;
  writer->records += !writer->is_upper || row <= col;
}

/* Records have one length, so each rank can tell where its own go. */
static salvo_status share_file(const salvo_matrix *by_rows, salvo_range rows,
                               struct csr_writer *writer) {
  const int length = writer->is_complex ? COMPLEX_RECORD_LENGTH : RECORD_LENGTH;
  TRY(ordered_writer_share(writer->out));
  if (writer->out->shared.is_open) visit_by_rows(by_rows, rows, count_record, writer);
  return ordered_writer_announce(writer->out, writer->records * whole_record(length));
}

salvo_status csr_write(const salvo_matrix *matrix, bool is_binary, struct ordered_writer *out) {
  const struct comm *comm = out->comm;
  const int64_t dimension = axis_elements(&matrix->distribution->axis[ROWS]);
  const salvo_range rows = {dimension * comm->rank / comm->size,
                            dimension * (comm->rank + 1) / comm->size};
  /* A trusted matrix's diagonal may not be real, and a triangle would then pass for all of it. */
  const bool is_upper = matrix_mirror_form(matrix) == mirror_form(SALVO_HERMITIAN, matrix->type) &&
                        !(type_is_complex(matrix->type) && matrix->is_trusted);
  struct csr_writer writer = {out, is_binary, type_is_complex(matrix->type), is_upper, false, 0};
  salvo_matrix *by_rows = NULL;
  TRY(create_by_rows(matrix, rows, SALVO_SUCCESS, &by_rows));
  salvo_status status = reblock(matrix, by_rows);
  if (status == SALVO_SUCCESS) status = add_implied_entries(by_rows, rows, &writer);
  if (status == SALVO_SUCCESS && is_binary) status = share_file(by_rows, rows, &writer);
  if (status == SALVO_SUCCESS) {
    visit_by_rows(by_rows, rows, write_element, &writer);
    ordered_writer_end_round(out);
  }
  salvo_matrix_destroy(by_rows);
  return status;
}
