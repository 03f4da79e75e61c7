/* Tables that describe a dimension stay on the device, so that each crosses the bus once. The one
 * that was used longest ago makes room for a new one. An operation needs far fewer than there
 * are. */
#ifndef SALVO_DEVICE_TABLES_H
#define SALVO_DEVICE_TABLES_H

#include "device/memory.h"

/* NULL if there is none with this key. */
struct table *device_find_table(struct device *device, uint64_t key);

/* The caller must fill it. */
salvo_status device_add_table(struct device *device, uint64_t key, int64_t bytes,
                              struct table **table);

#endif
