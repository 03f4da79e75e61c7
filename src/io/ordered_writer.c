#include "io/ordered_writer.h"

salvo_status ordered_writer_open(struct ordered_writer *writer, salvo_context *context,
                                 const char *path) {
  writer->comm = &context->comm;
  writer->poller = &context->poller;
  writer->path = path;
  const char *problem = writer->comm->rank == 0 ? output_open(&writer->output, path) : NULL;
  return problem ? FAIL(SALVO_ERROR_FILE, "%s: cannot create: %s", path, problem) : SALVO_SUCCESS;
}

salvo_status ordered_writer_share(struct ordered_writer *writer) {
  TRY(share_path(writer->comm, &writer->path, writer->path_copy));
  return share_output(&writer->shared, writer->comm, &writer->output);
}

salvo_status ordered_writer_announce(struct ordered_writer *writer, int64_t bytes) {
  if (!writer->shared.is_open) return SALVO_SUCCESS;
  int64_t before = bytes;
  TRY(comm_reduce_lower_ranks(writer->comm, REDUCE_SUM, &before, 1));
  TRY(comm_reduce_integers(writer->comm, REDUCE_SUM, &bytes, 1));
  writer->position = writer->round_end + before;
  writer->round_end += bytes;
  return SALVO_SUCCESS;
}

static salvo_status cannot_write(const struct ordered_writer *writer, const char *problem) {
  return FAIL(SALVO_ERROR_IO, "%s: cannot write: %s", writer->path, problem);
}

static bool wait_for_transfer(struct ordered_writer *writer) {
  const salvo_status status = comm_wait(writer->comm);
  if (writer->status == SALVO_SUCCESS) writer->status = status;
  return status == SALVO_SUCCESS;
}

static void write_shared(struct ordered_writer *writer) {
  if (writer->status != SALVO_SUCCESS) return;
  const int error =
      comm_file_write(&writer->shared, writer->position, writer->chunk.bytes, writer->chunk.length);
  if (error) writer->status = cannot_write(writer, strerror(error));
  writer->position += writer->chunk.length;
}

static void flush_chunk(struct ordered_writer *writer) {
  if (writer->status == SALVO_SUCCESS) writer->status = poller_ask(writer->poller);
  if (writer->shared.is_open) {
    write_shared(writer);
  } else if (writer->comm->rank == 0) {
    output_write(&writer->output, writer->chunk.bytes, writer->chunk.length);
  } else {
    comm_send(writer->comm, 0, &writer->chunk, sizeof writer->chunk);
    wait_for_transfer(writer);
  }
  writer->chunk.length = 0;
}

void ordered_write(struct ordered_writer *writer, const void *data, int64_t bytes) {
  struct chunk *chunk = &writer->chunk;
  if (writer->status != SALVO_SUCCESS) return;
  for (int64_t done = 0, length = 0; done < bytes; done += length) {
    length = min64(bytes - done, ORDERED_WRITER_BYTES - chunk->length);
    copy_bytes(chunk->bytes + chunk->length, (const char *)data + done, length);
    chunk->length += length;
    if (chunk->length == ORDERED_WRITER_BYTES) flush_chunk(writer);
  }
}

void ordered_writer_end_round(struct ordered_writer *writer) {
  struct comm *comm = writer->comm;
  if (writer->chunk.length > 0) flush_chunk(writer);
  if (writer->shared.is_open) return;
  if (comm->rank != 0) flush_chunk(writer);
  for (int peer = 1; comm->rank == 0 && peer < comm->size;) {
    comm_receive(comm, peer, &writer->chunk, sizeof writer->chunk);
    if (wait_for_transfer(writer) && writer->chunk.length > 0)
      flush_chunk(writer);
    else
      peer++;
  }
  writer->chunk.length = 0;
}

salvo_status ordered_writer_close(struct ordered_writer *writer, salvo_status status) {
  if (status == SALVO_SUCCESS) status = writer->status;
  /* Each rank's bytes are on the disk before rank 0 gives the file its name. */
  const int error = comm_file_close(&writer->shared, status == SALVO_SUCCESS);
  if (error && status == SALVO_SUCCESS) status = cannot_write(writer, strerror(error));
  status = comm_agree(writer->comm, status);
  const char *problem = output_close(&writer->output, status == SALVO_SUCCESS);
  if (problem && status == SALVO_SUCCESS) status = cannot_write(writer, problem);
  return comm_agree(writer->comm, status);
}
