#include "io/mail.h"

#include "comm/agree.h"

/* It precedes each record that was added. */
struct address {
  int32_t rank, bytes;
};

/* Doubling keeps the copying linear, also with a resize factor of 1. */
static salvo_status make_room(struct mail *mail, struct byte_list *list, int64_t more) {
  if (list->buffer.data && list->length + more <= list->capacity) return SALVO_SUCCESS;
  const int64_t capacity = list->length + max64(list->length, max64(more, KIB));
  TRY(buffer_ensure_size(&mail->context->host, &list->buffer, LABEL_FILES, capacity, list->length));
  list->capacity = capacity;
  return SALVO_SUCCESS;
}

static char *end_of(const struct byte_list *list) {
  return (char *)list->buffer.data + list->length;
}

void mail_add(struct mail *mail, int rank, const void *record, int64_t bytes) {
  const struct address address = {rank, (int32_t)bytes};
  if (mail->status == SALVO_SUCCESS)
    mail->status = make_room(mail, &mail->added, SIZEOF(address) + bytes);
  if (mail->status != SALVO_SUCCESS) return;
  copy_bytes(end_of(&mail->added), &address, sizeof address);
  copy_bytes(end_of(&mail->added) + sizeof address, record, bytes);
  mail->added.length += SIZEOF(address) + bytes;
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
static int64_t *sent_ends(const struct mail *mail) {
  return mail->starts.data;
}

/* The sizes of the outgoing parts, then those of the incoming ones, and then where these start. */
static int64_t *parts(const struct mail *mail) {
  return sent_ends(mail) + mail->context->comm.size + 1;
}

static salvo_status prepare_sending(struct mail *mail, int64_t *largest) {
  const int64_t ranks = mail->context->comm.size;
  TRY(mail->status);
  TRY(buffer_ensure_size(&mail->context->host, &mail->starts, LABEL_FILES,
                         2 * (ranks + 1) * SIZEOF(int64_t), 0));
  int64_t *sizes = parts(mail), *positions = sent_ends(mail);
  zero_bytes(sizes, ranks * SIZEOF(int64_t));
  deal(&mail->added, sizes, NULL);
  for (int rank = 0; rank < ranks; rank++) *largest = max64(*largest, sizes[rank]);
  copy_bytes(positions, sizes, ranks * SIZEOF(int64_t));
  TRY(make_room(mail, &mail->outgoing, counts_to_starts(positions, ranks)));
  deal(&mail->added, positions, mail->outgoing.buffer.data);
  mail->added.length = 0;
  return SALVO_SUCCESS;
}

static salvo_status prepare_receiving(struct mail *mail, int64_t largest) {
  const int ranks = mail->context->comm.size;
  for (int rank = 0; rank < ranks; rank++)
    TRY(comm_check_size(parts(mail)[rank], largest, "bytes", rank));
  return make_room(mail, &mail->arrived, counts_to_starts(parts(mail), ranks));
}

static salvo_status transfer(struct mail *mail) {
  struct comm *comm = &mail->context->comm;
  const int64_t *ends = sent_ends(mail), *starts = parts(mail);
  const char *outgoing = mail->outgoing.buffer.data;
  char *incoming = end_of(&mail->arrived);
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
  mail->arrived.length += starts[comm->size];
  return comm_wait(comm);
}

salvo_status mail_round(struct mail *mail, salvo_status status, bool *goes_on) {
  enum { PART, GOES_ON, SIZES };
  struct comm *comm = &mail->context->comm;
  int64_t largest[SIZES] = {[GOES_ON] = *goes_on};
  if (status == SALVO_SUCCESS) status = prepare_sending(mail, &largest[PART]);
  TRY(keeping_failure(comm_agree_on_largest(comm, status, largest, SIZES), status));
  *goes_on = largest[GOES_ON];
  if (largest[PART] == 0) return SALVO_SUCCESS;
  TRY(comm_all_to_all(comm, parts(mail)));
  TRY(comm_agree(comm, prepare_receiving(mail, largest[PART])));
  return comm_agree(comm, transfer(mail));
}

void *mail_take(struct mail *mail, int64_t *bytes) {
  *bytes = mail->arrived.length;
  mail->arrived.length = 0;
  return mail->arrived.buffer.data;
}

void mail_release(struct mail *mail) {
  struct buffer *buffers[] = {&mail->added.buffer, &mail->outgoing.buffer, &mail->arrived.buffer,
                              &mail->starts};
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_release(&mail->context->host, buffers[i]);
  *mail = (struct mail){.context = mail->context};
}
