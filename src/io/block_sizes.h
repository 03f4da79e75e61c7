/* Block sizes for files that have none. */
#ifndef SALVO_IO_BLOCK_SIZES_H
#define SALVO_IO_BLOCK_SIZES_H

#include "context/context.h"

enum { DEFAULT_EDGE = 8 };

/* Free with buffer_release(), also after a failure. */
struct size_list {
  struct buffer buffer; /* of int32_t */
  int64_t count, total;
};

/* Collective. Reads whole numbers, any number of them to a line. */
salvo_status size_list_read(struct size_list *list, salvo_context *context, const char *path);

/* Blocks of the default edge, and a shorter last one. */
salvo_status size_list_uniform(struct size_list *list, struct pool *pool, int64_t total);

#endif
