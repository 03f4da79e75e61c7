#include "device/tables.h"

struct table *device_find_table(struct device *device, uint64_t key) {
  for (struct table *table = device->tables; table < device->tables + MOST_TABLES; table++)
    if (table->region && table->key == key) {
      table->last_use = ++device->table_uses;
      return table;
    }
  return NULL;
}

salvo_status device_add_table(struct device *device, uint64_t key, int64_t bytes,
                              struct table **table) {
  struct table *oldest = device->tables;
  for (struct table *other = device->tables; other < device->tables + MOST_TABLES; other++)
    if (other->last_use < oldest->last_use) oldest = other;
  pool_release(&device->pool, oldest->region);
  *oldest = (struct table){.key = key};
  TRY(device_acquire(device, LABEL_INDEX, bytes, &oldest->region));
  oldest->last_use = ++device->table_uses;
  *table = oldest;
  return SALVO_SUCCESS;
}
