/* An array of values on the host, on the device, or on both. A copy that exists is current: whoever
 * writes to one drops the other. All zeros is an array that was never created. */
#ifndef SALVO_MATRIX_DUAL_BUFFER_H
#define SALVO_MATRIX_DUAL_BUFFER_H

#include "context/context.h"
#include "device/blocks.h"
#include "device/memory.h"

struct dual_buffer {
  void *host;
  struct region *device;
  int64_t bytes;
  enum label label;
};

/* Throughout, `device` says where: NULL is the host. */

salvo_status dual_create(struct dual_buffer *dual, salvo_context *context, struct device *device,
                         enum label label, int64_t count, int64_t each);
void dual_release(struct dual_buffer *dual, salvo_context *context);

/* Makes sure that there is a copy there. */
salvo_status dual_bring(struct dual_buffer *dual, salvo_context *context, struct device *device);

/* Drops the copy that is elsewhere. There must be one there. */
void dual_keep_only(struct dual_buffer *dual, salvo_context *context, const struct device *device);

/* Keeps the first `bytes`. */
void dual_shrink(struct dual_buffer *dual, salvo_context *context, int64_t bytes);

static inline struct acc_memory dual_memory(const struct dual_buffer *dual,
                                            const struct device *device) {
  return device ? region_memory(dual->device) : host_memory_at(dual->host);
}

#endif
