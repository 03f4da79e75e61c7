/* Writes one file from all ranks. They take turns, in order, and rank 0 passes their bytes on. */
#ifndef SALVO_IO_FUNNEL_H
#define SALVO_IO_FUNNEL_H

#include "comm/agree.h"
#include "io/output.h"

enum { FUNNEL_BYTES = 1 << 18 };

struct funnel {
  struct comm *comm;
  salvo_status status;  /* the first failure of a transfer */
  struct output output; /* on rank 0 */
  struct parcel {
    int64_t length; /* 0 ends a rank's turn */
    char bytes[FUNNEL_BYTES];
  } parcel;
};

/* Local. The funnel starts as all zeros. */
salvo_status funnel_open(struct funnel *funnel, struct comm *comm, const char *path);

void funnel_write(struct funnel *funnel, const void *data, int64_t bytes);

/* Collective. What is written from now on follows what all ranks have written so far. */
void funnel_end_round(struct funnel *funnel);

/* Collective. Keeps the file only if all went well on all ranks. */
salvo_status funnel_close(struct funnel *funnel, salvo_status status);

#endif
