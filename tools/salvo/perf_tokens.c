#include "perf_tokens.h"

#include "arguments.h"
#include "world.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Room for a million block sizes; a larger file is some other kind. */
enum { MAX_BYTES = 1 << 24 };

/* Reads to the end, or to the first zero byte. Returns 0 or an errno. */
static int read_all(FILE *file, char **text, size_t *length) {
  for (size_t capacity = 1 << 12; *length < MAX_BYTES; capacity *= 2) {
    char *larger = realloc(*text, capacity + 1);
    if (!larger) return ENOMEM;
    *text = larger;
    *length += fread(larger + *length, 1, capacity - *length, file);
    larger[*length] = '\0';
    if (strlen(larger) < capacity) break;
  }
  return ferror(file) ? errno : 0;
}

static enum outcome read_text(struct tokens *tokens, size_t *length) {
  FILE *file = fopen(tokens->path, "rb");
  if (!file) return COMPLAIN(BAD_INPUT, "%s: cannot open: %s", tokens->path, strerror(errno));
  const int error = read_all(file, &tokens->text, length);
  fclose(file);
  if (error)
    return COMPLAIN(error == ENOMEM ? FAILED : BAD_INPUT, "%s: cannot read: %s", tokens->path,
                    strerror(error));
  if (strlen(tokens->text) < *length)
    return COMPLAIN(BAD_INPUT, "%s: not plain text; is it compressed, or UTF-16?", tokens->path);
  if (*length == MAX_BYTES)
    return COMPLAIN(BAD_INPUT, "%s: too long for a .perf file (%d bytes or more)", tokens->path,
                    MAX_BYTES);
  return SUCCEEDED;
}

enum outcome tokens_load(struct tokens *tokens, const char *path) {
  *tokens = (struct tokens){.path = path};
  size_t length = 0;
  enum outcome outcome = world_is_root() ? read_text(tokens, &length) : SUCCEEDED;
  world_broadcast(&outcome, sizeof outcome);
  STEP(outcome);
  world_broadcast(&length, sizeof length);
  if (!tokens->text) tokens->text = calloc(length + 1, 1);
  if (!world_all(tokens->text != NULL)) return COMPLAIN(FAILED, "no memory to read %s", path);
  world_broadcast(tokens->text, length);
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  tokens->next = tokens->text + (strncmp(tokens->text, byte_order_mark, 3) == 0 ? 3 : 0);
  return SUCCEEDED;
}

void tokens_blame(const struct tokens *tokens, const char *format, ...) {
  char cause[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  print_error("%s:%" PRId64 ": %s", tokens->path, tokens->line > 0 ? tokens->line : 1, cause);
}

/* Cuts the next line out of the text. */
static char *next_line(struct tokens *tokens) {
  char *line = tokens->next, *end = line + strcspn(line, "\r\n");
  tokens->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
  *end = '\0';
  tokens->line++;
  return line;
}

enum outcome take_word(struct tokens *tokens, const char *what, const char **word) {
  while (*tokens->next) {
    char *token = next_line(tokens);
    token += strspn(token, " \t");
    if (*token == '\0' || strchr("#!%", *token)) continue;
    const char quote[] = {*token, '\0'};
    const bool quoted = *token == '"' || *token == '\'';
    token += quoted;
    char *end = token + strcspn(token, quoted ? quote : " \t,/;");
    tokens->separator = *end;
    tokens->digits_after = *end ? strspn(end + 1, "0123456789") : 0;
    *end = '\0';
    for (char *c = token; *c; c++)
      if (!isprint((unsigned char)*c)) *c = '?';
    *word = token;
    return SUCCEEDED;
  }
  return TOKENS_FAIL(tokens, "the file ends before %s; is it cut short?", what);
}

enum outcome take_integer(struct tokens *tokens, const char *what, int64_t lowest, int64_t highest,
                          int64_t *value) {
  const char *word = NULL;
  STEP(take_word(tokens, what, &word));
  /* A comma ends a token, so 1,000 would silently be 1. */
  if (tokens->separator == ',' && tokens->digits_after == 3)
    return TOKENS_FAIL(tokens, "%s has a comma between its thousands; leave it out", what);
  if (!read_integer(word, value))
    return TOKENS_FAIL(tokens, "%s is \"%.40s\", which is not an integer", what, word);
  if (*value < lowest || *value > highest)
    return TOKENS_FAIL(tokens, "%s is %" PRId64 ", outside %" PRId64 " to %" PRId64, what, *value,
                       lowest, highest);
  return SUCCEEDED;
}

enum outcome take_real(struct tokens *tokens, const char *what, double *value) {
  const char *word = NULL;
  STEP(take_word(tokens, what, &word));
  /* Likewise 0,9 would be 0, and 1/2 would be 1. */
  if (tokens->separator == ',' && tokens->digits_after > 0 && !strpbrk(word, ".eEdDqQ"))
    return TOKENS_FAIL(tokens, "%s has a decimal comma; use a point", what);
  if (tokens->separator == '/' && tokens->digits_after > 0)
    return TOKENS_FAIL(tokens, "%s is a fraction; write it with a decimal point", what);
  if (!read_real(word, value))
    return TOKENS_FAIL(tokens, "%s is \"%.40s\", which is not a number", what, word);
  return SUCCEEDED;
}

enum outcome take_logical(struct tokens *tokens, const char *what, bool *value) {
  const char *word = NULL;
  STEP(take_word(tokens, what, &word));
  const int letter = toupper((unsigned char)word[word[0] == '.']);
  if (letter != 'T' && letter != 'F')
    return TOKENS_FAIL(tokens, "%s is \"%.40s\"; expected T or F", what, word);
  *value = letter == 'T';
  return SUCCEEDED;
}

enum outcome take_letter(struct tokens *tokens, const char *what, char *letter) {
  const char *word = NULL;
  STEP(take_word(tokens, what, &word));
  if (!isalpha((unsigned char)word[0]))
    return TOKENS_FAIL(tokens, "%s is \"%.40s\", which is not a letter", what, word);
  *letter = (char)toupper((unsigned char)word[0]);
  return SUCCEEDED;
}
