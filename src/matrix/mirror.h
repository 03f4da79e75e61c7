/* An array of values on the host, on the device, or on both. A copy that exists is current: whoever
 * writes to one drops the other. All zeros is an array that was never created. */
#ifndef SALVO_MATRIX_MIRROR_H
#define SALVO_MATRIX_MIRROR_H

#include "context/context.h"
#include "device/blocks.h"
#include "device/memory.h"

struct mirror {
  void *host;
  struct region *device;
  int64_t bytes;
  enum label label;
};

/* Throughout, `device` says where: NULL is the host. */

salvo_status mirror_create(struct mirror *mirror, salvo_context *context, struct device *device,
                           enum label label, int64_t count, int64_t each);
void mirror_release(struct mirror *mirror, salvo_context *context);

/* Makes sure that there is a copy there. */
salvo_status mirror_bring(struct mirror *mirror, salvo_context *context, struct device *device);

/* Drops the copy that is elsewhere. There must be one there. */
void mirror_keep_only(struct mirror *mirror, salvo_context *context, const struct device *device);

/* Keeps the first `bytes`. */
void mirror_shrink(struct mirror *mirror, salvo_context *context, int64_t bytes);

static inline struct acc_memory mirror_memory(const struct mirror *mirror,
                                              const struct device *device) {
  return device ? region_memory(mirror->device) : host_memory_at(mirror->host);
}

#endif
