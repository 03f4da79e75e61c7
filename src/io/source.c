#include "io/source.h"

#include <errno.h>
#include <unistd.h>

enum { CHUNK_BYTES = INPUT_BUFFER_BYTES };

salvo_status source_open(struct source *source, salvo_context *context, struct input *input,
                         const char *path) {
  struct comm *comm = &context->comm;
  *source = (struct source){.context = context,
                            .path = path,
                            .input = input,
                            .spool = scope_open(&context->host, LABEL_FILES)};
  int64_t bytes = input ? input_file_bytes(input) : 0;
  TRY(comm_broadcast(comm, &bytes, sizeof bytes, 0));
  if (bytes > 0) TRY(share_input(&source->shared, comm, input ? fileno(input->file) : -1));
  source->is_spooled = bytes == 0 || (comm->size > 1 && !source->shared.is_open);
  source->has_ended = !source->is_spooled;
  source->bytes = source->is_spooled ? 0 : bytes;
  return SALVO_SUCCESS;
}

void source_close(struct source *source) {
  if (!source->context) return;
  comm_file_close(&source->shared, false);
  scope_close(&source->spool);
  buffer_release(&source->context->host, &source->chunks);
}

static int keeper_of(const struct source *source, int64_t offset) {
  return (int)(offset / CHUNK_BYTES % source->context->comm.size);
}

/* The place of that byte's chunk among its keeper's. */
static int64_t slot_of(const struct source *source, int64_t offset) {
  return offset / CHUNK_BYTES / source->context->comm.size;
}

static char *kept_at(const struct source *source, int64_t offset) {
  return ((char **)source->chunks.data)[slot_of(source, offset)] + offset % CHUNK_BYTES;
}

static salvo_status add_chunk(struct source *source) {
  const int64_t slot = slot_of(source, source->bytes);
  /* Doubling keeps the copying linear, also with a resize factor of 1. */
  if ((slot & (slot - 1)) == 0)
    TRY(buffer_ensure_size(&source->context->host, &source->chunks, LABEL_FILES,
                           (2 * slot + 1) * SIZEOF(char *), slot * SIZEOF(char *)));
  ((char **)source->chunks.data)[slot] = scope_alloc(&source->spool, CHUNK_BYTES, 1);
  return source->spool.status;
}

static salvo_status spool_chunk(struct source *source) {
  struct comm *comm = &source->context->comm;
  struct input *input = source->input;
  const int keeper = keeper_of(source, source->bytes);
  const bool keeps = keeper == comm->rank;
  int64_t bytes = input ? input_peek(input, CHUNK_BYTES) : 0;
  salvo_status status = input ? input->status : SALVO_SUCCESS;
  if (keeps && status == SALVO_SUCCESS) status = add_chunk(source);
  TRY(keeping_failure(comm_agree_on_largest(comm, status, &bytes, 1), status));
  if (input && keeps)
    copy_bytes(kept_at(source, source->bytes), input_bytes(input), bytes);
  else if (input)
    comm_send(comm, keeper, input_bytes(input), bytes);
  else if (keeps)
    comm_receive(comm, 0, kept_at(source, source->bytes), bytes);
  TRY(comm_agree(comm, comm_wait(comm)));
  if (input) input_skip(input, bytes);
  source->bytes += bytes;
  source->has_ended = bytes < CHUNK_BYTES;
  return SALVO_SUCCESS;
}

salvo_status source_reach(struct source *source, int64_t bytes) {
  while (source->bytes < bytes && !source->has_ended) TRY(spool_chunk(source));
  return SALVO_SUCCESS;
}

/* For bytes within one chunk. In a reply, they follow it. */
struct request {
  int64_t offset;
  int32_t bytes, rank;
};

static salvo_status fetch(const struct source *source, struct mail *mail, salvo_status status,
                          int64_t offset, char *data, int64_t bytes) {
  struct request request = {offset, 0, source->context->comm.rank};
  for (; status == SALVO_SUCCESS && request.offset < offset + bytes;
       request.offset += request.bytes) {
    request.bytes =
        (int32_t)min64(offset + bytes - request.offset, CHUNK_BYTES - request.offset % CHUNK_BYTES);
    mail_add(mail, keeper_of(source, request.offset), &request, sizeof request);
  }
  TRY(mail_round(mail, status, &(bool){false}));
  int64_t length = 0;
  const struct request *asked = mail_take(mail, &length);
  for (int64_t i = 0; i < length / SIZEOF(request); i++) {
    mail_add(mail, asked[i].rank, &asked[i], sizeof request);
    mail_add(mail, asked[i].rank, kept_at(source, asked[i].offset), asked[i].bytes);
  }
  TRY(mail_round(mail, SALVO_SUCCESS, &(bool){false}));
  const char *replies = mail_take(mail, &length);
  for (int64_t at = 0; at < length; at += SIZEOF(request) + request.bytes) {
    copy_bytes(&request, replies + at, sizeof request);
    copy_bytes(data + (request.offset - offset), replies + at + sizeof request, request.bytes);
  }
  return SALVO_SUCCESS;
}

/* Returns 0 or an errno, as comm_file_read() does. */
static int read_alone(int descriptor, int64_t offset, char *data, int64_t bytes) {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t count = pread(descriptor, data + done, (size_t)(bytes - done), offset + done);
    if (count == 0) return ENODATA;
    if (count < 0 && errno != EINTR) return errno;
    done += max64(count, 0);
  }
  return 0;
}

salvo_status source_read(struct source *source, salvo_status status, int64_t offset, void *data,
                         int64_t bytes) {
  if (status == SALVO_SUCCESS) status = poller_ask(&source->context->poller);
  if (source->is_spooled) {
    struct mail mail = {.context = source->context};
    status = keeping_failure(fetch(source, &mail, status, offset, data, bytes), status);
    mail_release(&mail);
    return status;
  }
  TRY(status);
  const int error = source->shared.is_open
                        ? comm_file_read(&source->shared, offset, data, bytes)
                        : read_alone(fileno(source->input->file), offset, data, bytes);
  if (!error) return SALVO_SUCCESS;
  return FAIL(SALVO_ERROR_IO, "%s: cannot read: %s", source->path,
              error == ENODATA ? "the file has shrunk since it was opened" : strerror(error));
}
