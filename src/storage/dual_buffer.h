/* An array of values on the host, on the device, or on both. A copy that exists is current: whoever
 * writes to one drops the other. All zeros is an array that was never created. */
#ifndef SALVO_STORAGE_DUAL_BUFFER_H
#define SALVO_STORAGE_DUAL_BUFFER_H

#include "device/memory.h"

struct dual_buffer {
  void *host;
  struct region *device;
  int64_t bytes;
  enum label label;
  bool is_borrowed; /* `host` is the caller's memory */
  struct pool *host_pool;
  struct device *owner; /* of the `device` region */
};

/* Throughout, `place` is a device, or NULL for the host. */

salvo_status dual_create(struct dual_buffer *dual, struct pool *host_pool, struct device *place,
                         enum label label, int64_t count, int64_t each);
/* A matrix's values, in memory that stays the caller's. */
void dual_borrow(struct dual_buffer *dual, struct pool *host_pool, void *host, int64_t bytes);
void dual_release(struct dual_buffer *dual);

/* Makes sure that the place has a copy. */
salvo_status dual_bring(struct dual_buffer *dual, struct device *place);

/* Drops the copy that is elsewhere. The place must have one. */
void dual_keep_only(struct dual_buffer *dual, const struct device *place);

/* Keeps the first `bytes`. */
void dual_shrink(struct dual_buffer *dual, int64_t bytes);

static inline struct acc_memory dual_memory(const struct dual_buffer *dual,
                                            const struct device *place) {
  return place ? region_memory(dual->device) : host_memory_at(dual->host);
}

#endif
