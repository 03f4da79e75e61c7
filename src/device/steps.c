#include "device/steps.h"

void device_start_step(struct device *device) {
  struct acc *acc = device->acc;
  acc->call->record(acc, device->main, device->panels_ready);
  acc->call->stream_await(acc, device->steps, device->panels_ready);
  device->is_in_step = device->has_open_steps = true;
}

void device_stop_step(struct device *device) {
  device->acc->call->record(device->acc, device->steps, device->step_finished);
  device->is_in_step = false;
}

void device_release_panels(struct device *device, int64_t step) {
  device->acc->call->record(device->acc, device->steps, device->panels_read[step % 2]);
}

void device_reclaim_panels(struct device *device, int64_t step) {
  device->acc->call->stream_await(device->acc, device->main, device->panels_read[step % 2]);
}

void device_follow_steps(struct device *device) {
  if (device->has_open_steps)
    device->acc->call->stream_await(device->acc, device->main, device->step_finished);
  device->has_open_steps = false;
}
