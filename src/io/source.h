/* A binary file, of which any rank may read any part. What the ranks cannot each open, such as a
 * pipe, is spooled: rank 0 reads it once, and deals it round the ranks' memory. */
#ifndef SALVO_IO_SOURCE_H
#define SALVO_IO_SOURCE_H

#include "io/mail.h"
#include "io/shared_file.h"
#include "text/input.h"

struct source {
  salvo_context *context;
  const char *path;
  struct input *input; /* on rank 0 */
  int64_t bytes;       /* that are known to be there */
  bool has_ended;      /* whether those are all */
  struct comm_file shared;
  bool is_spooled;
  struct scope spool;
  struct buffer chunks; /* pointers to those kept here: chunk c is on rank c mod ranks */
};

/* Collective. The source starts where the input stands, which is NULL except on rank 0. Nothing is
 * taken from the input yet. Close the source also after a failure. */
salvo_status source_open(struct source *source, salvo_context *context, struct input *input,
                         const char *path);
void source_close(struct source *source);

/* Collective. Afterwards the source has so many bytes, or has ended. */
salvo_status source_reach(struct source *source, int64_t bytes);

/* Collective if the source is spooled, so a rank that has failed calls it too, with its `status`.
 * The result may differ between the ranks. The bytes must have been reached. */
salvo_status source_read(struct source *source, salvo_status status, int64_t offset, void *data,
                         int64_t bytes);

#endif
