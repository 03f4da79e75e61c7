#include "io/block_sizes.h"

#include "text/input.h"

static salvo_status make_room(struct size_list *list, struct pool *pool, int64_t count,
                              int64_t kept) {
  return buffer_ensure_size(pool, &list->buffer, LABEL_FILES, count * SIZEOF(int32_t),
                            kept * SIZEOF(int32_t));
}

static salvo_status parse(struct size_list *list, struct pool *pool, struct input *input,
                          const char *path) {
  TRY(input_open(input, path, set_message));
  while (input_next_line(input))
    for (const char *word = input_word(input); word; word = input_word(input)) {
      int64_t size = 0;
      if (!word_is_whole(word, &size) || size < 0 || size > INT32_MAX)
        return INPUT_FAIL(input,
                          "\"%.40s\" is not a block size; expected whole numbers, separated "
                          "by blanks or lines",
                          word);
      /* Doubling keeps the copying linear, also with a resize factor of 1. */
      if ((list->count & (list->count - 1)) == 0)
        TRY(make_room(list, pool, 2 * list->count + 1, list->count));
      ((int32_t *)list->buffer.data)[list->count++] = (int32_t)size;
      list->total += size;
    }
  if (list->count == 0) return INPUT_FAIL(input, "the file has no block sizes");
  return input->status;
}

static salvo_status read_on_root(struct size_list *list, struct pool *pool, const char *path) {
  struct input *input = host_alloc(pool, LABEL_FILES, 1, sizeof *input);
  if (!input) return SALVO_ERROR_MEMORY;
  const salvo_status status = parse(list, pool, input, path);
  input_close(input);
  host_free(pool, input);
  return status;
}

salvo_status size_list_read(struct size_list *list, salvo_context *context, const char *path) {
  struct comm *comm = &context->comm;
  TRY(comm_agree(comm, comm->rank == 0 ? read_on_root(list, &context->host, path) : SALVO_SUCCESS));
  TRY(comm_broadcast(comm, &list->count, sizeof list->count, 0));
  TRY(comm_broadcast(comm, &list->total, sizeof list->total, 0));
  TRY(comm_agree(comm, make_room(list, &context->host, list->count, 0)));
  return comm_broadcast(comm, list->buffer.data, list->count * SIZEOF(int32_t), 0);
}

salvo_status size_list_uniform(struct size_list *list, struct pool *pool, int64_t total) {
  list->count = ceil_div(total, DEFAULT_EDGE);
  list->total = total;
  TRY(make_room(list, pool, list->count, 0));
  for (int64_t i = 0; i < list->count; i++)
    ((int32_t *)list->buffer.data)[i] = (int32_t)min64(total - i * DEFAULT_EDGE, DEFAULT_EDGE);
  return SALVO_SUCCESS;
}
