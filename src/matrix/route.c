/* Moves referenced blocks between ranks. A message is a count, that many refs, and their values. */
#include "matrix/refs.h"

struct routing {
  salvo_context *context;
  struct ref_list *list;
  struct block_sizes sizes;
  struct scope scope;
  int64_t *first_ref;                  /* by destination, once the list is grouped */
  int64_t *send_start, *receive_start; /* by peer, in bytes */
  char *outgoing;
};

static int64_t value_bytes(const struct routing *routing, const struct block_ref *ref) {
  if (!ref->values) return 0;
  return routing->sizes.element * routing->sizes.rows[ref->row] * routing->sizes.cols[ref->col];
}

static void write_message(const struct routing *routing, int peer) {
  const struct block_ref *refs = routing->list->refs + routing->first_ref[peer];
  const int64_t count = routing->first_ref[peer + 1] - routing->first_ref[peer];
  char *next = routing->outgoing + routing->send_start[peer];
  copy_bytes(next, &count, sizeof count);
  copy_bytes(next + sizeof count, refs, count * SIZEOF(struct block_ref));
  next += SIZEOF(int64_t) + count * SIZEOF(struct block_ref);
  for (int64_t i = 0; i < count; next += value_bytes(routing, &refs[i++]))
    copy_bytes(next, refs[i].values, value_bytes(routing, &refs[i]));
  zero_bytes(next, routing->outgoing + routing->send_start[peer + 1] - next);
}

static salvo_status write_messages(struct routing *routing) {
  const struct comm *comm = &routing->context->comm;
  routing->first_ref = SCOPE_NEW(&routing->scope, int64_t, comm->size + 1);
  routing->send_start = SCOPE_NEW(&routing->scope, int64_t, comm->size + 1);
  routing->receive_start = SCOPE_NEW(&routing->scope, int64_t, comm->size + 1);
  TRY(routing->scope.status);
  TRY(refs_group(&routing->context->host, routing->list, comm->size, routing->first_ref));
  for (int peer = 0; peer < comm->size; peer++) {
    int64_t bytes = 0;
    for (int64_t i = routing->first_ref[peer]; i < routing->first_ref[peer + 1]; i++)
      bytes += SIZEOF(struct block_ref) + value_bytes(routing, &routing->list->refs[i]);
    bytes = peer == comm->rank || bytes == 0 ? 0 : round_up(bytes + SIZEOF(int64_t), 8);
    routing->send_start[peer] = routing->receive_start[peer] = bytes;
  }
  routing->outgoing =
      SCOPE_NEW(&routing->scope, char, counts_to_starts(routing->send_start, comm->size));
  TRY(routing->scope.status);
#pragma omp parallel for schedule(dynamic)
  for (int peer = 0; peer < comm->size; peer++)
    if (routing->send_start[peer + 1] > routing->send_start[peer]) write_message(routing, peer);
  return SALVO_SUCCESS;
}

/* Returns how many refs come from a rank, and copies them to `refs` unless that is NULL. */
static int64_t take_refs(const struct routing *routing, int peer, struct block_ref *refs) {
  if (peer == routing->context->comm.rank) {
    const int64_t count = routing->first_ref[peer + 1] - routing->first_ref[peer];
    if (refs)
      copy_bytes(refs, routing->list->refs + routing->first_ref[peer],
                 count * SIZEOF(struct block_ref));
    return count;
  }
  if (routing->receive_start[peer + 1] == routing->receive_start[peer]) return 0;
  const char *next = (const char *)routing->list->received + routing->receive_start[peer];
  int64_t count = 0;
  copy_bytes(&count, next, sizeof count);
  if (!refs) return count;
  copy_bytes(refs, next + sizeof count, count * SIZEOF(struct block_ref));
  next += SIZEOF(int64_t) + count * SIZEOF(struct block_ref);
  for (int64_t i = 0; i < count; next += value_bytes(routing, &refs[i++]))
    if (refs[i].values) refs[i].values = next;
  return count;
}

static salvo_status read_messages(const struct routing *routing) {
  const int ranks = routing->context->comm.size;
  int64_t count = 0;
  for (int peer = 0; peer < ranks; peer++) count += take_refs(routing, peer, NULL);
  struct ref_list arrived;
  TRY(refs_create(&routing->context->host, count, &arrived));
  count = 0;
  for (int peer = 0; peer < ranks; peer++) count += take_refs(routing, peer, arrived.refs + count);
  host_free(&routing->context->host, routing->list->refs);
  routing->list->refs = arrived.refs;
  routing->list->count = count;
  return SALVO_SUCCESS;
}

static salvo_status route(struct routing *routing) {
  struct comm *comm = &routing->context->comm;
  TRY(comm_agree(comm, write_messages(routing)));
  const int64_t *send = routing->send_start;
  int64_t *receive = routing->receive_start;
  TRY(comm_all_to_all(comm, receive));
  char *incoming = routing->list->received =
      host_alloc(&routing->context->host, LABEL_WORK, counts_to_starts(receive, comm->size), 1);
  TRY(comm_agree(comm, incoming ? SALVO_SUCCESS : SALVO_ERROR_MEMORY));
  for (int distance = 1; distance < comm->size; distance++) {
    const int to = (comm->rank + distance) % comm->size;
    const int from = (comm->rank + comm->size - distance) % comm->size;
    comm_receive(comm, from, incoming + receive[from], receive[from + 1] - receive[from]);
    comm_send(comm, to, routing->outgoing + send[to], send[to + 1] - send[to]);
  }
  const salvo_status status = comm_wait(comm);
  return comm_agree(comm, status == SALVO_SUCCESS ? read_messages(routing) : status);
}

salvo_status refs_route(salvo_context *context, salvo_status status, struct ref_list *list,
                        struct block_sizes sizes) {
  struct comm *comm = &context->comm;
  if (comm->size == 1) return status;
  enum { FAILED, MOVES };
  int64_t any[] = {[FAILED] = status != SALVO_SUCCESS, [MOVES] = false};
  for (int64_t i = 0; !any[FAILED] && !any[MOVES] && i < list->count; i++)
    any[MOVES] = list->refs[i].key != comm->rank;
  TRY(comm_reduce_integers(comm, REDUCE_MAX, any, COUNT_OF(any)));
  if (any[FAILED]) return comm_agree(comm, status);
  if (!any[MOVES]) return status;

  struct routing routing = {.context = context,
                            .list = list,
                            .sizes = sizes,
                            .scope = scope_open(&context->host, LABEL_WORK)};
  TIMED(&context->timers, TIMER_ROUTE, status = route(&routing));
  scope_close(&routing.scope);
  return status;
}
