#ifndef SALVO_COMMAND_ARGUMENTS_H
#define SALVO_COMMAND_ARGUMENTS_H

#include "outcome.h"

enum { MAX_FILES = 2 };

/* The options that a command takes. getopt_long() returns these, so they lie above all letters. */
enum {
  TAKES_JSON = 1 << 8,
  TAKES_EPS = 1 << 9,
  TAKES_REPEAT = 1 << 10,
  TAKES_BLOCKS = 1 << 11,
  TAKES_OUTPUT = 1 << 12,
  TAKES_FORMAT = 1 << 13,
  TAKES_SYMMETRIC = 1 << 14,
  TAKES_OCCUPIED = 1 << 15,
  TAKES_METHOD = 1 << 16,
  TAKES_IMAGE = 1 << 17,
  TAKES_SYMMETRY = 1 << 18,
  TAKES_ANY_GAP = 1 << 19,
  TAKES_TEMPERATURE = 1 << 20,
  TAKES_MU = 1 << 21,
  TAKES_MAX_OCCUPANCY = 1 << 22,
  WRITES_LAST_FILE = 1 << 23,
  LAST_FILE_IS_OPTIONAL = 1 << 24,
  READS_MATRICES = TAKES_BLOCKS | TAKES_SYMMETRY,
  TAKES_PRODUCT = TAKES_EPS | TAKES_REPEAT,
  TAKES_DENSITY = TAKES_OCCUPIED | TAKES_METHOD | TAKES_ANY_GAP | TAKES_TEMPERATURE | TAKES_MU |
                  TAKES_MAX_OCCUPANCY
};

struct arguments {
  const char *files[MAX_FILES];
  const char *blocks, *output, *json, *image; /* NULL when not given */
  int given;                                  /* the TAKES_ bits of the options that were given */
  double eps, temperature, occupied, mu, max_occupancy;
  int64_t repeats; /* 0 when not given */
  int format;      /* -1 when not given */
  int method;
  salvo_csr_symmetry symmetry;
};

struct syntax {
  const char *command;
  int files;
  const char *files_text;
  int takes;
};

/* argv[0] is the command's name. */
enum outcome parse_arguments(const struct syntax *syntax, int argc, char **argv,
                             struct arguments *arguments);

#endif
