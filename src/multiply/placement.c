#include "multiply/placement.h"

#include "device/check.h"
#include "matrix/residence.h"
#include "multiply/result.h"
#include "multiply/supply.h"

static salvo_status bring_matrices(struct plan *plan, struct device *device) {
  salvo_context *context = plan->request.context;
  for (int side = 0; side < SIDES; side++) {
    TRY(dual_bring(matrix_values(plan->request.operand[side]), context, device));
    TRY(dual_bring(&plan->operands[side].sources.received, context, device));
  }
  if (device && !result_reads_old_values(&plan->request)) return SALVO_SUCCESS;
  return dual_bring(matrix_values(plan->request.c), context, device);
}

static void hold_matrices(const struct request *request) {
  residence_hold(
      request->context,
      (const salvo_matrix *[]){request->operand[SIDE_A], request->operand[SIDE_B], request->c}, 3);
}

salvo_status placement_begin(struct plan *plan) {
  struct request *request = &plan->request;
  salvo_context *context = request->context;
  struct device *device = &context->device;
  hold_matrices(request);
  const int64_t bytes = request->operand[SIDE_A]->storage.values.bytes +
                        request->operand[SIDE_B]->storage.values.bytes;
  device->staging.data_bytes = max64(device->staging.data_bytes, bytes);
  TRY(device_begin(device, request->type, plan->threads));
  if (!device_is_usable(device)) return bring_matrices(plan, NULL);
  request->device = device;
  if (min64(request->outer[ROWS].largest, request->outer[COLS].largest) <
      context->settings.device_large_edge)
    return SALVO_SUCCESS;
  return device_check_large(device, request->type);
}

struct batch_operands placement_operands(const struct plan *plan) {
  const struct request *request = &plan->request;
  const bool has_large = request->device->verdicts[request->type][FAMILY_LARGE] == TRUSTED;
  return (struct batch_operands){
      .type = request->type,
      .family = device_family(request->device, request->type),
      .large_edge = has_large ? request->context->settings.device_large_edge : INT64_MAX,
      .largest_k = request->inner->largest,
      .uses_windows = true,
      .streams_c = plan->placement != RESIDENT,
      .streams_panels = plan->placement == STREAMS_ALL};
}

static salvo_status ensure_slots(const struct plan *plan, int threads) {
  const struct request *request = &plan->request;
  const struct batch_operands operands = placement_operands(plan);
  const int64_t bytes =
      batch_slot_bytes(&operands, request->outer[ROWS].largest, request->outer[COLS].largest);
  if (bytes / type_bytes(request->type) > UINT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "blocks of %" PRId64 " bytes cannot be streamed to a device",
                bytes);
  return staging_ensure(request->device, threads, bytes);
}

/* A first look, which spares the other matrices from being evicted for nothing. */
static bool could_fit(const struct plan *plan) {
  const struct request *request = &plan->request;
  const salvo_matrix *a = request->operand[SIDE_A], *b = request->operand[SIDE_B];
  const bool keeps_old_c =
      result_reads_old_values(request) && plan->result == &plan->grown && !c_is_an_operand(request);
  int64_t bytes = supply_device_bytes(plan) +
                  request->device->staging.slot_bytes * 2 * request->device->staging.channels_used;
  if (plan->placement == RESIDENT)
    bytes += a->storage.values.bytes + (b != a) * b->storage.values.bytes +
             keeps_old_c * request->c->storage.values.bytes +
             plan->operands[SIDE_A].sources.received.bytes +
             plan->operands[SIDE_B].sources.received.bytes +
             plan->result->elements * type_bytes(request->type);
  const int64_t largest = max64(max64(a->storage.values.bytes, b->storage.values.bytes),
                                plan->result->elements * type_bytes(request->type));
  return bytes <= request->device->pool.limit &&
         (plan->placement != RESIDENT || largest <= request->device->pool.backing.largest_slab);
}

static salvo_status take_device_memory(struct plan *plan, int threads) {
  TRY(ensure_slots(plan, threads));
  if (plan->placement != STREAMS_ALL && !could_fit(plan)) return SALVO_ERROR_MEMORY;
  TRY(supply_secure_device(plan));
  if (plan->placement != RESIDENT) return SALVO_SUCCESS;
  TRY(bring_matrices(plan, plan->request.device));
  return result_allocate(plan, plan->request.device);
}

/* From here on the matrices are idle, as far as the device is concerned. */
static salvo_status leave_device(struct plan *plan) {
  salvo_context *context = plan->request.context;
  dual_release(&plan->grown.values, context);
  TRY(bring_matrices(plan, NULL));
  for (int side = 0; side < SIDES; side++)
    dual_keep_only(&plan->operands[side].sources.received, context, NULL);
  residence_hold(context, NULL, 0);
  return SALVO_SUCCESS;
}

static salvo_status place_on_device(struct plan *plan) {
  const struct request *request = &plan->request;
  /* Blocks that limits cut are trimmed on the host. */
  const bool may_reside =
      window_is_whole(request) && limit_is_whole(request->inner, request->inner_limit);
  plan->placement = RESIDENT;
  if (may_reside && take_device_memory(plan, plan->threads) == SALVO_SUCCESS) return SALVO_SUCCESS;
  TRY(leave_device(plan));
  /* It is the gaps in old slabs that are in the way, so a fresh start lets this product and the
   * next ones fit. */
  if (may_reside && could_fit(plan) && !acc_has_failed(request->device->acc)) {
    device_make_room(request->device);
    hold_matrices(request);
    if (take_device_memory(plan, plan->threads) == SALVO_SUCCESS) return SALVO_SUCCESS;
    TRY(leave_device(plan));
  }
  TRY(result_allocate(plan, NULL));
  for (plan->placement = STREAMS_C; plan->placement <= STREAMS_ALL; plan->placement++)
    if (take_device_memory(plan, plan->threads) == SALVO_SUCCESS) return SALVO_SUCCESS;
  plan->placement = STREAMS_ALL;
  device_make_room(request->device);
  return take_device_memory(plan, 1);
}

salvo_status placement_choose(struct plan *plan) {
  struct device *device = plan->request.device;
  supply_measure(plan);
  const salvo_status status = device ? place_on_device(plan) : result_allocate(plan, NULL);
  if (device && acc_has_failed(device->acc)) return device_wait(device);
  TRY(status);
  if (device && plan->placement != RESIDENT) plan->request.context->statistics.streamed++;
  return supply_secure_host(plan);
}
