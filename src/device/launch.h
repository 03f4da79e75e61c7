/* Launches kernels, from the calling thread alone. Those of a multiplication are timed, by an event
 * on either side. */
#ifndef SALVO_DEVICE_LAUNCH_H
#define SALVO_DEVICE_LAUNCH_H

#include "device/device.h"

void device_launch(struct device *device, const struct acc_launch *launch);

/* The rest are the members of the kernel's struct in arguments.h. */
#define LAUNCH_TYPED(device, element_type, name, ...)                                              \
  device_launch(device,                                                                            \
                &(struct acc_launch){.kernel = KERNEL_##name,                                      \
                                     .type = (element_type),                                       \
                                     .arguments = &(struct name##_arguments){__VA_ARGS__}})
#define LAUNCH(device, name, ...) LAUNCH_TYPED(device, SALVO_DOUBLE, name, __VA_ARGS__)

/* These bracket other work that is to count as a kernel's. The second takes what the first
 * returned. */
bool device_start_timing(struct device *device);
void device_stop_timing(struct device *device, bool is_timed);

/* The number of items that share each of so many blocks, which have so many elements in all. */
int64_t team_for(int64_t blocks, int64_t elements);

static inline struct factor factor_of(salvo_scalar scalar) {
  return (struct factor){scalar.re, scalar.im};
}

#endif
