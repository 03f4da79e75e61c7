/* Lists of references to blocks. Assembly and the panels of a multiplication both work by making
 * such a list, routing it to other ranks, sorting it, and only then copying values. */
#ifndef SALVO_MATRIX_REFS_H
#define SALVO_MATRIX_REFS_H

#include "matrix/dual_buffer.h"

/* Which of its list's arrays has a block's values. */
enum home { HOME_STORED, HOME_RECEIVED, HOME_NOWHERE };

struct block_ref {
  int32_t row, col; /* global */
  int32_t key;      /* set before each call below, which says what it means */
  int16_t log_norm; /* these two are the list's owner's, and travel with the block */
  uint8_t tag;
  uint8_t home;
  int64_t offset; /* in bytes */
};

struct ref_list {
  struct block_ref *refs;
  int64_t count;
  struct dual_buffer *stored;  /* borrowed. Without it, offsets are addresses on the host. */
  struct dual_buffer received; /* from other ranks */
};

salvo_status refs_create(struct pool *pool, int64_t count, struct dual_buffer *stored,
                         struct ref_list *list);
void refs_release(salvo_context *context, struct ref_list *list);

static inline struct acc_memory refs_memory(const struct ref_list *list, enum home home,
                                            const struct device *device) {
  const struct dual_buffer *values = home == HOME_RECEIVED ? &list->received : list->stored;
  return values ? dual_memory(values, device) : host_memory_at(NULL);
}

static inline const void *ref_values(const struct ref_list *list, const struct block_ref *ref) {
  return host_address(refs_memory(list, ref->home, NULL), ref->offset);
}

/* Sorts stably by key, from 0 to groups - 1. `start` receives groups + 1 positions. */
salvo_status refs_group(struct pool *pool, struct ref_list *list, int64_t groups, int64_t *start);

/* Sorts each group stably by key, which may be any number. */
salvo_status refs_sort_groups(struct pool *pool, struct ref_list *list, int64_t groups,
                              const int64_t *start);

/* What gives a block's values their size. */
struct block_shapes {
  const int32_t *rows, *cols;
  salvo_type type;
};

/* Sends each block, with its values, to the rank in its key. The list then holds this rank's
 * blocks, ordered by the rank that they came from and then as they were. A list is routed once.
 * Collective; `status` is how making the list went. The stored values are taken from `device`, or
 * from the host if that is NULL; those received may be on either. */
salvo_status refs_route(salvo_context *context, salvo_status status, struct ref_list *list,
                        struct block_shapes shapes, struct device *device);

#endif
