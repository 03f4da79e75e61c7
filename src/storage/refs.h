/* Lists of references to blocks. Assembly and the panels of a multiplication both work by making
 * such a list, routing it to other ranks, sorting it, and only then copying values. */
#ifndef SALVO_STORAGE_REFS_H
#define SALVO_STORAGE_REFS_H

#include "base/positions.h"
#include "storage/dual_buffer.h"

struct ref_list {
  struct block_ref *refs;
  int64_t count;
  struct dual_buffer *stored;  /* borrowed. Without it, offsets are addresses on the host. */
  struct dual_buffer received; /* from other ranks */
  struct device
      *place; /* whose copy of `stored` is read to route the blocks; NULL for the host's */
  struct pool *pool;
};

salvo_status refs_create(struct pool *pool, int64_t count, struct dual_buffer *stored,
                         struct ref_list *list);
void refs_release(struct ref_list *list);

static inline struct acc_memory refs_memory(const struct ref_list *list, enum home home,
                                            const struct device *device) {
  const struct dual_buffer *values = home == HOME_RECEIVED ? &list->received : list->stored;
  return values ? dual_memory(values, device) : host_memory_at(NULL);
}

static inline const void *ref_values(const struct ref_list *list, const struct block_ref *ref) {
  return host_address(refs_memory(list, ref->home, NULL), ref->offset);
}

/* Sorts stably by key, from 0 to groups - 1. `start` receives groups + 1 positions. */
salvo_status refs_group(struct ref_list *list, int64_t groups, int64_t *start);

/* Calls for each group while it is in cache, on any thread: to set its keys, and to read it sorted.
 * Either may be NULL. */
struct group_visitor {
  void (*before)(const void *state, struct block_ref *refs, int64_t count);
  void (*after)(const void *state, const struct block_ref *refs, int64_t count);
  const void *state;
};

/* Sorts each group stably by key, which may be any number. */
salvo_status refs_sort_each(struct ref_list *list, int64_t groups, const int64_t *start,
                            struct group_visitor visitor);

static inline salvo_status refs_sort_groups(struct ref_list *list, int64_t groups,
                                            const int64_t *start) {
  return refs_sort_each(list, groups, start, (struct group_visitor){0});
}

/* Sorts the whole list stably by row, and then by column. It overwrites the keys. */
salvo_status refs_sort_by_position(struct ref_list *list);

#endif
