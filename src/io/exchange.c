#include "io/exchange.h"

#include "comm/agree.h"

/* It precedes each record that was added. */
struct address {
  int32_t rank, bytes;
};

/* Doubling keeps the copying linear, also with a resize factor of 1. */
static salvo_status make_room(struct exchange *exchange, struct byte_list *list, int64_t more) {
  if (list->buffer.data && list->length + more <= list->capacity) return SALVO_SUCCESS;
  const int64_t capacity = list->length + max64(list->length, max64(more, KIB));
  TRY(buffer_ensure_size(&exchange->context->host, &list->buffer, LABEL_FILES, capacity,
                         list->length));
  list->capacity = capacity;
  return SALVO_SUCCESS;
}

static char *end_of(const struct byte_list *list) {
  return (char *)list->buffer.data + list->length;
}

void exchange_add(struct exchange *exchange, int rank, const void *record, int64_t bytes) {
  const struct address address = {rank, (int32_t)bytes};
  if (exchange->status == SALVO_SUCCESS)
    exchange->status = make_room(exchange, &exchange->added, SIZEOF(address) + bytes);
  if (exchange->status != SALVO_SUCCESS) return;
  copy_bytes(end_of(&exchange->added), &address, sizeof address);
  copy_bytes(end_of(&exchange->added) + sizeof address, record, bytes);
  exchange->added.length += SIZEOF(address) + bytes;
}

/* Advances each rank's position by its records, which it also copies there unless `to` is NULL. */
static void deal(const struct byte_list *added, int64_t *positions, char *to) {
  struct address address;
  for (int64_t at = 0; at < added->length; at += SIZEOF(address) + address.bytes) {
    const char *next = (const char *)added->buffer.data + at;
    copy_bytes(&address, next, sizeof address);
    if (to) copy_bytes(to + positions[address.rank], next + sizeof address, address.bytes);
    positions[address.rank] += address.bytes;
  }
}

/* Where each rank's part of the outgoing bytes ends. */
static int64_t *sent_ends(const struct exchange *exchange) {
  return exchange->starts.data;
}

/* The sizes of the outgoing parts, then those of the incoming ones, and then where these start. */
static int64_t *parts(const struct exchange *exchange) {
  return sent_ends(exchange) + exchange->context->comm.size + 1;
}

static salvo_status prepare_sending(struct exchange *exchange, int64_t *largest) {
  const int64_t ranks = exchange->context->comm.size;
  TRY(exchange->status);
  TRY(buffer_ensure_size(&exchange->context->host, &exchange->starts, LABEL_FILES,
                         2 * (ranks + 1) * SIZEOF(int64_t), 0));
  int64_t *sizes = parts(exchange), *positions = sent_ends(exchange);
  zero_bytes(sizes, ranks * SIZEOF(int64_t));
  deal(&exchange->added, sizes, NULL);
  for (int rank = 0; rank < ranks; rank++) *largest = max64(*largest, sizes[rank]);
  copy_bytes(positions, sizes, ranks * SIZEOF(int64_t));
  TRY(make_room(exchange, &exchange->outgoing, counts_to_starts(positions, ranks)));
  deal(&exchange->added, positions, exchange->outgoing.buffer.data);
  exchange->added.length = 0;
  return SALVO_SUCCESS;
}

static salvo_status prepare_receiving(struct exchange *exchange, int64_t largest) {
  const int ranks = exchange->context->comm.size;
  for (int rank = 0; rank < ranks; rank++)
    TRY(comm_check_size(parts(exchange)[rank], largest, "bytes", rank));
  return make_room(exchange, &exchange->arrived, counts_to_starts(parts(exchange), ranks));
}

static salvo_status transfer(struct exchange *exchange) {
  struct comm *comm = &exchange->context->comm;
  const int64_t *ends = sent_ends(exchange), *starts = parts(exchange);
  const char *outgoing = exchange->outgoing.buffer.data;
  char *incoming = end_of(&exchange->arrived);
  for (int distance = 0; distance < comm->size; distance++) {
    const int to = (comm->rank + distance) % comm->size;
    const int from = (comm->rank + comm->size - distance) % comm->size;
    const int64_t begin = to > 0 ? ends[to - 1] : 0;
    if (distance == 0) {
      copy_bytes(incoming + starts[from], outgoing + begin, ends[to] - begin);
    } else {
      comm_receive(comm, from, incoming + starts[from], starts[from + 1] - starts[from]);
      comm_send(comm, to, outgoing + begin, ends[to] - begin);
    }
  }
  exchange->arrived.length += starts[comm->size];
  return comm_wait(comm);
}

salvo_status exchange_round(struct exchange *exchange, salvo_status status, bool *goes_on) {
  enum { PART, GOES_ON, SIZES };
  struct comm *comm = &exchange->context->comm;
  int64_t largest[SIZES] = {[GOES_ON] = *goes_on};
  if (status == SALVO_SUCCESS) status = prepare_sending(exchange, &largest[PART]);
  TRY(keeping_failure(comm_agree_on_largest(comm, status, largest, SIZES), status));
  *goes_on = largest[GOES_ON];
  if (largest[PART] == 0) return SALVO_SUCCESS;
  TRY(comm_all_to_all(comm, parts(exchange)));
  TRY(comm_agree(comm, prepare_receiving(exchange, largest[PART])));
  return comm_agree(comm, transfer(exchange));
}

void *exchange_take(struct exchange *exchange, int64_t *bytes) {
  *bytes = exchange->arrived.length;
  exchange->arrived.length = 0;
  return exchange->arrived.buffer.data;
}

void exchange_release(struct exchange *exchange) {
  struct buffer *buffers[] = {&exchange->added.buffer, &exchange->outgoing.buffer,
                              &exchange->arrived.buffer, &exchange->starts};
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_release(&exchange->context->host, buffers[i]);
  *exchange = (struct exchange){.context = exchange->context};
}
