#include "run.h"
#include "world.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int write_all(FILE *file, const void *data, size_t bytes) {
  if (!file) return errno;
  const bool written = fwrite(data, 1, bytes, file) == bytes;
  return (file == stdout ? fflush(file) : fclose(file)) == 0 && written ? 0 : errno;
}

/* A regular file is written under another name, and then renamed. */
static int save(const char *path, const void *data, size_t bytes) {
  struct stat info;
  char temporary[4096 + 32];
  if (strcmp(path, "-") == 0) return write_all(stdout, data, bytes);
  if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
    return write_all(fopen(path, "wb"), data, bytes);
  snprintf(temporary, sizeof temporary, "%s.%ld.part", path, (long)getpid());
  int error = write_all(fopen(temporary, "wb"), data, bytes);
  if (!error && rename(temporary, path) != 0) error = errno;
  if (error) remove(temporary);
  return error;
}

enum outcome save_file(const char *path, const void *data, size_t bytes) {
  int error = world_is_root() ? save(path, data, bytes) : 0;
  world_broadcast(&error, sizeof error);
  return error ? COMPLAIN(FAILED, "%s: cannot write: %s", path, strerror(error)) : SUCCEEDED;
}
