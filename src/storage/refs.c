#include "storage/refs.h"

#include "base/threads.h"
#include "base/tuning.h"

static struct block_ref *allocate_refs(struct pool *pool, int64_t count) {
  return host_alloc(pool, LABEL_WORK, count, SIZEOF(struct block_ref));
}

salvo_status refs_create(struct pool *pool, int64_t count, struct dual_buffer *stored,
                         struct ref_list *list) {
  *list = (struct ref_list){.refs = allocate_refs(pool, count), .stored = stored, .pool = pool};
  if (!list->refs) return SALVO_ERROR_MEMORY;
  list->count = count;
  return SALVO_SUCCESS;
}

void refs_release(struct ref_list *list) {
  host_free(list->pool, list->refs);
  dual_release(&list->received);
  *list = (struct ref_list){0};
}

salvo_status refs_group(struct ref_list *list, int64_t groups, int64_t *start) {
  const struct block_ref *refs = list->refs;
  zero_bytes(start, groups * SIZEOF(int64_t));
  bool in_order = true;
  for (int64_t begin = 0, end = 0; begin < list->count; begin = end) {
    while (end < list->count && refs[end].key == refs[begin].key) end++;
    start[refs[begin].key] += end - begin;
    in_order &= begin == 0 || refs[begin - 1].key < refs[begin].key;
  }
  counts_to_starts(start, groups);
  if (in_order) return SALVO_SUCCESS;

  struct block_ref *sorted = allocate_refs(list->pool, list->count);
  if (!sorted) return SALVO_ERROR_MEMORY;
  for (int64_t i = 0; i < list->count; i++) sorted[start[refs[i].key]++] = refs[i];
  memmove(start + 1, start, (size_t)groups * sizeof *start);
  start[0] = 0;
  host_free(list->pool, list->refs);
  list->refs = sorted;
  return SALVO_SUCCESS;
}

static void insertion_sort(struct block_ref *refs, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    const struct block_ref ref = refs[i];
    int64_t place = i;
    for (; place > 0 && refs[place - 1].key > ref.key; place--) refs[place] = refs[place - 1];
    refs[place] = ref;
  }
}

/* By the digits of key - lowest, least significant first. Keys are mostly close together, so this
 * takes a pass or two, and none when they are in order. */
static void radix_sort(struct block_ref *refs, struct block_ref *spare, int64_t count) {
  enum { DIGIT_BITS = 9, LAST_DIGIT = (1 << DIGIT_BITS) - 1 };
  int64_t lowest = refs[0].key, highest = lowest;
  bool in_order = true;
  for (int64_t i = 1; i < count; i++) {
    in_order &= refs[i].key >= highest;
    lowest = min64(lowest, refs[i].key);
    highest = max64(highest, refs[i].key);
  }
  if (in_order) return;
  struct block_ref *from = refs, *to = spare;
  for (int shift = 0; (highest - lowest) >> shift; shift += DIGIT_BITS) {
    int64_t start[LAST_DIGIT + 2];
    const int64_t digits = min64((highest - lowest) >> shift, LAST_DIGIT) + 1;
    memset(start, 0, (size_t)digits * sizeof *start);
    for (int64_t i = 0; i < count; i++) start[(from[i].key - lowest) >> shift & LAST_DIGIT]++;
    counts_to_starts(start, digits);
    for (int64_t i = 0; i < count; i++)
      to[start[(from[i].key - lowest) >> shift & LAST_DIGIT]++] = from[i];
    struct block_ref *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != refs) copy_bytes(refs, from, count * SIZEOF(struct block_ref));
}

salvo_status refs_sort_each(struct ref_list *list, int64_t groups, const int64_t *start,
                            struct group_visitor visitor) {
  enum { FEW = 16 };
  int64_t longest = 0;
  for (int64_t group = 0; group < groups; group++)
    longest = max64(longest, start[group + 1] - start[group]);
  /* A spare for each thread stays in cache. A few long groups have one each instead. */
  const int threads = threads_wanted();
  const bool is_by_thread = threads * longest < list->count;
  struct block_ref *spare = allocate_refs(list->pool, min64(threads * longest, list->count));
  if (!spare) return SALVO_ERROR_MEMORY;
#pragma omp parallel for schedule(guided) num_threads(threads) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t group = 0; group < groups; group++) {
    struct block_ref *refs = list->refs + start[group];
    const int64_t count = start[group + 1] - start[group];
    if (visitor.before) visitor.before(visitor.state, refs, count);
    if (count <= FEW)
      insertion_sort(refs, count);
    else
      radix_sort(refs, spare + (is_by_thread ? thread_number() * longest : start[group]), count);
    if (visitor.after) visitor.after(visitor.state, refs, count);
  }
  host_free(list->pool, spare);
  return SALVO_SUCCESS;
}

salvo_status refs_sort_by_position(struct ref_list *list) {
  const int64_t all[] = {0, list->count};
  for (int64_t i = 0; i < list->count; i++) list->refs[i].key = list->refs[i].col;
  TRY(refs_sort_groups(list, 1, all));
  for (int64_t i = 0; i < list->count; i++) list->refs[i].key = list->refs[i].row;
  return refs_sort_groups(list, 1, all);
}
