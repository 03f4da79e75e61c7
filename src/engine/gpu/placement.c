#include "engine/gpu/placement.h"

#include "device/check.h"
#include "device/staging.h"

enum placement { RESIDENT, STREAMS_C, STREAMS_ALL };

struct attempt {
  const struct job *job;
  struct device *device;
  struct gpu_buffers *buffers;
  struct result *result;
  struct scope *scope;
};

static void set_places(const struct attempt *attempt, enum placement placement) {
  struct gpu_buffers *buffers = attempt->buffers;
  buffers->packs_on = placement == RESIDENT ? attempt->device : NULL;
  buffers->sends_from = attempt->device->feeds_mpi ? buffers->packs_on : NULL;
  buffers->multiplies_on = placement != STREAMS_ALL ? attempt->device : NULL;
}

struct batch_operands placement_operands(const struct gpu_buffers *buffers) {
  const struct problem *problem = buffers->host.job->problem;
  const struct resources *resources = buffers->host.job->resources;
  const bool has_large = resources->device->verdicts[problem->type][FAMILY_LARGE] == TRUSTED;
  return (struct batch_operands){.type = problem->type,
                                 .family = device_family(resources->device, problem->type),
                                 .large_edge =
                                     has_large ? resources->settings->device_large_edge : INT64_MAX,
                                 .largest_k = problem->extent[INNER].largest,
                                 .uses_windows = true,
                                 .streams_c = !buffers->packs_on,
                                 .streams_panels = !buffers->multiplies_on};
}

static salvo_status bring_matrices(const struct job *job, struct device *place) {
  for (int side = 0; side < SIDES; side++) {
    TRY(dual_bring(&job->problem->operand[side].storage->values, place));
    TRY(dual_bring(&job->load->side[side].sources->received, place));
  }
  if (place && !reads_old_c(job->problem)) return SALVO_SUCCESS;
  return dual_bring(&job->problem->c->values, place);
}

static salvo_status ensure_slots(const struct attempt *attempt, int threads) {
  const struct problem *problem = attempt->job->problem;
  const struct batch_operands operands = placement_operands(attempt->buffers);
  const int64_t bytes =
      batch_slot_bytes(&operands, problem->extent[ROWS].largest, problem->extent[COLS].largest);
  if (bytes / type_bytes(problem->type) > UINT32_MAX)
    return FAIL(SALVO_ERROR_TOO_LARGE, "blocks of %" PRId64 " bytes cannot be streamed to a device",
                bytes);
  return staging_ensure(attempt->device, threads, bytes);
}

/* Whether the placement would fit an empty device. Asking first spares the other matrices from
 * being evicted for nothing. */
static bool could_fit(const struct attempt *attempt) {
  const struct problem *problem = attempt->job->problem;
  const struct panel_set *sets = attempt->job->load->side;
  const struct device *device = attempt->device;
  const struct storage *a = problem->operand[SIDE_A].storage, *b = problem->operand[SIDE_B].storage;
  int64_t bytes = gpu_buffers_bytes(attempt->buffers) +
                  device->staging.slot_bytes * 2 * device->staging.channels_used;
  if (!attempt->buffers->packs_on) return bytes <= device->pool.limit;

  const bool keeps_old_c =
      reads_old_c(problem) && attempt->result->storage != problem->c && !c_is_an_operand(problem);
  const int64_t result_bytes = attempt->result->storage->elements * type_bytes(problem->type);
  bytes += a->values.bytes + (b != a) * b->values.bytes + keeps_old_c * problem->c->values.bytes +
           sets[SIDE_A].sources->received.bytes + sets[SIDE_B].sources->received.bytes +
           result_bytes;
  const int64_t largest = max64(max64(a->values.bytes, b->values.bytes), result_bytes);
  return bytes <= device->pool.limit && largest <= device->pool.backing.largest_slab;
}

static salvo_status try_placement(const struct attempt *attempt, enum placement placement,
                                  int threads) {
  set_places(attempt, placement);
  TRY(ensure_slots(attempt, threads));
  if (placement != STREAMS_ALL && !could_fit(attempt)) return SALVO_ERROR_MEMORY;
  TRY(gpu_buffers_reserve_device(attempt->buffers));
  if (placement != RESIDENT) return SALVO_SUCCESS;
  TRY(bring_matrices(attempt->job, attempt->device));
  return result_allocate(attempt->result, &gpu_engine, attempt->device, attempt->scope);
}

/* Undoes an attempt at RESIDENT. The matrices may then be evicted like any idle ones. */
static salvo_status leave_device(const struct attempt *attempt) {
  dual_release(&attempt->result->new_c.values);
  TRY(bring_matrices(attempt->job, NULL));
  for (int side = 0; side < SIDES; side++)
    dual_keep_only(&attempt->job->load->side[side].sources->received, NULL);
  attempt->device->nothing_is_busy = true;
  return SALVO_SUCCESS;
}

static salvo_status choose(const struct attempt *attempt) {
  const struct problem *problem = attempt->job->problem;
  struct device *device = attempt->device;
  const int threads = attempt->job->threads;
  /* Blocks that limits cut are trimmed on the host. */
  const bool may_reside = !c_is_limited(problem) && !problem->extent[INNER].is_limited;
  if (may_reside && try_placement(attempt, RESIDENT, threads) == SALVO_SUCCESS)
    return SALVO_SUCCESS;
  TRY(leave_device(attempt));
  /* The product would fit an empty device, so the pool is fragmented. Emptying it helps the next
   * products too.
   */
  if (may_reside && could_fit(attempt) && !acc_has_failed(device->acc)) {
    device_make_room(device);
    device->nothing_is_busy = false;
    if (try_placement(attempt, RESIDENT, threads) == SALVO_SUCCESS) return SALVO_SUCCESS;
    TRY(leave_device(attempt));
  }
  TRY(result_allocate(attempt->result, &cpu_engine, NULL, attempt->scope));
  for (enum placement placement = STREAMS_C; placement <= STREAMS_ALL; placement++)
    if (try_placement(attempt, placement, threads) == SALVO_SUCCESS) return SALVO_SUCCESS;
  device_make_room(device);
  return try_placement(attempt, STREAMS_ALL, 1);
}

salvo_status placement_choose(struct gpu_buffers *buffers, struct result *result,
                              struct scope *scope) {
  const struct job *job = buffers->host.job;
  struct device *device = job->resources->device;
  host_buffers_measure(&buffers->host);
  const salvo_status status = choose(&(struct attempt){job, device, buffers, result, scope});
  if (acc_has_failed(device->acc)) return device_wait(device);
  TRY(status);
  return gpu_buffers_reserve_host(buffers);
}
