/* Reads CP2K's .csr files, which are lists of (row, column, value) without a header. The dimension
 * is the largest index, and a file with nothing below the diagonal is a symmetric matrix. */
#include "io/parser.h"

#include "io/bytes.h"
#include "text/number.h"

static void note_position(struct parser *parser, int64_t row, int64_t col, struct entry *entry) {
  parser->description.rows = max64(parser->description.rows, row);
  parser->description.cols = max64(parser->description.cols, col);
  parser->any_below |= row > col;
  parser->any_above |= row < col;
  parser->csr.diagonal_entries += row == col;
  if (row == col) parser->csr.last_diagonal = max64(parser->csr.last_diagonal, row);
  entry->row = (int32_t)(row - 1);
  entry->col = (int32_t)(col - 1);
}

static salvo_status finish(struct parser *parser) {
  struct file_description *file = &parser->description;
  parser->done = true;
  if (parser->entries == 0) return INPUT_FAIL(&parser->input, "the file has no entries");
  if (file->rows != file->cols)
    return INPUT_FAIL(&parser->input,
                      "a .csr matrix is square, but the entries end at row %" PRId64
                      " and column %" PRId64 "; is the file cut short?",
                      file->rows, file->cols);
  /* A file with both triangles is square as soon as its last row begins. */
  if (parser->csr.last_diagonal < file->rows && parser->csr.diagonal_entries == file->rows - 1)
    return INPUT_FAIL(&parser->input,
                      "the last row alone lacks its diagonal entry; is the file cut short?");
  if (parser->any_below && !parser->any_above)
    parser->warning =
        "read as a lower triangular matrix; only an upper triangle stands for a symmetric one";
  file->symmetry = parser->any_below ? SALVO_GENERAL : SALVO_SYMMETRIC;
  return parser->input.status;
}

static salvo_status next_record(struct parser *parser, struct entry *entry) {
  struct input *input = &parser->input;
  const int64_t bytes = input_peek(input, RECORD_BYTES), number = parser->entries + 1;
  if (bytes == 0) return finish(parser);
  if (bytes < RECORD_BYTES)
    return INPUT_FAIL(input,
                      "record %" PRId64 ": the file ends after %" PRId64
                      " of its %d bytes; is it cut short?",
                      number, bytes, RECORD_BYTES);
  const char *record = input_bytes(input);
  if (int32_at(record) != RECORD_LENGTH || int32_at(record + 20) != RECORD_LENGTH)
    return INPUT_FAIL(input, "record %" PRId64 ": its length is not marked as %d", number,
                      RECORD_LENGTH);
  const int32_t row = int32_at(record + 4);
  const int32_t col = int32_at(record + 8);
  if (row < 1 || col < 1)
    return INPUT_FAIL(input, "record %" PRId64 ": (%d, %d) is not a position counted from 1",
                      number, row, col);
  note_position(parser, row, col, entry);
  entry->value.im = 0;
  memcpy(&entry->value.re, record + 12, sizeof entry->value.re);
  input_skip(input, RECORD_BYTES);
  return SALVO_SUCCESS;
}

static salvo_status next_line(struct parser *parser, struct entry *entry) {
  struct input *input = &parser->input;
  if (!input_next_line(input)) return finish(parser);
  int64_t row = 0, col = 0;
  const char *first = parser->entries > 0 ? "the row"
                                          : "there is no %%MatrixMarket header, and the first row "
                                            "of a .csr file";
  TRY(input_integer(input, first, 1, MAX_FILE_DIMENSION, &row));
  TRY(input_integer(input, "the column", 1, MAX_FILE_DIMENSION, &col));
  entry->value.im = 0;
  TRY(input_real(input, "the value", &entry->value.re));
  note_position(parser, row, col, entry);
  /* Matrix Market without its header would otherwise pass, with its sizes read as an entry. */
  int64_t count = 0;
  if (parser->entries == 0 && (row > 1 || col > 1) && parse_integer(input->word, &count))
    return INPUT_FAIL(input, "this looks like the sizes of a Matrix Market file, but the file does "
                             "not start with a %%%%MatrixMarket header");
  return input_line_end(input);
}

salvo_status csr_begin(struct parser *parser) {
  struct input *input = &parser->input;
  const int32_t start =
      input_peek(input, 4) == 4 && input->line == 0 ? int32_at(input_bytes(input)) : 0;
  if (start == RECORD_LENGTH << 24)
    return INPUT_FAIL(input, "this binary .csr file is big-endian; have it written as text");
  parser->next = start == RECORD_LENGTH ? next_record : next_line;
  return input->status;
}
