#include "perf_tokens.h"

#include "text/number.h"

#include <ctype.h>
#include <string.h>

struct field {
  const char *text;
  char separator;      /* the character that ended the text within its word, or 0 */
  size_t digits_after; /* how many digits follow the separator */
};

/* As in Fortran's list-directed input, a field may be quoted, or end at one of , / and ;. */
static enum outcome take_field(struct input *input, const char *what, struct field *field) {
  char *text = input_next_line(input) ? input_word(input) : NULL;
  if (!text) return REFUSE(input, "the file ends before %s; is it cut short?", what);
  const bool is_quoted = *text == '"' || *text == '\'';
  text += is_quoted;
  char *end = text + strcspn(text, is_quoted ? "\"'" : ",/;");
  *field = (struct field){text, *end, *end ? strspn(end + 1, "0123456789") : 0};
  *end = '\0';
  return SUCCEEDED;
}

enum outcome take_word(struct input *input, const char *what, const char **word) {
  struct field field;
  STEP(take_field(input, what, &field));
  *word = field.text;
  return SUCCEEDED;
}

enum outcome take_integer(struct input *input, const char *what, int64_t lowest, int64_t highest,
                          int64_t *value) {
  struct field field;
  STEP(take_field(input, what, &field));
  /* A comma ends a field, so 1,000 would silently be 1. */
  if (field.separator == ',' && field.digits_after == 3)
    return REFUSE(input, "%s has a comma between its thousands; leave it out", what);
  if (!parse_integer(field.text, value))
    return REFUSE(input, "%s is \"%.40s\", which is not an integer", what, field.text);
  return input_check_range(input, what, lowest, highest, *value) == SALVO_SUCCESS ? SUCCEEDED
                                                                                  : BAD_INPUT;
}

enum outcome take_real(struct input *input, const char *what, double *value) {
  struct field field;
  STEP(take_field(input, what, &field));
  /* A comma or a slash ends a field, so 0,9 would silently be 0, and 1/2 would be 1. */
  if (field.separator == ',' && field.digits_after > 0 && !strpbrk(field.text, ".eEdDqQ"))
    return REFUSE(input, "%s has a decimal comma; use a point", what);
  if (field.separator == '/' && field.digits_after > 0)
    return REFUSE(input, "%s is a fraction; write it with a decimal point", what);
  if (!parse_real(field.text, value))
    return REFUSE(input, "%s is \"%.40s\", which is not a number", what, field.text);
  return SUCCEEDED;
}

enum outcome take_logical(struct input *input, const char *what, bool *value) {
  const char *word = NULL;
  STEP(take_word(input, what, &word));
  const int letter = toupper((unsigned char)word[word[0] == '.']);
  if (letter != 'T' && letter != 'F')
    return REFUSE(input, "%s is \"%.40s\"; expected T or F", what, word);
  *value = letter == 'T';
  return SUCCEEDED;
}

enum outcome take_letter(struct input *input, const char *what, char *letter) {
  const char *word = NULL;
  STEP(take_word(input, what, &word));
  if (!isalpha((unsigned char)word[0]))
    return REFUSE(input, "%s is \"%.40s\", which is not a letter", what, word);
  *letter = (char)toupper((unsigned char)word[0]);
  return SUCCEEDED;
}
