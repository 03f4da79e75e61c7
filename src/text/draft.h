/* A file that is still being written, and that goes when the process does. It has no name where the
 * file system allows that. Elsewhere, as on NFS, it has one of its own, and is a leftover. */
#ifndef SALVO_TEXT_DRAFT_H
#define SALVO_TEXT_DRAFT_H

#include <stdbool.h>

struct draft {
  int folder;
  struct leftover *leftover; /* NULL while it has no name */
};

/* Returns a descriptor for the caller to write and close, or -1 and sets errno. */
int draft_create(struct draft *draft, int folder);

/* The draft's own name in its folder, which it gets now if it had none. NULL sets errno. */
const char *draft_name(struct draft *draft, int file);

/* Brings the content to the disk, gives it `name` in one step, and brings that to the disk too. A
 * failure sets errno. */
bool draft_publish(struct draft *draft, int file, const char *name);

/* Removes whatever was not published. A zeroed draft is fine. */
void draft_discard(struct draft *draft);

#endif
