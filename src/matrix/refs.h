/* Lists of references to blocks. Assembly and the panels of a multiplication both work by making
 * such a list, routing it to other ranks, sorting it, and only then copying values. */
#ifndef SALVO_MATRIX_REFS_H
#define SALVO_MATRIX_REFS_H

#include "context/context.h"

struct block_ref {
  int32_t row, col;   /* global */
  int32_t key;        /* set before each call below, which says what it means */
  int32_t tag;        /* the list's owner's; it travels with the block */
  const void *values; /* NULL for a block without any */
};

/* The list owns `refs`, and `received`, into which refs from other ranks point. */
struct ref_list {
  struct block_ref *refs;
  int64_t count;
  void *received;
};

salvo_status refs_create(struct pool *pool, int64_t count, struct ref_list *list);
void refs_release(struct pool *pool, struct ref_list *list);

/* Sorts stably by key, from 0 to groups - 1. `start` receives groups + 1 positions. */
salvo_status refs_group(struct pool *pool, struct ref_list *list, int64_t groups, int64_t *start);

/* Sorts each group stably by key, which may be any number. */
salvo_status refs_sort_groups(struct pool *pool, struct ref_list *list, int64_t groups,
                              const int64_t *start);

/* What gives a block's values their size. */
struct block_sizes {
  const int32_t *rows, *cols;
  int64_t element;
};

/* Sends each block, with its values, to the rank in its key. The list then holds this rank's
 * blocks, ordered by the rank that they came from and then as they were. A list is routed once.
 * Collective; `status` is how making the list went. */
salvo_status refs_route(salvo_context *context, salvo_status status, struct ref_list *list,
                        struct block_sizes sizes);

#endif
