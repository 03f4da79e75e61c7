#include "device/device.h"

#include <stdio.h>

salvo_status device_fail_to_create(const struct device *device) {
  if (acc_has_failed(device->acc)) return FAIL(SALVO_ERROR_DEVICE, "%s", device->acc->failure);
  return FAIL(SALVO_ERROR_MEMORY, "no memory for a stream or an event on %s", device->info.name);
}

void device_give_up(struct device *device, const char *reason) {
  if (device->is_given_up) return;
  device->is_given_up = true;
  snprintf(device->why_cpu, sizeof device->why_cpu, "%s", reason);
  settings_warn(device->settings, "%.900s; this rank goes on with the CPU", reason);
}

void device_await(struct device *device, acc_event *event) {
  device->acc->call->host_await(device->acc, event);
  device->waits++;
}

void device_read_clock(struct device *device, int64_t end) {
  struct kernel_clock *clock = &device->clock;
  for (; clock->read < end; clock->read++)
    if (!acc_has_failed(device->acc))
      device->kernel_seconds +=
          device->acc->call->kernel_seconds(device->acc, clock->before[clock->read % TIMED_KERNELS],
                                            clock->after[clock->read % TIMED_KERNELS]);
}

void device_finish(struct device *device) {
  timer_start_quietly(device->timers, TIMER_DEVICE_WAIT);
  device->acc->call->finish(device->acc, device->main);
  device->waits++;
  timer_stop(device->timers);
  if (!device->has_open_steps) device_read_clock(device, device->clock.launched);
}

salvo_status device_wait(struct device *device) {
  const struct acc *acc = device->acc;
  device_finish(device);
  if (!acc_has_failed(acc)) return SALVO_SUCCESS;
  if (!device->is_checking) device_give_up(device, acc->failure);
  return FAIL(SALVO_ERROR_DEVICE, "%s", acc->failure);
}
