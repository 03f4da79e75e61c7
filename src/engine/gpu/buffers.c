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
                             buffers->job->load->side[side].traffic && !device->feeds_mpi));
  }
  return SALVO_SUCCESS;
}

struct acc_memory gpu_panel_values(const struct device *device, int side, int64_t step) {
  return region_memory(device->panels[side][step % 2 ? PANEL_ODD_STEP : PANEL_EVEN_STEP]);
}

static void pack_deliveries(void *state, int side, int64_t step) {
  const struct host_buffers *buffers = state;
  const struct traffic *traffic = &buffers->job->load->side[side].traffic[step];
  struct device *device = device_of(buffers);
  const struct acc_memory packed = region_memory(device->panels[side][PANEL_OUTGOING]);
  const int64_t element = type_bytes(buffers->job->problem->type);
  struct delivery *end = traffic->leaving + traffic->leaving_count;
  if (traffic->leaving_count == 0) return;
  for (const struct delivery *delivery = traffic->leaving; delivery < end; delivery++)
    job_pack(buffers->job, side, (struct packing_list){.delivery = delivery}, device, packed);
  if (device->feeds_mpi)
    device_wait(device);
  else
    device_download(device, LABEL_PANELS, host_delivery_buffer(buffers, side), packed,
                    (end[-1].offset + end[-1].elements) * element);
  for (struct delivery *delivery = traffic->leaving; delivery < end; delivery++) {
    if (device->feeds_mpi)
      delivery->message = device->acc->call->address(acc_at(packed, delivery->offset * element));
    else
      host_buffers_seal(buffers, side, delivery);
  }
}

static void *room_for(void *state, int side, int64_t step) {
  struct device *device = device_of(state);
  if (!device->feeds_mpi) return host_step_buffer(state, side, step);
  /* MPI knows nothing of streams, so the host waits until the buffer's last panel has been read. */
  device_reclaim_panels(device, step);
  device_wait(device);
  return device->acc->call->address(gpu_panel_values(device, side, step));
}

static void pack_own(void *state, int side, struct panel_pair pair) {
  const struct job *job = ((const struct host_buffers *)state)->job;
  struct device *device = device_of(state);
  device_reclaim_panels(device, pair.step);
  job_pack(job, side, own_blocks(job->load, side, pair), device,
           gpu_panel_values(device, side, pair.step));
}

static void take_arrivals(void *state, int side, struct panel_pair pair) {
  const struct job *job = ((const struct host_buffers *)state)->job;
  const struct panel_set *set = &job->load->side[side];
  struct device *device = device_of(state);
  const int64_t element = type_bytes(job->problem->type);
  const int64_t own = set->traffic[pair.step].own.elements * element;
  if (device->feeds_mpi) return;
  host_buffers_take_arrivals(state, side, pair);
  device_upload(device, LABEL_PANELS, acc_at(gpu_panel_values(device, side, pair.step), own),
                (const char *)host_step_buffer(state, side, pair.step) + own,
                set->panels[pair.slice].elements * element - own);
}

struct panel_buffers gpu_buffers_lend(struct host_buffers *buffers) {
  return (struct panel_buffers){buffers, pack_deliveries, room_for, pack_own, take_arrivals};
}
