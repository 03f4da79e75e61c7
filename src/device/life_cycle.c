#include "device/life_cycle.h"

#include "device/memory.h"
#include "device/staging.h"

salvo_status device_start(struct device *device) {
  struct acc *acc = device->acc;
  device->main = acc->call->create_stream(acc, true);
  device->steps = acc->call->create_stream(acc, false);
  device->panels_ready = acc->call->create_event(acc, false);
  device->step_finished = acc->call->create_event(acc, false);
  for (int i = 0; i < COUNT_OF(device->panels_read); i++)
    device->panels_read[i] = acc->call->create_event(acc, false);
  if (!device->main || !device->steps || !device->panels_ready || !device->step_finished ||
      !device->panels_read[0] || !device->panels_read[1])
    return device_fail_to_create(device);
  TRY(device_open_pools(device));
  device->timers->start_range = acc->call->start_range;
  device->timers->stop_range = acc->call->stop_range;
  return SALVO_SUCCESS;
}

void device_close(struct device *device) {
  struct acc *acc = device->acc;
  if (!acc) return;
  staging_release(device);
  device_close_pools(device);
  for (int i = 0; i < TIMED_KERNELS; i++) {
    acc->call->destroy_event(acc, device->clock.before[i]);
    acc->call->destroy_event(acc, device->clock.after[i]);
  }
  for (int i = 0; i < COUNT_OF(device->panels_read); i++)
    acc->call->destroy_event(acc, device->panels_read[i]);
  acc->call->destroy_event(acc, device->step_finished);
  acc->call->destroy_event(acc, device->panels_ready);
  acc->call->destroy_stream(acc, device->steps);
  acc->call->destroy_stream(acc, device->main);
  acc->call->close(acc);
  claim_withdraw(&device->claim);
  device->acc = NULL;
}

salvo_status device_begin(struct device *device, int threads) {
  if (!device_is_usable(device)) return SALVO_SUCCESS;
  if (device->feeds_mpi && !device->is_entered)
    device->callers_device = device->acc->call->enter(device->acc);
  device->is_entered |= device->feeds_mpi;
  device_update_limit(device);
  salvo_status status = staging_ensure(device, threads);
  if (status == SALVO_ERROR_MEMORY) {
    device_make_room(device);
    status = staging_ensure(device, 1);
  }
  if (!acc_has_failed(device->acc)) return status;
  device_give_up(device, device->acc->failure);
  return SALVO_SUCCESS;
}

void device_end(struct device *device) {
  if (device->allocator == SALVO_ALLOCATOR_DIRECT) device_release_buffers(device);
  if (device->is_entered) device->acc->call->leave(device->acc, device->callers_device);
  device->is_entered = false;
}

void device_trim(struct device *device) {
  if (!device->acc) return;
  staging_release(device);
  device_release_buffers(device);
  device_release_tables(device);
  device_trim_pools(device);
}
