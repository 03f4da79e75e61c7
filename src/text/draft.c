#define _GNU_SOURCE // NOLINT: for O_TMPFILE
#include "text/draft.h"

#include "text/leftover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { EVERYONE_READS_AND_WRITES = 0666 };

struct proc_path {
  char text[32];
};

/* Without privileges, an open file can be linked only through this path. */
static struct proc_path path_of(int file) {
  struct proc_path path;
  snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", file);
  return path;
}

static bool link_as(const struct draft *draft, int file, const char *name) {
  return linkat(AT_FDCWD, path_of(file).text, draft->folder, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool choose_name(struct draft *draft) {
  draft->leftover = leftover_add(draft->folder);
  return draft->leftover;
}

int draft_create(struct draft *draft, int folder) {
  *draft = (struct draft){.folder = folder};
  const int file = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, EVERYONE_READS_AND_WRITES);
  if (file >= 0 && access(path_of(file).text, F_OK) == 0) return file;
  if (file >= 0) close(file);
  if (!choose_name(draft)) return -1;
  return openat(folder, leftover_name(draft->leftover), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                EVERYONE_READS_AND_WRITES);
}

/* EINVAL says that the file system has no such thing. */
static bool synchronise(int file) {
  return fsync(file) == 0 || errno == EINVAL;
}

static bool synchronise_folder(int folder) {
  const int readable = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (readable < 0) return errno == EACCES; /* a drop box, which its users cannot open */
  const bool is_done = synchronise(readable);
  close(readable);
  return is_done;
}

const char *draft_name(struct draft *draft, int file) {
  if (draft->leftover) return leftover_name(draft->leftover);
  if (!choose_name(draft)) return NULL;
  if (link_as(draft, file, leftover_name(draft->leftover))) return leftover_name(draft->leftover);
  const int error = errno;
  draft_discard(draft);
  errno = error;
  return NULL;
}

static bool give_name(struct draft *draft, int file, const char *name) {
  if (!draft->leftover) {
    if (link_as(draft, file, name)) return true;
    if (errno != EEXIST) return false;
  }
  /* Only renaming replaces a file, and that needs a name to start from. */
  const char *own = draft_name(draft, file);
  return own && renameat(draft->folder, own, draft->folder, name) == 0;
}

bool draft_publish(struct draft *draft, int file, const char *name) {
  return synchronise(file) && give_name(draft, file, name) && synchronise_folder(draft->folder);
}

void draft_discard(struct draft *draft) {
  if (draft->leftover) leftover_remove(draft->leftover);
  draft->leftover = NULL;
}
