/* A device's failure is sticky, so the waits in here leave it for the commit to report. */
#include "engine/gpu/buffers.h"

#include "device/steps.h"
#include "device/transfer.h"

/* ---- Memory ---- */

static int64_t device_bytes(const struct gpu_buffers *buffers, int side, int buffer) {
  const bool is_used = buffer == PANEL_OUTGOING ? buffers->packs_on : buffers->multiplies_on;
  return is_used ? buffers->host.side[side].bytes[buffer] : 0;
}

int64_t gpu_buffers_bytes(const struct gpu_buffers *buffers) {
  int64_t bytes = 0;
  for (int side = 0; side < SIDES; side++)
    for (int i = 0; i < PANEL_BUFFERS; i++) bytes += device_bytes(buffers, side, i);
  return bytes;
}

salvo_status gpu_buffers_reserve_device(const struct gpu_buffers *buffers) {
  struct device *device = buffers->host.job->resources->device;
  for (int side = 0; side < SIDES; side++)
    for (int i = 0; i < PANEL_BUFFERS; i++)
      TRY(device_ensure_size(device, &device->panels[side][i], LABEL_PANELS,
                             device_bytes(buffers, side, i)));
  return SALVO_SUCCESS;
}

salvo_status gpu_buffers_reserve_host(const struct gpu_buffers *buffers) {
  for (int side = 0; side < SIDES; side++) {
    const bool travels = buffers->host.job->load->side[side].deliveries;
    TRY(host_buffers_reserve(&buffers->host, side,
                             travels ? !buffers->sends_from : !buffers->packs_on));
  }
  return SALVO_SUCCESS;
}

static struct acc_memory step_memory(const struct gpu_buffers *buffers, int side, int64_t step,
                                     const struct device *place) {
  if (!place) return host_memory_at(host_step_buffer(&buffers->host, side, step));
  return region_memory(place->panels[side][step % 2 ? PANEL_ODD_STEP : PANEL_EVEN_STEP]);
}

struct acc_memory gpu_panel_values(const struct gpu_buffers *buffers, int side, int64_t step) {
  return step_memory(buffers, side, step, buffers->multiplies_on);
}

/* ---- Values, for panels that are multiplied on the device ---- */

static const void *pack_delivery(void *state, int side, int64_t slice, const struct panel *part) {
  const struct gpu_buffers *buffers = state;
  struct device *device = buffers->packs_on;
  void *on_host = host_delivery_buffer(&buffers->host, side);
  const struct acc_memory packed =
      device ? region_memory(device->panels[side][PANEL_OUTGOING]) : host_memory_at(on_host);
  (void)slice;
  batch_finish(buffers->first_batch);
  job_pack(buffers->host.job, side, part, device, packed);
  if (!device) return on_host;
  if (buffers->sends_from) {
    device_wait(device);
    return device->acc->call->address(packed);
  }
  device_download(device, LABEL_PANELS, on_host, packed,
                  part->elements * type_bytes(buffers->host.job->problem->type));
  return on_host;
}

static void *room_for(void *state, int side, int64_t step) {
  const struct gpu_buffers *buffers = state;
  struct device *device = buffers->sends_from;
  if (!device) return host_step_buffer(&buffers->host, side, step);
  /* MPI knows nothing of streams, so the host waits until the buffer's last step has finished. */
  device_follow_step(device, (int)(step % 2));
  device_wait(device);
  return device->acc->call->address(step_memory(buffers, side, step, device));
}

static void make_ready(void *state, int side, struct panel_pair pair) {
  const struct gpu_buffers *buffers = state;
  const struct job *job = buffers->host.job;
  const struct panel *panel = &job->load->side[side].panels[pair.slice];
  struct device *device = buffers->multiplies_on;
  struct device *place = panel->is_local ? buffers->packs_on : buffers->sends_from;
  if (place && !panel->is_local) return;
  batch_finish(buffers->first_batch);
  device_follow_step(device, (int)(pair.step % 2));
  if (panel->is_local)
    job_pack(job, side, panel, place, step_memory(buffers, side, pair.step, place));
  if (!place)
    device_upload(device, LABEL_PANELS, step_memory(buffers, side, pair.step, device),
                  host_step_buffer(&buffers->host, side, pair.step),
                  panel->elements * type_bytes(job->problem->type));
}

struct panel_buffers gpu_buffers_lend(struct gpu_buffers *buffers) {
  if (!buffers->multiplies_on) return host_buffers_lend(&buffers->host);
  return (struct panel_buffers){buffers, pack_delivery, room_for, make_ready,
                                .readies_ahead = true};
}
