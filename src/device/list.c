/* The devices of all back ends, for programs that show them. */
#include "acc.h"
#include "base/sized.h"

#include <stdio.h>

static int entries_of(salvo_backend id) {
  const struct acc_backend *backend = acc_backend(id);
  int count = 0;
  return !backend ? 0 : backend->count(&count) == SALVO_SUCCESS ? count : 1;
}

int salvo_device_count(void) {
  return entries_of(SALVO_BACKEND_CUDA) + entries_of(SALVO_BACKEND_OPENCL);
}

static salvo_status describe(salvo_backend id, int number, salvo_device_info *info) {
  const struct acc_backend *backend = acc_backend(id);
  *info = (salvo_device_info){.backend = id, .number = -1};
  int count = 0;
  TRY(backend->count(&count));
  struct acc_info found;
  const salvo_status status = backend->describe(info->number = number, &found);
  info->memory_bytes = found.memory_bytes;
  info->is_gpu = found.is_gpu;
  snprintf(info->name, sizeof info->name, "%s", found.name);
  return status;
}

salvo_status salvo_get_device(int index, salvo_device_info *info) {
  REQUIRE_POINTER(info);
  int number = index;
  for (salvo_backend id = SALVO_BACKEND_CUDA; index >= 0 && id <= SALVO_BACKEND_OPENCL; id++) {
    const int entries = entries_of(id);
    if (number >= entries) {
      number -= entries;
      continue;
    }
    salvo_device_info ours;
    if (describe(id, number, &ours) != SALVO_SUCCESS)
      snprintf(ours.problem, sizeof ours.problem, "%s", salvo_error_message());
    return sized_export(info, SIZE_THROUGH(salvo_device_info, is_gpu), &ours, sizeof ours);
  }
  return FAIL(SALVO_ERROR_ARGUMENT, "there is no device entry %d among %d", index,
              salvo_device_count());
}
