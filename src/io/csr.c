/* Reads CP2K's .csr files, which are lists of (row, column, value) without a header. The first
 * entry shows whether the values are complex. io/csr_shape.h settles the rest. */
#include "io/parser.h"

#include "io/bytes.h"
#include "text/number.h"

#include <math.h>

static void note_entry(struct parser *parser, int64_t row, int64_t col, struct entry *entry) {
  struct file_description *file = &parser->description;
  struct csr_outline *outline = &file->outline;
  if (row > file->rows) outline->last_row_end = 0;
  if (row >= file->rows) outline->last_row_end = max64(outline->last_row_end, col);
  file->rows = max64(file->rows, row);
  file->cols = max64(file->cols, col);
  if (row == col) {
    outline->diagonal_entries++;
    outline->last_diagonal = max64(outline->last_diagonal, row);
    outline->imaginary_diagonal = fmax(outline->imaginary_diagonal, fabs(entry->value.im));
  } else {
    outline->is_coupled |= entry->value.re != 0 || entry->value.im != 0;
  }
  entry->row = (int32_t)(row - 1);
  entry->col = (int32_t)(col - 1);
}

static salvo_status finish(struct parser *parser) {
  parser->done = true;
  return parser->input.status;
}

static salvo_status next_record(struct parser *parser, struct entry *entry) {
  struct input *input = &parser->input;
  const int length = parser->description.is_complex ? COMPLEX_RECORD_LENGTH : RECORD_LENGTH;
  const int whole = whole_record(length);
  const int64_t bytes = input_peek(input, whole), number = parser->entries + 1;
  if (bytes == 0) return finish(parser);
  if (bytes < whole)
    return INPUT_FAIL(input,
                      "record %" PRId64 ": the file ends after %" PRId64
                      " of its %d bytes; is it cut short?",
                      number, bytes, whole);
  const char *record = input_bytes(input);
  if (int32_at(record) != length || int32_at(record + MARKER_BYTES + length) != length)
    return INPUT_FAIL(input, "record %" PRId64 ": its length is not marked as %d", number, length);
  const int32_t row = int32_at(record + 4);
  const int32_t col = int32_at(record + 8);
  if (row < 1 || col < 1)
    return INPUT_FAIL(input, "record %" PRId64 ": (%d, %d) is not a position counted from 1",
                      number, row, col);
  entry->value.im = 0;
  memcpy(&entry->value.re, record + 12, sizeof entry->value.re);
  if (parser->description.is_complex) memcpy(&entry->value.im, record + 20, sizeof entry->value.im);
  note_entry(parser, row, col, entry);
  input_skip(input, whole);
  return SALVO_SUCCESS;
}

/* CP2K's lines have one width, which shows a cut inside the last number. */
static salvo_status check_width(struct parser *parser) {
  enum { CP2K_REAL_WIDTH = 39, CP2K_COMPLEX_WIDTH = 62 };
  struct input *input = &parser->input;
  const int64_t width = parser->description.is_complex ? CP2K_COMPLEX_WIDTH : CP2K_REAL_WIDTH;
  if (parser->line_width == width && input->column < width && input_peek(input, 1) == 0)
    return INPUT_FAIL(input, "the last line is incomplete; is the file cut short?");
  const bool is_regular = parser->entries == 0 || input->column == parser->line_width;
  parser->line_width = is_regular ? input->column : 0;
  return SALVO_SUCCESS;
}

static salvo_status next_line(struct parser *parser, struct entry *entry) {
  struct input *input = &parser->input;
  if (!input_next_line(input)) return finish(parser);
  const bool is_first = parser->entries == 0;
  int64_t row = 0, col = 0, count = 0;
  TRY(input_integer(input,
                    is_first ? "there is no %%MatrixMarket header, and the first row of a .csr file"
                             : "the row",
                    1, MAX_FILE_DIMENSION, &row));
  TRY(input_integer(input, "the column", 1, MAX_FILE_DIMENSION, &col));
  entry->value.im = 0;
  TRY(input_real(input, "the value", &entry->value.re));
  if (is_first) parser->description.is_complex = input_has_word(input);
  if (parser->description.is_complex)
    TRY(input_real(input, "the imaginary part", &entry->value.im));
  /* Matrix Market without its header would otherwise pass, with its sizes read as an entry. */
  else if (is_first && (row > 1 || col > 1) && parse_integer(input->word, &count))
    return INPUT_FAIL(input, "this looks like the sizes of a Matrix Market file, but the file does "
                             "not start with a %%%%MatrixMarket header");
  note_entry(parser, row, col, entry);
  TRY(check_width(parser));
  return input_line_end(input);
}

void csr_begin_records(struct parser *parser, int64_t record_bytes) {
  parser->description = (struct file_description){
      .is_csr = true, .is_complex = record_bytes == whole_record(COMPLEX_RECORD_LENGTH)};
  parser->record_bytes = record_bytes;
  parser->next = next_record;
}

salvo_status csr_begin(struct parser *parser) {
  struct input *input = &parser->input;
  const int32_t start =
      input_peek(input, 4) == 4 && input->line == 0 ? int32_at(input_bytes(input)) : 0;
  if (start == RECORD_LENGTH << 24 || start == COMPLEX_RECORD_LENGTH << 24)
    return INPUT_FAIL(input, "this binary .csr file is big-endian; have it written as text");
  parser->description = (struct file_description){.is_csr = true};
  parser->next = next_line;
  if (start == RECORD_LENGTH || start == COMPLEX_RECORD_LENGTH)
    csr_begin_records(parser, whole_record(start));
  return input->status;
}
