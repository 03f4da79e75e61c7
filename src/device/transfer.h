/* Copies between the host and the device, on the main stream. */
#ifndef SALVO_DEVICE_TRANSFER_H
#define SALVO_DEVICE_TRANSFER_H

#include "device/device.h"

/* Both are done with the host memory when they return. The report counts the bytes as matrix values
 * unless the label is LABEL_VECTORS or LABEL_INDEX. */
void device_upload(struct device *device, enum label label, struct acc_memory to, const void *from,
                   int64_t bytes);
void device_download(struct device *device, enum label label, void *to, struct acc_memory from,
                     int64_t bytes);

struct fetch {
  void *to;
  struct acc_memory from;
  int64_t bytes;
};

/* Downloads a few small results, with one wait for them all. It reports the device's failure. */
salvo_status device_fetch(struct device *device, const struct fetch *fetches, int count);

#endif
