/* Sends records to any ranks, in rounds that all ranks take together. */
#ifndef SALVO_IO_MAIL_H
#define SALVO_IO_MAIL_H

#include "context/context.h"

struct byte_list {
  struct buffer buffer;
  int64_t length, capacity;
};

/* It starts as all zeros but for the context. Release it also after a failure. */
struct mail {
  salvo_context *context;
  salvo_status status; /* the first failure to add */
  struct byte_list added, outgoing, arrived;
  struct buffer starts;
};

/* A record has less than 2 GiB. */
void mail_add(struct mail *mail, int rank, const void *record, int64_t bytes);

/* Collective; `status` is how things stand on this rank. Delivers what was added. `goes_on` becomes
 * true if it is so on any rank. */
salvo_status mail_round(struct mail *mail, salvo_status status, bool *goes_on);

/* What has arrived since the last call: by round, then by sender, then as it was added. It lasts
 * until the next round. */
void *mail_take(struct mail *mail, int64_t *bytes);

void mail_release(struct mail *mail);

#endif
