#ifndef SALVO_COMMAND_ARGUMENTS_H
#define SALVO_COMMAND_ARGUMENTS_H

#include "outcome.h"

enum { MAX_FILES = 2 };

/* Options that only some commands take. */
enum { TAKES_BLOCKS = 1, TAKES_OUTPUT = 2 };

struct arguments {
  const char *files[MAX_FILES];
  const char *blocks, *output, *json; /* NULL when not given */
  double eps;
  int64_t repeats; /* 0 when not given */
};

struct syntax {
  const char *command;
  int files;
  const char *files_text;
  int takes;
};

/* `words` follow the command's name, and end with NULL. */
enum outcome parse_arguments(const struct syntax *syntax, char **words,
                             struct arguments *arguments);

/* Both take all of `text` or fail. A real may have Fortran's exponents, as in 1D-6 or 1.5+2. */
bool read_integer(const char *text, int64_t *value);
bool read_real(const char *text, double *value);

#endif
