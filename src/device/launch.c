#include "device/launch.h"

#include "base/tuning.h"

static acc_stream *current_stream(const struct device *device) {
  return device->is_in_step ? device->steps : device->main;
}

/* Without memory for its events, a kernel goes untimed. */
bool device_start_timing(struct device *device) {
  struct kernel_clock *clock = &device->clock;
  struct acc *acc = device->acc;
  const int64_t turn = clock->launched % TIMED_KERNELS;
  if (!device->is_multiplying || device->is_checking || acc_has_failed(acc)) return false;
  if (clock->launched - clock->read == TIMED_KERNELS) {
    TIMED(device->timers, TIMER_DEVICE_WAIT, device_await(device, clock->after[turn]));
    device_read_clock(device, clock->read + 1);
  }
  if (!clock->before[turn]) clock->before[turn] = acc->call->create_event(acc, true);
  if (!clock->after[turn]) clock->after[turn] = acc->call->create_event(acc, true);
  if (!clock->before[turn] || !clock->after[turn]) return false;
  acc->call->record(acc, current_stream(device), clock->before[turn]);
  return true;
}

void device_stop_timing(struct device *device, bool is_timed) {
  struct kernel_clock *clock = &device->clock;
  if (is_timed)
    device->acc->call->record(device->acc, current_stream(device),
                              clock->after[clock->launched++ % TIMED_KERNELS]);
}

void device_launch(struct device *device, const struct acc_launch *launch) {
  if (acc_words_of(launch).threads == 0) return;
  const bool is_timed = device_start_timing(device);
  device->acc->call->launch(device->acc, current_stream(device), launch);
  device_stop_timing(device, is_timed);
}

int64_t team_for(int64_t blocks, int64_t elements) {
  int64_t team = 1;
  while (team < LARGEST_TEAM && team * ELEMENTS_PER_ITEM * blocks < elements) team *= 2;
  return team;
}
