#include "arguments.h"

#include "text/number.h"
#include "world.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static int why_unwritable(const char *path) {
  struct stat info;
  if (stat(path, &info) == 0)
    return S_ISDIR(info.st_mode) ? EISDIR : access(path, W_OK) ? errno : 0;
  if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/') return errno;
  char copy[4096];
  snprintf(copy, sizeof copy, "%s", path);
  return access(dirname(copy), W_OK) ? errno : 0;
}

/* So that a mistyped path costs no computing time. */
static enum outcome check_writable(const char *path) {
  int error = path && world_is_root() && strcmp(path, "-") != 0 ? why_unwritable(path) : 0;
  world_broadcast(&error, sizeof error);
  return error ? COMPLAIN(BAD_INPUT, "%s: cannot create: %s", path, strerror(error)) : SUCCEEDED;
}

static bool read_word(const char *text, const char *const *words, int *index) {
  for (*index = 0; words[*index]; ++*index)
    if (strcasecmp(text, words[*index]) == 0) return true;
  return false;
}

enum option { JSON, EPS, REPEAT, BLOCKS, OUTPUT, FORMAT, SYMMETRIC, OCCUPIED, METHOD, IMAGE };

static const struct spelling {
  const char *name;
  enum option option;
  int taken_with;
  const char *expected;
} spellings[] = {
    {"--json", JSON, TAKES_JSON, ""},
    {"--eps", EPS, TAKES_PRODUCT, "a number of 0 or more"},
    {"--repeat", REPEAT, TAKES_PRODUCT, "a whole number from 1 to 2147483647"},
    {"--blocks", BLOCKS, TAKES_BLOCKS, ""},
    {"-o", OUTPUT, TAKES_OUTPUT, ""},
    {"--output", OUTPUT, TAKES_OUTPUT, ""},
    {"--format", FORMAT, TAKES_FORMAT, "mtx, dbcsr, csr or csr-binary"},
    {"--symmetric", SYMMETRIC, TAKES_SYMMETRIC, "no value"},
    {"--occupied", OCCUPIED, TAKES_DENSITY, "a whole number of occupied states, 0 or more"},
    {"--method", METHOD, TAKES_DENSITY, "trs4, tc2 or sign"},
    {"--image", IMAGE, TAKES_IMAGE, ""}};

static bool set_option(enum option option, const char *value, struct arguments *arguments) {
  static const char *const formats[] = {"mtx", "dbcsr", "csr", "csr-binary", NULL};
  static const char *const methods[] = {"trs4", "tc2", "sign", NULL};
  switch (option) {
  case EPS:
    return parse_real(value, &arguments->eps) && isfinite(arguments->eps) && arguments->eps >= 0;
  case REPEAT:
    return parse_integer(value, &arguments->repeats) && arguments->repeats >= 1 &&
           arguments->repeats <= INT32_MAX;
  case OCCUPIED:
    return parse_integer(value, &arguments->occupied) && arguments->occupied >= 0;
  case FORMAT:
    return read_word(value, formats, &arguments->format);
  case METHOD:
    return read_word(value, methods, &arguments->method);
  case SYMMETRIC:
    return arguments->symmetric = !*value;
  default:
    *(option == JSON     ? &arguments->json
      : option == BLOCKS ? &arguments->blocks
      : option == IMAGE  ? &arguments->image
                         : &arguments->output) = value;
    return true;
  }
}

/* Moves `words` on to the option's value, if that is a word of its own. */
static enum outcome take_option(const struct syntax *syntax, char ***words,
                                struct arguments *arguments) {
  char *name = **words, *equals = strchr(name, '=');
  if (equals) *equals = '\0';
  const struct spelling *known = spellings, *end = spellings + sizeof spellings / sizeof *spellings;
  while (known < end && (strcmp(known->name, name) != 0 || !(syntax->takes & known->taken_with)))
    known++;
  if (known == end)
    return COMPLAIN(BAD_INPUT, "%s has no option %s; see salvo --help", syntax->command, name);
  const char *value = equals ? equals + 1 : known->option == SYMMETRIC ? "" : *++*words;
  if (!value || strncmp(value, "--", 2) == 0) return COMPLAIN(BAD_INPUT, "%s needs a value", name);
  if (!set_option(known->option, value, arguments))
    return COMPLAIN(BAD_INPUT, "%s is \"%s\"; expected %s", name, value, known->expected);
  return SUCCEEDED;
}

enum outcome parse_arguments(const struct syntax *syntax, char **words,
                             struct arguments *arguments) {
  *arguments = (struct arguments){.occupied = -1, .format = -1};
  int files = 0;
  for (; *words; words++) {
    char *word = *words;
    if (word[0] != '-' || word[1] == '\0') {
      if (files == syntax->files)
        return COMPLAIN(BAD_INPUT, "%s takes %s, so \"%s\" is one too many", syntax->command,
                        syntax->files_text, word);
      arguments->files[files++] = word[0] == '-' ? "/dev/stdin" : word;
      if (files == syntax->files && (syntax->takes & WRITES_LAST_FILE)) arguments->output = word;
      continue;
    }
    STEP(take_option(syntax, &words, arguments));
  }
  if (files < syntax->files)
    return COMPLAIN(BAD_INPUT, "%s needs %s; see salvo --help", syntax->command,
                    syntax->files_text);
  if ((arguments->output && strcmp(arguments->output, "-") == 0) ||
      (arguments->image && strcmp(arguments->image, "-") == 0))
    return COMPLAIN(BAD_INPUT, "the output needs the name of a file or a pipe");
  if (arguments->json && strcmp(arguments->json, "/dev/stdout") == 0) arguments->json = "-";
  STEP(check_writable(arguments->output));
  STEP(check_writable(arguments->image));
  return check_writable(arguments->json);
}
