#include "matrix/mirror.h"

salvo_status mirror_create(struct mirror *mirror, salvo_context *context, struct device *device,
                           enum label label, int64_t count, int64_t each) {
  *mirror = (struct mirror){.label = label};
  if (__builtin_mul_overflow(count, each, &mirror->bytes)) mirror->bytes = INT64_MAX;
  if (device) return device_acquire(device, label, mirror->bytes, &mirror->device);
  mirror->host = host_alloc(&context->host, label, count, each);
  return mirror->host ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

void mirror_release(struct mirror *mirror, salvo_context *context) {
  host_free(&context->host, mirror->host);
  pool_release(&context->device.pool, mirror->device);
  *mirror = (struct mirror){0};
}

static salvo_status bring_to_host(struct mirror *mirror, salvo_context *context) {
  struct device *device = &context->device;
  if (mirror->host || !mirror->device) return SALVO_SUCCESS;
  void *host = host_alloc(&context->host, mirror->label, mirror->bytes, 1);
  if (!host) return SALVO_ERROR_MEMORY;
  device_download(device, mirror->label, host, region_memory(mirror->device), mirror->bytes);
  const salvo_status status = device_wait(device);
  /* Threads that look up blocks read this pointer without the lock. */
  if (status == SALVO_SUCCESS)
    __atomic_store_n(&mirror->host, host, __ATOMIC_RELEASE);
  else
    host_free(&context->host, host);
  return status;
}

salvo_status mirror_bring(struct mirror *mirror, salvo_context *context, struct device *device) {
  if (!device) return bring_to_host(mirror, context);
  if (mirror->device || !mirror->host) return SALVO_SUCCESS;
  TRY(device_acquire(device, mirror->label, mirror->bytes, &mirror->device));
  device_upload(device, mirror->label, region_memory(mirror->device), mirror->host, mirror->bytes);
  return SALVO_SUCCESS;
}

void mirror_keep_only(struct mirror *mirror, salvo_context *context, const struct device *device) {
  if (device) {
    host_free(&context->host, mirror->host);
    mirror->host = NULL;
  } else {
    pool_release(&context->device.pool, mirror->device);
    __atomic_store_n(&mirror->device, NULL, __ATOMIC_RELEASE);
  }
}

void mirror_shrink(struct mirror *mirror, salvo_context *context, int64_t bytes) {
  mirror->bytes = bytes;
  if (mirror->host) host_shrink(&context->host, mirror->host, bytes);
  if (mirror->device) pool_shrink(&context->device.pool, mirror->device, bytes);
}
