/* Opens a file of rank 0 on all ranks, if each finds that very file under rank 0's name for it. */
#ifndef SALVO_IO_SHARED_FILE_H
#define SALVO_IO_SHARED_FILE_H

#include "base/util.h"
#include "comm/agree.h"
#include "comm/file.h"
#include "text/output.h"

/* Both are collective, and look at their last argument only on rank 0. It is no failure if the file
 * cannot be shared, or if there is one rank: it is then open on none. Nothing must have been
 * written to the output yet. */
salvo_status share_input(struct comm_file *file, struct comm *comm, int descriptor);
salvo_status share_output(struct comm_file *file, struct comm *comm, struct output *output);

/* Collective. Any rank may report a failure, so the others' path becomes a copy of rank 0's, as far
 * as a message holds it. */
salvo_status share_path(struct comm *comm, const char **path, char copy[MESSAGE_BYTES]);

/* When a file's items are split evenly, item i goes to rank i / items_per_rank(). */
static inline int64_t items_per_rank(const struct comm *comm, int64_t items) {
  return ceil_div(items, comm->size);
}

static inline salvo_range own_share(const struct comm *comm, int64_t items) {
  const int64_t share = items_per_rank(comm, items);
  return (salvo_range){min64(items, share * comm->rank), min64(items, share * (comm->rank + 1))};
}

#endif
