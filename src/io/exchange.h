/* Sends records to any ranks, in rounds that all ranks take together. */
#ifndef SALVO_IO_EXCHANGE_H
#define SALVO_IO_EXCHANGE_H

#include "context/context.h"

struct byte_list {
  struct buffer buffer;
  int64_t length, capacity;
};

/* It starts as all zeros but for the context. Release it also after a failure. */
struct exchange {
  salvo_context *context;
  salvo_status status; /* the first failure to add */
  struct byte_list added, outgoing, arrived;
  struct buffer starts;
};

/* A record has less than 2 GiB. */
void exchange_add(struct exchange *exchange, int rank, const void *record, int64_t bytes);

/* Collective; `status` is how things stand on this rank. Delivers what was added. `goes_on` becomes
 * true if it is so on any rank. */
salvo_status exchange_round(struct exchange *exchange, salvo_status status, bool *goes_on);

/* What has arrived since the last call: by round, then by sender, then as it was added. It lasts
 * until the next round. */
void *exchange_take(struct exchange *exchange, int64_t *bytes);

void exchange_release(struct exchange *exchange);

#endif
