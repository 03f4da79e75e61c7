#include "arguments.h"

#include "world.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool read_integer(const char *text, int64_t *value) {
  char *end = NULL;
  errno = 0;
  *value = strtoll(text, &end, 10);
  return errno == 0 && end != text && *end == '\0';
}

bool read_real(const char *text, double *value) {
  char plain[256];
  size_t length = 0;
  for (const char *c = text; *c; c++) {
    if (length + 3 > sizeof plain || tolower((unsigned char)*c) == 'x') return false;
    const bool follows_digits = c > text && (isdigit((unsigned char)c[-1]) || c[-1] == '.');
    if (follows_digits && strchr("dDqQ+-", *c)) plain[length++] = 'e';
    if (!follows_digits || !strchr("dDqQ", *c)) plain[length++] = *c;
  }
  plain[length] = '\0';
  char *end = NULL;
  errno = 0;
  *value = strtod(plain, &end);
  return end != plain && *end == '\0' && !(errno == ERANGE && isinf(*value));
}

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

static enum outcome set_option(const struct syntax *syntax, const char *name, const char *value,
                               struct arguments *arguments) {
  const bool is_eps = strcmp(name, "--eps") == 0, is_repeat = strcmp(name, "--repeat") == 0;
  const char **path = NULL;
  if (strcmp(name, "--json") == 0) path = &arguments->json;
  if (strcmp(name, "--blocks") == 0 && (syntax->takes & TAKES_BLOCKS)) path = &arguments->blocks;
  if ((strcmp(name, "-o") == 0 || strcmp(name, "--output") == 0) && (syntax->takes & TAKES_OUTPUT))
    path = &arguments->output;
  if (!path && !is_eps && !is_repeat)
    return COMPLAIN(BAD_INPUT, "%s has no option %s; see salvo --help", syntax->command, name);
  if (!value || (path && strncmp(value, "--", 2) == 0))
    return COMPLAIN(BAD_INPUT, "%s needs a value", name);
  if (path) *path = value;
  if (is_eps &&
      (!read_real(value, &arguments->eps) || !isfinite(arguments->eps) || arguments->eps < 0))
    return COMPLAIN(BAD_INPUT, "--eps is \"%s\"; expected a number of 0 or more", value);
  if (is_repeat && (!read_integer(value, &arguments->repeats) || arguments->repeats < 1 ||
                    arguments->repeats > INT32_MAX))
    return COMPLAIN(BAD_INPUT, "--repeat is \"%s\"; expected a whole number from 1 to %d", value,
                    INT32_MAX);
  return SUCCEEDED;
}

enum outcome parse_arguments(const struct syntax *syntax, char **words,
                             struct arguments *arguments) {
  *arguments = (struct arguments){0};
  int files = 0;
  for (; *words; words++) {
    char *word = *words;
    if (word[0] != '-' || word[1] == '\0') {
      if (files == syntax->files)
        return COMPLAIN(BAD_INPUT, "%s takes %s, so \"%s\" is one too many", syntax->command,
                        syntax->files_text, word);
      arguments->files[files++] = word[0] == '-' ? "/dev/stdin" : word;
      continue;
    }
    char *equals = strchr(word, '=');
    if (equals) *equals = '\0';
    STEP(set_option(syntax, word, equals ? equals + 1 : words[1], arguments));
    words += !equals;
  }
  if (files < syntax->files)
    return COMPLAIN(BAD_INPUT, "%s needs %s; see salvo --help", syntax->command,
                    syntax->files_text);
  if (arguments->output && strcmp(arguments->output, "-") == 0)
    return COMPLAIN(BAD_INPUT, "-o needs the name of a file or a pipe");
  if (arguments->json && strcmp(arguments->json, "/dev/stdout") == 0) arguments->json = "-";
  STEP(check_writable(arguments->output));
  return check_writable(arguments->json);
}
