#include "device/programs.h"

#include "device/cache.h"

#include <fenv.h>
#include <stdlib.h>

static bool restores(struct device *device, struct acc_program program, const char *key) {
  struct acc_binary binary;
  if (!cache_read(device->settings->kernel_cache, key, &binary)) return false;
  const salvo_status status = device->acc->call->compiler->restore(device->acc, program, binary);
  free(binary.bytes);
  return status == SALVO_SUCCESS;
}

/* Some drivers generate their machine code only when it is to be saved. */
static salvo_status compile(struct device *device, struct acc_program program, const char *key) {
  const struct acc_compiler *compiler = device->acc->call->compiler;
  TRY(compiler->compile(device->acc, program));
  if (!*device->settings->kernel_cache || device->cache_has_failed) return SALVO_SUCCESS;
  struct acc_binary binary = {0};
  device->cache_has_failed =
      compiler->save(device->acc, program, &binary) != SALVO_SUCCESS ||
      cache_write(device->settings->kernel_cache, key, binary) != SALVO_SUCCESS;
  free(binary.bytes);
  if (device->cache_has_failed)
    settings_warn(device->settings,
                  "%.800s; each run will compile its kernels. Set SALVO_KERNEL_CACHE to another "
                  "folder, or to off",
                  salvo_error_message());
  return SALVO_SUCCESS;
}

/* Of many ranks that start at once, one compiles, and the others find its entry. */
static salvo_status build(struct device *device, struct acc_program program) {
  const char *folder = device->settings->kernel_cache;
  char key[ACC_KEY_BYTES];
  device->acc->call->compiler->identify(device->acc, program, key);
  if (*folder && restores(device, program, key)) return SALVO_SUCCESS;
  const int lock = *folder ? cache_lock(folder, key) : -1;
  salvo_status status = SALVO_SUCCESS;
  if (!*folder || !restores(device, program, key))
    TIMED(device->timers, TIMER_DEVICE_COMPILE, status = compile(device, program, key));
  cache_unlock(lock);
  return status;
}

static salvo_status build_both(struct device *device, salvo_type type) {
  if (!device->has_index_program) TRY(build(device, (struct acc_program){.has_type = false}));
  device->has_index_program = true;
  return build(device, (struct acc_program){true, type});
}

salvo_status device_load_kernels(struct device *device, salvo_type type,
                                 enum kernel_family family) {
  const struct acc_backend *call = device->acc->call;
  const bool needs_blas = family == FAMILY_LARGE;
  if (!needs_blas && !call->compiler) return SALVO_SUCCESS;
  /* A compiler raises floating-point exceptions, which the host code may trap. */
  fenv_t environment;
  feholdexcept(&environment);
  salvo_status status = SALVO_SUCCESS;
  TIMED(device->timers, TIMER_DEVICE_LOAD,
        status =
            needs_blas ? call->load_blas(device->acc, device->steps) : build_both(device, type));
  fesetenv(&environment);
  return status;
}
