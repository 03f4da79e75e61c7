#include "device/find.h"

#include <stdio.h>

static salvo_status consider(struct device *device, const struct acc_backend *backend, int number,
                             bool needs_gpu) {
  TRY(backend->describe(device->number = number, &device->info));
  if (needs_gpu && !device->info.is_gpu)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "%s is not a GPU, so only SALVO_BACKEND=%s takes it",
                device->info.name, backend_name(backend->id));
  return SALVO_SUCCESS;
}

/* Backwards, so that where none will do, the message is about the first. */
static int count_candidates(struct device *device, const struct acc_backend *backend, int count,
                            bool needs_gpu) {
  int candidates = 0;
  for (int number = count - 1; number >= 0; number--)
    candidates += consider(device, backend, number, needs_gpu) == SALVO_SUCCESS;
  return candidates;
}

/* Ranks take the usable GPUs in turn. Without any, a back end that was named may offer others. */
static salvo_status choose(struct device *device, const struct acc_backend *backend,
                           int node_rank) {
  const bool is_named = device->settings->options.backend == backend->id;
  const int *given = device->settings->options.device;
  int count = 0;
  if (!is_named && backend->look_for_gpu) TRY(backend->look_for_gpu());
  TRY(backend->count(&count));
  const int gpus = count_candidates(device, backend, count, true);
  if (gpus == 0 && !is_named) return SALVO_ERROR_UNAVAILABLE;
  if (given && *given >= count)
    return FAIL(SALVO_ERROR_ARGUMENT, "there is no device %d: %s has %d, numbered from 0", *given,
                backend_name(backend->id), count);
  if (given) return consider(device, backend, *given, !is_named);
  const int candidates = gpus > 0 ? gpus : count_candidates(device, backend, count, false);
  for (int number = 0, passed = 0; candidates > 0 && number < count; number++)
    if (consider(device, backend, number, gpus > 0) == SALVO_SUCCESS &&
        passed++ == node_rank % candidates)
      return SALVO_SUCCESS;
  return SALVO_ERROR_UNAVAILABLE;
}

static salvo_status open_backend(struct device *device, salvo_backend id, int node_rank) {
  const struct acc_backend *backend = acc_backend(id);
  if (!backend)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "this salvo was built without the %s back end",
                backend_name(id));
  TRY(choose(device, backend, node_rank));
  salvo_status status = SALVO_SUCCESS;
  TIMED(device->timers, TIMER_DEVICE_OPEN, status = backend->open(device->number, &device->acc));
  return status;
}

static void add_reason(struct device *device, const char *reason) {
  const size_t length = strlen(device->why_cpu);
  snprintf(device->why_cpu + length, sizeof device->why_cpu - length, "%s%s",
           length > 0 ? ", and " : "", reason);
}

salvo_status device_find(struct device *device, int node_rank) {
  const salvo_backend wanted = device->settings->options.backend;
  if (wanted > SALVO_BACKEND_CPU) return open_backend(device, wanted, node_rank);
  if (wanted == SALVO_BACKEND_CPU) {
    add_reason(device, "the settings ask for the CPU");
    return SALVO_SUCCESS;
  }
  for (salvo_backend id = SALVO_BACKEND_CUDA; id <= SALVO_BACKEND_OPENCL; id++) {
    if (!acc_backend(id)) continue;
    const salvo_status status = open_backend(device, id, node_rank);
    if (status == SALVO_SUCCESS) *device->why_cpu = '\0';
    if (status != SALVO_ERROR_UNAVAILABLE) return status;
    add_reason(device, salvo_error_message());
  }
  if (!*device->why_cpu) add_reason(device, "this salvo was built without a back end for GPUs");
  return SALVO_SUCCESS;
}
