/* An exchange of parcels whose sizes only their senders know. It takes no collective call: a rank
 * that has failed, or has no memory for what is offered, still takes part and refuses it. So any
 * number of exchanges can lie between two points at which the ranks agree on a status. */
#ifndef SALVO_COMM_EXCHANGE_H
#define SALVO_COMM_EXCHANGE_H

#include "comm/comm.h"
#include "memory/host.h"

struct exchange {
  struct comm *comm;
  salvo_status status; /* this rank's first failure, in an exchange or between two */
  struct exchange_partner {
    /* The caller sets these two. A rank's peers must name it as theirs, and it is always its own.
     */
    bool is_peer;
    salvo_range sent;     /* in bytes, as is the next */
    salvo_range received; /* these follow each other by rank, without gaps */
    bool is_announced;    /* its parcel is large, and waits for an answer */
    int64_t accepts;      /* its answer to this rank */
  } * with;               /* by rank */
};

/* Local. The ranks must agree on the scope's status before the first exchange. */
struct exchange exchange_open(struct comm *comm, struct scope *scope);

/* Does local work between exchanges, unless this rank has failed. */
#define EXCHANGE_TRY(exchange, work)                                                               \
  do {                                                                                             \
    if ((exchange)->status == SALVO_SUCCESS) (exchange)->status = (work);                          \
  } while (0)

/* How far apart two of so many places on a circle are. */
static inline int circular_distance(int a, int b, int places) {
  const int apart = a > b ? a - b : b - a;
  return apart <= places - apart ? apart : places - apart;
}

/* Begins an exchange without peers or parcels. */
void exchange_begin(struct exchange *exchange);

/* Offers the parcels, sets `received`, and returns the bytes that they come to. */
int64_t exchange_offer(struct exchange *exchange, const void *outgoing);

/* Completes the exchange. After a failure nothing has arrived, and `incoming` is not used. */
void exchange_complete(struct exchange *exchange, const void *outgoing, void *incoming);

/* Both of those, into memory from the scope. */
void *exchange_run(struct exchange *exchange, const void *outgoing, struct scope *scope);

#endif
