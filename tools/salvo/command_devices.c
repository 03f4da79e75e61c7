#include "run.h"

static const char *verdict(const salvo_device_info *device) {
  if (*device->problem) return "unusable: ";
  return device->is_gpu ? "usable" : "usable, but not a GPU, so SALVO_BACKEND=auto leaves it";
}

enum outcome command_devices(char **words) {
  static const char *const backends[] = {
      [SALVO_BACKEND_CUDA] = "cuda", [SALVO_BACKEND_OPENCL] = "opencl"};
  if (*words)
    return COMPLAIN(BAD_INPUT, "devices takes no arguments, so \"%s\" is one too many", *words);
  say("built with: %s", salvo_features());
  say("cpu: usable");
  const int count = salvo_device_count();
  for (int i = 0; i < count; i++) {
    salvo_device_info device = {.size = sizeof device};
    if (salvo_get_device(i, &device) != SALVO_SUCCESS)
      return COMPLAIN(FAILED, "%s", salvo_error_message());
    if (device.number < 0)
      say("%s: no devices: %s", backends[device.backend], device.problem);
    else
      say("%s %d: %s, %.1f GiB, %s%s", backends[device.backend], device.number, device.name,
          (double)device.memory_bytes / (1 << 30), verdict(&device), device.problem);
  }
  return SUCCEEDED;
}
