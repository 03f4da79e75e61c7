#ifndef SALVO_COMMAND_ARGUMENTS_H
#define SALVO_COMMAND_ARGUMENTS_H

#include "outcome.h"

enum { MAX_FILES = 2 };

/* The options that a command takes. */
enum {
  TAKES_JSON = 1 << 0,
  TAKES_PRODUCT = 1 << 1, /* --eps and --repeat */
  TAKES_BLOCKS = 1 << 2,
  TAKES_OUTPUT = 1 << 3,
  TAKES_FORMAT = 1 << 4,
  TAKES_SYMMETRIC = 1 << 5,
  TAKES_DENSITY = 1 << 6, /* --occupied and --method */
  TAKES_IMAGE = 1 << 7,
  WRITES_LAST_FILE = 1 << 8
};

struct arguments {
  const char *files[MAX_FILES];
  const char *blocks, *output, *json, *image; /* NULL when not given */
  double eps;
  int64_t repeats;  /* 0 when not given */
  int64_t occupied; /* these two are -1 when not given */
  int format;
  int method;
  bool symmetric;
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

#endif
