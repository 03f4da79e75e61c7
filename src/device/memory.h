/* The pools of device and pinned memory. */
#ifndef SALVO_DEVICE_MEMORY_H
#define SALVO_DEVICE_MEMORY_H

#include "device/device.h"

salvo_status device_open_pools(struct device *device);
void device_close_pools(struct device *device);

/* The limit for one of so many ranks on a device that is otherwise empty. */
int64_t device_full_limit(const struct device *device, int sharers);

/* Has the default limit follow the device's free memory and its sharers. */
void device_update_limit(struct device *device);

/* Like the pool's functions, but idle matrices are evicted until there is room. */
salvo_status device_acquire(struct device *device, enum label label, int64_t bytes,
                            struct region **region);
salvo_status device_ensure_size(struct device *device, struct region **region, enum label label,
                                int64_t bytes);

static inline struct acc_memory region_memory(const struct region *region) {
  return region ? (struct acc_memory){region->handle, region->offset} : (struct acc_memory){0};
}

/* Releases the buffers for panels and tiles, and returns whether there were any. */
bool device_release_product_buffers(struct device *device);

/* Also releases the staging's. */
void device_release_buffers(struct device *device);

/* Those of tables.h. */
void device_release_tables(struct device *device);

/* Leaves only the staging and the busy matrices, so that nothing else splits up the free memory. */
void device_make_room(struct device *device);

/* Returns what is free to the driver. */
void device_trim_pools(struct device *device);

#endif
