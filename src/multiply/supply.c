#include "multiply/supply.h"

#include "device/steps.h"
#include "multiply/merging/values.h"
#include "multiply/schedule.h"

/* ---- Where each stage happens; NULL is the host. Packing is at plan_home(). ---- */

static struct device *mpi_place(const struct plan *plan) {
  return plan->placement == RESIDENT && plan->request.device->feeds_mpi ? plan->request.device
                                                                        : NULL;
}

static struct device *using_place(const struct plan *plan) {
  return plan->placement == RESIDENT || plan->placement == STREAMS_C ? plan->request.device : NULL;
}

/* ---- Buffers ---- */

/* The host is done with a step before the next begins, so it needs a second buffer only to
 * receive. */
static int buffer_at(const struct plan *plan, int side, int64_t step, const struct device *device) {
  return step % 2 && (device || plan->operands[side].ring > 1) ? PANEL_ODD_STEP : PANEL_EVEN_STEP;
}

static struct acc_memory buffer_memory(const struct plan *plan, int side, int buffer,
                                       const struct device *device) {
  return device ? region_memory(device->panels[side][buffer])
                : host_memory_at(plan->request.context->panels[side][buffer].data);
}

static struct acc_memory step_memory(const struct plan *plan, int side, int64_t step,
                                     const struct device *device) {
  return buffer_memory(plan, side, buffer_at(plan, side, step, device), device);
}

static bool is_used_in_place(const struct operand *operand, int64_t slice) {
  return operand->values_in_place && holder_of(operand, slice) == operand->place;
}

static bool is_sent_in_place(const struct plan *plan, int side, int64_t slice, int taker) {
  const struct panel *panel = &plan->operands[side].panels[slice];
  return panel->is_gapless && orders_elements(&plan->orders[side], slice, taker) == panel->elements;
}

void supply_measure(struct plan *plan) {
  for (int side = 0; side < SIDES; side++) {
    const struct operand *operand = &plan->operands[side];
    int64_t *bytes = plan->buffer_bytes[side];
    for (int64_t step = 0; step < plan->slices.count; step++) {
      const int taker = taker_at(plan, operand, step);
      const int64_t needed = slice_at(plan, operand, operand->place, step);
      const int64_t given = slice_at(plan, operand, taker, step);
      int64_t *taken = &bytes[step % 2 ? PANEL_ODD_STEP : PANEL_EVEN_STEP];
      int64_t *sent = &bytes[PANEL_OUTGOING];
      if (!is_used_in_place(operand, needed))
        *taken = max64(*taken, panel_bytes(plan, operand, needed));
      if (taker != operand->place && !is_sent_in_place(plan, side, given, taker))
        *sent = max64(*sent, outgoing_bytes(plan, side, given, taker));
    }
  }
}

static int64_t device_bytes(const struct plan *plan, int side, int buffer) {
  const bool is_used = buffer == PANEL_OUTGOING ? plan_home(plan) : using_place(plan);
  return is_used ? plan->buffer_bytes[side][buffer] : 0;
}

static int64_t host_bytes(const struct plan *plan, int side, int buffer) {
  const int64_t *bytes = plan->buffer_bytes[side];
  if (plan->operands[side].ring > 1) return mpi_place(plan) ? 0 : bytes[buffer];
  const bool is_used = buffer == PANEL_EVEN_STEP && !plan_home(plan);
  return is_used ? max64(bytes[PANEL_EVEN_STEP], bytes[PANEL_ODD_STEP]) : 0;
}

int64_t supply_device_bytes(const struct plan *plan) {
  int64_t bytes = 0;
  for (int side = 0; side < SIDES; side++)
    for (int i = 0; i < PANEL_BUFFERS; i++) bytes += device_bytes(plan, side, i);
  return bytes;
}

