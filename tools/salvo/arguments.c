#include "arguments.h"

#include "text/number.h"

#include <getopt.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static bool read_word(const char *text, const char *const *words, int *index) {
  for (*index = 0; words[*index]; ++*index)
    if (strcasecmp(text, words[*index]) == 0) return true;
  return false;
}

static bool read_size(const char *text, double *size) {
  return parse_real(text, size) && isfinite(*size) && *size >= 0;
}

/* Returns NULL, or what the value should have been. */
static const char *set_option(int option, const char *value, struct arguments *to) {
  static const char *const formats[] = {"mtx", "dbcsr", "csr", "csr-binary", NULL};
  static const char *const methods[] = {"trs4", "tc2", "sign", NULL};
  static const char *const symmetries[] = {"general", "symmetric", "hermitian", NULL};
  to->given |= option;
  if (option == TAKES_JSON) to->json = value;
  if (option == TAKES_BLOCKS) to->blocks = value;
  if (option == TAKES_OUTPUT) to->output = value;
  if (option == TAKES_IMAGE) to->image = value;
  if (option == TAKES_EPS && !read_size(value, &to->eps)) return "a number of 0 or more";
  if (option == TAKES_REPEAT &&
      !(parse_integer(value, &to->repeats) && to->repeats >= 1 && to->repeats <= INT32_MAX))
    return "a whole number from 1 to 2147483647";
  if (option == TAKES_OCCUPIED && !read_size(value, &to->occupied))
    return "a number of occupied states, 0 or more";
  if (option == TAKES_TEMPERATURE && !read_size(value, &to->temperature))
    return "kT in the units of H, 0 or more";
  if (option == TAKES_MU && !(parse_real(value, &to->mu) && isfinite(to->mu)))
    return "an energy in the units of H";
  if (option == TAKES_MAX_OCCUPANCY &&
      !(read_size(value, &to->max_occupancy) && to->max_occupancy > 0 && to->max_occupancy <= 1))
    return "a fraction above 0, and up to 1";
  if (option == TAKES_FORMAT && !read_word(value, formats, &to->format))
    return "mtx, dbcsr, csr or csr-binary";
  if (option == TAKES_METHOD && !read_word(value, methods, &to->method)) return "trs4, tc2 or sign";
  if (option == TAKES_SYMMETRY) {
    int which = 0;
    if (!read_word(value, symmetries, &which)) return "general or symmetric";
    to->symmetry = which == 0 ? SALVO_CSR_GENERAL : SALVO_CSR_SYMMETRIC;
  }
  return NULL;
}

/* `found` is what getopt_long() made of `word`. */
static enum outcome take_option(const struct syntax *syntax, int found, const char *word,
                                struct arguments *arguments) {
  const int length = (int)strcspn(word, "=");
  int option = found == '?' || found == ':' ? optopt : found;
  if (option == 'o') option = TAKES_OUTPUT;
  if (option <= 0 || !(syntax->takes & option))
    return COMPLAIN(BAD_INPUT, "%s has no option %.*s; see salvo --help", syntax->command, length,
                    word);
  if (found == '?') return COMPLAIN(BAD_INPUT, "%.*s takes no value", length, word);
  const char *value = optarg ? optarg : "";
  if (found == ':' || strncmp(value, "--", 2) == 0)
    return COMPLAIN(BAD_INPUT, "%.*s needs a value", length, word);
  const char *expected = set_option(option, value, arguments);
  if (!expected) return SUCCEEDED;
  return COMPLAIN(BAD_INPUT, "%.*s is \"%s\"; expected %s", length, word, value, expected);
}

static enum outcome take_file(const struct syntax *syntax, const char *word, int *files,
                              struct arguments *arguments) {
  if (*files == syntax->files)
    return COMPLAIN(BAD_INPUT, "%s takes %s, so \"%s\" is one too many", syntax->command,
                    syntax->files_text, word);
  arguments->files[(*files)++] = strcmp(word, "-") == 0 ? "/dev/stdin" : word;
  if (*files == syntax->files && (syntax->takes & WRITES_LAST_FILE)) arguments->output = word;
  return SUCCEEDED;
}

enum outcome parse_arguments(const struct syntax *syntax, int argc, char **argv,
                             struct arguments *arguments) {
  static const struct option options[] = {
      {"json", required_argument, NULL, TAKES_JSON},
      {"eps", required_argument, NULL, TAKES_EPS},
      {"repeat", required_argument, NULL, TAKES_REPEAT},
      {"blocks", required_argument, NULL, TAKES_BLOCKS},
      {"output", required_argument, NULL, TAKES_OUTPUT},
      {"format", required_argument, NULL, TAKES_FORMAT},
      {"symmetric", no_argument, NULL, TAKES_SYMMETRIC},
      {"symmetry", required_argument, NULL, TAKES_SYMMETRY},
      {"occupied", required_argument, NULL, TAKES_OCCUPIED},
      {"method", required_argument, NULL, TAKES_METHOD},
      {"any-gap", no_argument, NULL, TAKES_ANY_GAP},
      {"image", required_argument, NULL, TAKES_IMAGE},
      {"temperature", required_argument, NULL, TAKES_TEMPERATURE},
      {"mu", required_argument, NULL, TAKES_MU},
      {"max-occupancy", required_argument, NULL, TAKES_MAX_OCCUPANCY},
      {0}};
  *arguments = (struct arguments){.format = -1};
  int files = 0;
  optind = 0; /* resets getopt_long() */
  /* With "-", a file comes back in its place as option 1, also under POSIXLY_CORRECT. With ":",
   * getopt_long() prints no message, which it would on every rank. */
  for (int word = 1, found; (found = getopt_long(argc, argv, "-:o:", options, NULL)) != -1;
       word = optind)
    STEP(found == 1 ? take_file(syntax, argv[word], &files, arguments)
                    : take_option(syntax, found, argv[word], arguments));
  /* Every word after "--" is a file. */
  for (int word = optind; word < argc; word++)
    STEP(take_file(syntax, argv[word], &files, arguments));
  if (files < syntax->files - ((syntax->takes & LAST_FILE_IS_OPTIONAL) != 0))
    return COMPLAIN(BAD_INPUT, "%s needs %s; see salvo --help", syntax->command,
                    syntax->files_text);
  if ((arguments->output && strcmp(arguments->output, "-") == 0) ||
      (arguments->image && strcmp(arguments->image, "-") == 0))
    return COMPLAIN(BAD_INPUT, "the output needs the name of a file or a pipe");
  if (arguments->json && strcmp(arguments->json, "/dev/stdout") == 0) arguments->json = "-";
  return SUCCEEDED;
}
