/* Reads Matrix Market files, in every variety. */
#include "io/parser.h"

#include <strings.h>

bool market_recognises(struct input *input) {
  return input_take_banner(input, "%%MatrixMarket");
}

static salvo_status read_choice(struct input *input, const char *what, const char *const *words,
                                int count, int *choice) {
  const char *word = input_word(input);
  if (!word) return INPUT_FAIL(input, "the header ends before its %s", what);
  for (*choice = 0; *choice < count; ++*choice)
    if (strcasecmp(word, words[*choice]) == 0) return SALVO_SUCCESS;
  return INPUT_FAIL(input, "\"%.40s\" is not a Matrix Market %s that salvo reads", word, what);
}

static salvo_status read_banner(struct parser *parser) {
  static const char *const objects[] = {"matrix"}, *const layouts[] = {"coordinate", "array"};
  static const char *const fields[] = {"complex", "pattern", "real",
                                       "double",  "integer", "unsigned-integer"};
  static const char *const symmetries[] = {[SALVO_GENERAL] = "general",
                                           [SALVO_SYMMETRIC] = "symmetric",
                                           [SALVO_ANTISYMMETRIC] = "skew-symmetric",
                                           [SALVO_HERMITIAN] = "hermitian"};
  struct input *input = &parser->input;
  int object = 0, layout = 0, field = 0, symmetry = 0;
  TRY(read_choice(input, "object", objects, COUNT_OF(objects), &object));
  TRY(read_choice(input, "format", layouts, COUNT_OF(layouts), &layout));
  TRY(read_choice(input, "field", fields, COUNT_OF(fields), &field));
  TRY(read_choice(input, "symmetry", symmetries, COUNT_OF(symmetries), &symmetry));
  parser->market.is_array = layout == 1;
  parser->market.is_pattern = field == 1;
  parser->description = (struct file_description){
      .symmetry = (salvo_symmetry)symmetry, .is_complex = field == 0, .sums_repeats = true};
  if (parser->market.is_array && parser->market.is_pattern)
    return INPUT_FAIL(input, "an array cannot be a pattern");
  return input_line_end(input);
}

/* An array with a symmetry lists its lower triangle, without the diagonal if that is zero. */
static int32_t first_array_row(const struct parser *parser, int32_t col) {
  const salvo_symmetry symmetry = parser->description.symmetry;
  return symmetry == SALVO_GENERAL ? 0 : col + (symmetry == SALVO_ANTISYMMETRIC);
}

static salvo_status read_sizes(struct parser *parser) {
  struct input *input = &parser->input;
  struct file_description *file = &parser->description;
  if (!input_next_line(input))
    return INPUT_FAIL(input, "the file ends before its line of sizes; is it cut short?");
  TRY(input_integer(input, "the number of rows", 0, MAX_FILE_DIMENSION, &file->rows));
  TRY(input_integer(input, "the number of columns", 0, MAX_FILE_DIMENSION, &file->cols));
  if (file->symmetry != SALVO_GENERAL && file->rows != file->cols)
    return INPUT_FAIL(input, "a matrix with a symmetry cannot be %" PRId64 " x %" PRId64,
                      file->rows, file->cols);
  parser->market.row = first_array_row(parser, 0);
  const int64_t height = file->rows - parser->market.row;
  if (parser->market.is_array)
    parser->market.expected =
        file->symmetry == SALVO_GENERAL ? height * file->cols : height * (height + 1) / 2;
  else
    TRY(input_integer(input, "the number of entries", 0, INT64_MAX, &parser->market.expected));
  return input_line_end(input);
}

static salvo_status read_position(struct parser *parser, struct entry *entry) {
  if (parser->market.is_array) {
    entry->row = parser->market.row;
    entry->col = parser->market.col;
    if (++parser->market.row == parser->description.rows && entry->col + 1 < MAX_FILE_DIMENSION)
      parser->market.row = first_array_row(parser, ++parser->market.col);
    return SALVO_SUCCESS;
  }
  int64_t row = 0, col = 0;
  TRY(input_integer(&parser->input, "the row", 1, parser->description.rows, &row));
  TRY(input_integer(&parser->input, "the column", 1, parser->description.cols, &col));
  entry->row = (int32_t)(row - 1);
  entry->col = (int32_t)(col - 1);
  return SALVO_SUCCESS;
}

static salvo_status check_symmetry(struct parser *parser, const struct entry *entry) {
  const salvo_symmetry symmetry = parser->description.symmetry;
  parser->any_above |= entry->row < entry->col;
  parser->any_below |= entry->row > entry->col;
  if (symmetry != SALVO_GENERAL && parser->any_above && parser->any_below)
    return INPUT_FAIL(&parser->input, "the header gives a symmetry, but there are entries on both "
                                      "sides of the diagonal");
  const bool is_zero = entry->value.re == 0 && entry->value.im == 0;
  if (symmetry == SALVO_ANTISYMMETRIC && entry->row == entry->col && !is_zero)
    return INPUT_FAIL(&parser->input, "a skew-symmetric matrix has zeros on its diagonal");
  if (symmetry == SALVO_HERMITIAN && entry->row == entry->col && entry->value.im != 0)
    parser->warning = "the header says Hermitian, but the diagonal is not real";
  return SALVO_SUCCESS;
}

static salvo_status next_entry(struct parser *parser, struct entry *entry) {
  struct input *input = &parser->input;
  const int64_t expected = parser->market.expected;
  parser->done = !input_next_line(input);
  if (parser->done && parser->entries < expected)
    return INPUT_FAIL(
        input, "the file ends after %" PRId64 " of its %" PRId64 " entries; is it cut short?",
        parser->entries, expected);
  if (parser->done) return input->status;
  if (parser->entries == expected)
    return INPUT_FAIL(input, "more entries than the %" PRId64 " that the header gives", expected);
  TRY(read_position(parser, entry));
  entry->value = salvo_real(1);
  if (!parser->market.is_pattern) TRY(input_real(input, "the value", &entry->value.re));
  if (parser->description.is_complex)
    TRY(input_real(input, "the imaginary part", &entry->value.im));
  TRY(input_line_end(input));
  return check_symmetry(parser, entry);
}

salvo_status market_begin(struct parser *parser) {
  parser->next = next_entry;
  TRY(read_banner(parser));
  return read_sizes(parser);
}
