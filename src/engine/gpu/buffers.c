/* A device's failure is sticky, so the waits in here leave it for the commit to report. */
#include "engine/gpu/buffers.h"

#include "device/steps.h"
#include "device/transfer.h"

static struct device *device_of(const struct host_buffers *buffers) {
  return buffers->job->resources->device;
}

salvo_status gpu_buffers_reserve(struct host_buffers *buffers) {
  struct device *device = device_of(buffers);
  host_buffers_measure(buffers);
  for (int side = 0; side < SIDES; side++) {
    for (int i = 0; i < PANEL_BUFFERS; i++)
      TRY(device_ensure_size(device, &device->panels[side][i], LABEL_PANELS,
                             buffers->side[side].bytes[i]));
    TRY(host_buffers_reserve(buffers, side,
                             buffers->job->load->side[side].deliveries && !device->feeds_mpi));
  }
  return SALVO_SUCCESS;
}

struct acc_memory gpu_panel_values(const struct device *device, int side, int64_t step) {
  return region_memory(device->panels[side][step % 2 ? PANEL_ODD_STEP : PANEL_EVEN_STEP]);
}

static const void *pack_delivery(void *state, int side, int64_t slice, const struct panel *part) {
  const struct host_buffers *buffers = state;
  struct device *device = device_of(buffers);
  const struct acc_memory packed = region_memory(device->panels[side][PANEL_OUTGOING]);
  (void)slice;
  job_pack(buffers->job, side, part, device, packed);
  if (device->feeds_mpi) {
    device_wait(device);
    return device->acc->call->address(packed);
  }
  void *on_host = host_delivery_buffer(buffers, side);
  device_download(device, LABEL_PANELS, on_host, packed,
                  part->elements * type_bytes(buffers->job->problem->type));
  return on_host;
}

static void *room_for(void *state, int side, int64_t step) {
  struct device *device = device_of(state);
  if (!device->feeds_mpi) return host_step_buffer(state, side, step);
  /* MPI knows nothing of streams, so the host waits until the buffer's last panel has been read. */
  device_reclaim_panels(device, step);
  device_wait(device);
  return device->acc->call->address(gpu_panel_values(device, side, step));
}

static void make_ready(void *state, int side, struct panel_pair pair) {
  const struct host_buffers *buffers = state;
  const struct job *job = buffers->job;
  const struct panel *panel = &job->load->side[side].panels[pair.slice];
  struct device *device = device_of(buffers);
  const struct acc_memory values = gpu_panel_values(device, side, pair.step);
  if (device->feeds_mpi && !panel->is_local) return;
  device_reclaim_panels(device, pair.step);
  if (panel->is_local)
    job_pack(job, side, panel, device, values);
  else
    device_upload(device, LABEL_PANELS, values, host_step_buffer(buffers, side, pair.step),
                  panel->elements * type_bytes(job->problem->type));
}

struct panel_buffers gpu_buffers_lend(struct host_buffers *buffers) {
  return (struct panel_buffers){buffers, pack_delivery, room_for, make_ready};
}
