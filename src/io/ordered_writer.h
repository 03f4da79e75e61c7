/* Writes one file from all ranks, in rounds. A round has each rank's bytes, in the ranks' order.
 * Rank 0 writes them all, unless the file is shared: then each rank writes its own. */
#ifndef SALVO_IO_ORDERED_WRITER_H
#define SALVO_IO_ORDERED_WRITER_H

#include "context/context.h"
#include "io/shared_file.h"

enum { ORDERED_WRITER_BYTES = 1 << 18 };

struct ordered_writer {
  struct comm *comm;
  struct poller *poller;
  const char *path;
  char path_copy[MESSAGE_BYTES];
  salvo_status status;  /* the first failure of a transfer, a poll or a write to the shared file */
  struct output output; /* on rank 0 */
  struct comm_file shared;
  int64_t position, round_end; /* in the shared file: of this rank's chunk, and of the round */
  struct chunk {
    int64_t length; /* 0 ends a rank's turn */
    char bytes[ORDERED_WRITER_BYTES];
  } chunk;
};

/* Local. The caller zeroes the writer first. */
salvo_status ordered_writer_open(struct ordered_writer *writer, salvo_context *context,
                                 const char *path);

/* Collective, and before anything is written. Shares the file if it can be. Each round must then be
 * announced. */
salvo_status ordered_writer_share(struct ordered_writer *writer);

/* Collective. Says how many bytes this rank will write in the round. */
salvo_status ordered_writer_announce(struct ordered_writer *writer, int64_t bytes);

void ordered_write(struct ordered_writer *writer, const void *data, int64_t bytes);

/* Collective. What is written from now on follows what all ranks have written so far. */
void ordered_writer_end_round(struct ordered_writer *writer);

/* Collective. Keeps the file only if all went well on all ranks. */
salvo_status ordered_writer_close(struct ordered_writer *writer, salvo_status status);

#endif
