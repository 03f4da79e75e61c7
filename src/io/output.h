/* A file that appears whole or not at all: it is written under another name and then renamed. Pipes
 * and devices cannot be replaced, and are written directly. */
#ifndef SALVO_IO_OUTPUT_H
#define SALVO_IO_OUTPUT_H

#include "base/settings.h"

#include <stdio.h>

struct output {
  const char *path;
  FILE *file;
  int error; /* errno of the first failed write */
  char target[PATH_BYTES], temporary[PATH_BYTES + 64];
};

salvo_status output_open(struct output *output, const char *path);
void output_write(struct output *output, const void *data, int64_t bytes);

/* Keeps the file only if `status` and all writes succeeded, and returns the outcome. */
salvo_status output_close(struct output *output, salvo_status status);

#endif
