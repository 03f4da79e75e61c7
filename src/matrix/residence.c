#include "matrix/residence.h"

#include "device/life_cycle.h"
#include "matrix/symmetry.h"

static bool evict_one(void *state) {
  salvo_context *context = state;
  salvo_matrix *idlest = NULL;
  for (salvo_matrix *matrix = context->matrices; matrix; matrix = matrix->older)
    if (matrix->storage.values.device &&
        (matrix->last_use < context->operations || context->device.nothing_is_busy) &&
        (!idlest || matrix->last_use < idlest->last_use))
      idlest = matrix;
  if (!idlest || matrix_to_host(idlest, SALVO_READ_WRITE) != SALVO_SUCCESS) return false;
  context->statistics.evictions++;
  return true;
}

void residence_enrol(salvo_matrix *matrix) {
  salvo_context *context = matrix->context;
  matrix->older = context->matrices;
  if (matrix->older) matrix->older->newer = matrix;
  context->matrices = matrix;
  context->device.evict = evict_one;
  context->device.evict_state = context;
}

void residence_withdraw(salvo_matrix *matrix) {
  *(matrix->newer ? &matrix->newer->older : &matrix->context->matrices) = matrix->older;
  if (matrix->older) matrix->older->newer = matrix->newer;
}

void residence_hold(salvo_context *context, const salvo_matrix *const *matrices, int count) {
  context->operations++;
  context->device.nothing_is_busy = false;
  for (int i = 0; i < count; i++) {
    salvo_matrix *matrix = (salvo_matrix *)matrices[i];
    if (!matrix) continue;
    struct storage *storage = &matrix->storage;
    matrix->last_use = context->operations;
    if (storage->is_lent && storage->copied_in_call != context->timers.outermost)
      storage_keep_only(storage, NULL);
    storage->copied_in_call = context->timers.outermost;
  }
}

void residence_end_loan(salvo_matrix *matrix) {
  if (matrix->storage.is_lent) storage_keep_only(&matrix->storage, NULL);
  matrix->storage.is_lent = false;
}

salvo_status matrix_to_host(const salvo_matrix *matrix, salvo_access access) {
  salvo_context *context = matrix->context;
  struct dual_buffer *values = &matrix_storage(matrix)->values;
  if (!__atomic_load_n(&matrix->storage.scattered, __ATOMIC_ACQUIRE) &&
      (!__atomic_load_n(&values->device, __ATOMIC_ACQUIRE) ||
       (access == SALVO_READ && __atomic_load_n(&values->host, __ATOMIC_ACQUIRE))))
    return SALVO_SUCCESS;
  pthread_mutex_lock(&context->host.lock);
  team_guard_begin(&context->team_guard, &context->settings);
  const salvo_status status = storage_bring(matrix_storage(matrix), NULL);
  team_guard_end(&context->team_guard);
  if (status == SALVO_SUCCESS && access == SALVO_READ_WRITE)
    storage_keep_only(matrix_storage(matrix), NULL);
  pthread_mutex_unlock(&context->host.lock);
  return status;
}

static salvo_status to_device(salvo_matrix *matrix) {
  salvo_context *context = matrix->context;
  struct device *device = &context->device;
  const struct sparse sparse = matrix_sparse(matrix);
  residence_hold(context, (const salvo_matrix *[]){matrix}, 1);
  team_guard_begin(&context->team_guard, &context->settings);
  salvo_status status = gpu_begin(context_resources(context), matrix->type);
  if (status == SALVO_SUCCESS && device_is_usable(device)) status = gpu_place(device, &sparse);
  if (status == SALVO_SUCCESS && device_is_usable(device)) status = device_wait(device);
  device_end(device);
  team_guard_end(&context->team_guard);
  return status;
}

salvo_status salvo_matrix_place(salvo_matrix *matrix, salvo_memory_space space) {
  REQUIRE_POINTER(matrix);
  TRY(matrix_check_not_lost(matrix));
  if (space == SALVO_MEMORY_HOST) return matrix_to_host(matrix, SALVO_READ_WRITE);
  if (space == SALVO_MEMORY_DEVICE) return to_device(matrix);
  return FAIL(SALVO_ERROR_ARGUMENT,
              "a matrix is placed in SALVO_MEMORY_HOST or SALVO_MEMORY_DEVICE, not in %d",
              (int)space);
}
