/* Each peer gets one message at once: a small parcel itself, or else a notice of its size. A large
 * parcel follows only if its receiver answers that it has the memory. */
#include "comm/exchange.h"

struct exchange exchange_open(struct comm *comm, struct scope *scope) {
  return (struct exchange){comm, .with = SCOPE_ZEROED(scope, struct exchange_partner, comm->size)};
}

void exchange_begin(struct exchange *exchange) {
  zero_bytes(exchange->with, exchange->comm->size * SIZEOF(struct exchange_partner));
}

static int64_t length(salvo_range range) {
  return range.end - range.begin;
}

static bool is_other_peer(const struct exchange *exchange, int rank) {
  return exchange->with[rank].is_peer && rank != exchange->comm->rank;
}

static void note(struct exchange *exchange, salvo_status status) {
  if (exchange->status == SALVO_SUCCESS) exchange->status = status;
}

static const void *parcel_for(const struct exchange_partner *peer, const void *outgoing) {
  return length(peer->sent) > 0 ? (const char *)outgoing + peer->sent.begin : NULL;
}

int64_t exchange_offer(struct exchange *exchange, const void *outgoing) {
  struct comm *comm = exchange->comm;
  for (int distance = 1; distance < comm->size; distance++) {
    const int rank = (comm->rank + distance) % comm->size;
    const struct exchange_partner *peer = &exchange->with[rank];
    if (peer->is_peer) comm_offer(comm, rank, parcel_for(peer, outgoing), length(peer->sent));
  }
  int64_t total = 0;
  for (int rank = 0; rank < comm->size; rank++) {
    struct exchange_partner *peer = &exchange->with[rank];
    int64_t bytes = rank == comm->rank ? length(peer->sent) : 0;
    if (is_other_peer(exchange, rank))
      note(exchange, comm_look_at_offer(comm, rank, &bytes, &peer->is_announced));
    peer->received = (salvo_range){total, total + bytes};
    total += bytes;
  }
  return total;
}

void exchange_complete(struct exchange *exchange, const void *outgoing, void *incoming) {
  struct comm *comm = exchange->comm;
  const int64_t accepts = exchange->status == SALVO_SUCCESS;
  for (int rank = 0; rank < comm->size; rank++) {
    struct exchange_partner *peer = &exchange->with[rank];
    if (!is_other_peer(exchange, rank)) continue;
    if (peer->is_announced)
      comm_send(comm, rank, &accepts, sizeof accepts);
    else if (accepts && length(peer->received) > 0)
      comm_receive(comm, rank, (char *)incoming + peer->received.begin, length(peer->received));
    else
      comm_discard(comm, rank, length(peer->received));
    if (length(peer->sent) > SMALL_OFFER_BYTES)
      comm_receive(comm, rank, &peer->accepts, sizeof peer->accepts);
  }
  note(exchange, comm_wait(comm));

  for (int distance = 0; distance < comm->size; distance++) {
    const int rank = (comm->rank + distance) % comm->size;
    const struct exchange_partner *peer = &exchange->with[rank];
    char *room =
        accepts && length(peer->received) > 0 ? (char *)incoming + peer->received.begin : NULL;
    if (room && distance == 0) copy_bytes(room, parcel_for(peer, outgoing), length(peer->sent));
    if (room && peer->is_announced) comm_receive(comm, rank, room, length(peer->received));
    if (peer->accepts) comm_send(comm, rank, parcel_for(peer, outgoing), length(peer->sent));
  }
  note(exchange, comm_wait(comm));
}

void *exchange_run(struct exchange *exchange, const void *outgoing, struct scope *scope) {
  const int64_t bytes = exchange_offer(exchange, outgoing);
  void *incoming = exchange->status == SALVO_SUCCESS ? scope_alloc(scope, bytes, 1) : NULL;
  note(exchange, scope->status);
  exchange_complete(exchange, outgoing, incoming);
  return incoming;
}
