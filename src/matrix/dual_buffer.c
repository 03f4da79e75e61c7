#include "matrix/dual_buffer.h"

salvo_status dual_create(struct dual_buffer *dual, salvo_context *context, struct device *device,
                         enum label label, int64_t count, int64_t each) {
  *dual = (struct dual_buffer){.label = label};
  if (__builtin_mul_overflow(count, each, &dual->bytes)) dual->bytes = INT64_MAX;
  if (device) return device_acquire(device, label, dual->bytes, &dual->device);
  dual->host = host_alloc(&context->host, label, count, each);
  return dual->host ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

void dual_release(struct dual_buffer *dual, salvo_context *context) {
  host_free(&context->host, dual->host);
  pool_release(&context->device.pool, dual->device);
  *dual = (struct dual_buffer){0};
}

static salvo_status bring_to_host(struct dual_buffer *dual, salvo_context *context) {
  struct device *device = &context->device;
  if (dual->host || !dual->device) return SALVO_SUCCESS;
  void *host = host_alloc(&context->host, dual->label, dual->bytes, 1);
  if (!host) return SALVO_ERROR_MEMORY;
  device_download(device, dual->label, host, region_memory(dual->device), dual->bytes);
  const salvo_status status = device_wait(device);
  /* Threads that look up blocks read this pointer without the lock. */
  if (status == SALVO_SUCCESS)
    __atomic_store_n(&dual->host, host, __ATOMIC_RELEASE);
  else
    host_free(&context->host, host);
  return status;
}

salvo_status dual_bring(struct dual_buffer *dual, salvo_context *context, struct device *device) {
  if (!device) return bring_to_host(dual, context);
  if (dual->device || !dual->host) return SALVO_SUCCESS;
  TRY(device_acquire(device, dual->label, dual->bytes, &dual->device));
  device_upload(device, dual->label, region_memory(dual->device), dual->host, dual->bytes);
  return SALVO_SUCCESS;
}

void dual_keep_only(struct dual_buffer *dual, salvo_context *context, const struct device *device) {
  if (device) {
    host_free(&context->host, dual->host);
    dual->host = NULL;
  } else {
    pool_release(&context->device.pool, dual->device);
    __atomic_store_n(&dual->device, NULL, __ATOMIC_RELEASE);
  }
}

void dual_shrink(struct dual_buffer *dual, salvo_context *context, int64_t bytes) {
  dual->bytes = bytes;
  if (dual->host) host_shrink(&context->host, dual->host, bytes);
  if (dual->device) pool_shrink(&context->device.pool, dual->device, bytes);
}