salvo_status supply_secure_device(const struct plan *plan) {
  struct device *device = plan->request.device;
  for (int side = 0; side < SIDES; side++)
    for (int i = 0; i < PANEL_BUFFERS; i++)
      TRY(device_ensure_size(device, &device->panels[side][i], LABEL_PANELS,
                             device_bytes(plan, side, i)));
  return SALVO_SUCCESS;
}

salvo_status supply_secure_host(const struct plan *plan) {
  salvo_context *context = plan->request.context;
  for (int side = 0; side < SIDES; side++)
    for (int i = 0; i < PANEL_BUFFERS; i++)
      TRY(buffer_ensure_size(&context->host, &context->panels[side][i], LABEL_PANELS,
                             host_bytes(plan, side, i), 0));
  return SALVO_SUCCESS;
}

/* ---- Panels ---- */

static void pack(const struct plan *plan, int side, struct panel panel, struct acc_memory to) {
  TIMED(&plan->request.context->timers, TIMER_PACK,
        panel_pack(&plan->operands[side], &plan->request, &panel, plan_home(plan), to));
}

static void *address_for_mpi(struct acc_memory memory, const struct device *device) {
  return device ? device->acc->call->address(memory) : memory.handle;
}

/* A device's failure is sticky, so the waits below leave it for the end of the steps to report. */

const void *supply_outgoing(const struct plan *plan, int side, int64_t slice, int taker,
                            bool is_packed) {
  const struct operand *operand = &plan->operands[side];
  if (is_sent_in_place(plan, side, slice, taker))
    return (const char *)operand->values_in_place + operand->panels[slice].sources->offset;
  struct device *device = plan_home(plan);
  const struct acc_memory packed = buffer_memory(plan, side, PANEL_OUTGOING, device);
  const struct acc_memory sent = buffer_memory(plan, side, PANEL_OUTGOING, mpi_place(plan));
  if (!is_packed) {
    pack(plan, side, orders_pick(&plan->orders[side], slice, taker), packed);
    if (mpi_place(plan))
      device_wait(device);
    else if (device)
      device_download(device, LABEL_PANELS, sent.handle, packed,
                      outgoing_bytes(plan, side, slice, taker));
  }
  return address_for_mpi(sent, mpi_place(plan));
}

void *supply_incoming(const struct plan *plan, int side, int64_t step) {
  struct device *device = mpi_place(plan);
  if (device) {
    device_follow_step(device, (int)(step % 2));
    device_wait(device);
  }
  return address_for_mpi(step_memory(plan, side, step, device), device);
}

static void upload(const struct plan *plan, int side, int64_t step, int64_t slice) {
  struct device *device = using_place(plan);
  if (!device) return;
  device_follow_step(device, (int)(step % 2));
  device_upload(device, LABEL_PANELS, step_memory(plan, side, step, device),
                step_memory(plan, side, step, NULL).handle,
                panel_bytes(plan, &plan->operands[side], slice));
}

void supply_own(const struct plan *plan, int side, int64_t step, int64_t slice) {
  struct device *device = plan_home(plan);
  if (plan->operands[side].values_in_place ||
      merged_panel_reads_sources(&plan->merging, side, slice))
    return;
  if (device) device_follow_step(device, (int)(step % 2));
  pack(plan, side, plan->operands[side].panels[slice], step_memory(plan, side, step, device));
  if (!device) upload(plan, side, step, slice);
}

void supply_unmerged(const struct plan *plan, int side, int64_t step, int64_t slice) {
  if (merged_panel_reads_sources(&plan->merging, side, slice))
    pack(plan, side, plan->operands[side].panels[slice], step_memory(plan, side, step, NULL));
}

void supply_arrived(const struct plan *plan, int side, int64_t step, int64_t slice) {
  if (!mpi_place(plan)) upload(plan, side, step, slice);
}

struct acc_memory supply_panel(const struct plan *plan, int side, int64_t step) {
  const struct operand *operand = &plan->operands[side];
  if (is_used_in_place(operand, slice_at(plan, operand, operand->place, step)))
    return host_memory_at(operand->values_in_place);
  return step_memory(plan, side, step, using_place(plan));
}
