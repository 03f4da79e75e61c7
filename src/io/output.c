#include "io/output.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void open_temporary(struct output *output, const struct stat *existing) {
  /* Renaming onto a link would replace the link instead of the file. */
  char *resolved = existing ? realpath(output->path, NULL) : NULL;
  snprintf(output->target, sizeof output->target, "%s", resolved ? resolved : output->path);
  free(resolved);
  if (existing && access(output->target, W_OK) != 0) return;
  for (int attempt = 0; attempt < 100 && !output->file; attempt++) {
    snprintf(output->temporary, sizeof output->temporary, "%s.%ld-%d.part", output->target,
             (long)getpid(), attempt);
    output->file = fopen(output->temporary, "wbx");
    if (!output->file && errno != EEXIST) return;
  }
  if (output->file && existing) fchmod(fileno(output->file), existing->st_mode & 0777);
}

/* /dev/stdout may lead to a regular file, which the shell has opened and others still write to. */
static int standard_stream_of(const struct stat *file) {
  struct stat info;
  for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
    if (fstat(stream, &info) == 0 && info.st_dev == file->st_dev && info.st_ino == file->st_ino)
      return stream;
  return -1;
}

salvo_status output_open(struct output *output, const char *path) {
  *output = (struct output){.path = path};
  struct stat info;
  const bool exists = stat(path, &info) == 0;
  if (strlen(path) >= PATH_BYTES)
    errno = ENAMETOOLONG;
  else if (exists && standard_stream_of(&info) >= 0)
    output->file = fdopen(dup(standard_stream_of(&info)), "wb");
  else if (exists && !S_ISREG(info.st_mode))
    output->file = fopen(path, "wb");
  else if (*path)
    open_temporary(output, exists ? &info : NULL);
  if (!output->file) return FAIL(SALVO_ERROR_FILE, "%s: cannot create: %s", path, strerror(errno));
  return SALVO_SUCCESS;
}

static void note(struct output *output, bool succeeded) {
  if (!succeeded && !output->error) output->error = errno ? errno : EIO;
}

void output_write(struct output *output, const void *data, int64_t bytes) {
  if (!output->error) note(output, fwrite(data, 1, (size_t)bytes, output->file) == (size_t)bytes);
}

salvo_status output_close(struct output *output, salvo_status status) {
  if (!output->file) return status;
  note(output, fclose(output->file) == 0);
  const bool complete = status == SALVO_SUCCESS && !output->error;
  if (*output->temporary && complete) note(output, rename(output->temporary, output->target) == 0);
  if (*output->temporary && (!complete || output->error)) remove(output->temporary);
  if (status == SALVO_SUCCESS && output->error)
    return FAIL(SALVO_ERROR_IO, "%s: cannot write: %s", output->path, strerror(output->error));
  return status;
}
