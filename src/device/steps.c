/* A stream without work of its own joins the others, which takes a wait per channel and not per
 * pair. */
#include "device/steps.h"

void device_start_step(struct device *device) {
  struct acc *acc = device->acc;
  device->staging.is_shared_out = true;
  acc->call->record(acc, device->main, device->panels_ready);
  acc->call->stream_await(acc, device->join, device->panels_ready);
  acc->call->record(acc, device->join, device->go);
  for (int i = 0; i < device->staging.channels_used; i++)
    acc->call->stream_await(acc, device->staging.channels[i].stream, device->go);
}

void device_stop_step(struct device *device, int parity) {
  struct acc *acc = device->acc;
  for (int i = 0; i < device->staging.channels_used; i++) {
    const struct channel *channel = &device->staging.channels[i];
    acc->call->record(acc, channel->stream, channel->finished);
    acc->call->stream_await(acc, device->join, channel->finished);
  }
  acc->call->record(acc, device->join, device->finished[parity]);
  device->staging.is_shared_out = false;
}

void device_follow_step(struct device *device, int parity) {
  device->acc->call->stream_await(device->acc, device->main, device->finished[parity]);
}
