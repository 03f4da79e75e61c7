#include "storage/dual_buffer.h"

#include "device/transfer.h"

salvo_status dual_create(struct dual_buffer *dual, struct pool *host_pool, struct device *place,
                         enum label label, int64_t count, int64_t each) {
  *dual = (struct dual_buffer){.label = label, .host_pool = host_pool, .owner = place};
  if (__builtin_mul_overflow(count, each, &dual->bytes)) dual->bytes = INT64_MAX;
  if (place) return device_acquire(place, label, dual->bytes, &dual->device);
  dual->host = host_alloc(host_pool, label, count, each);
  return dual->host ? SALVO_SUCCESS : SALVO_ERROR_MEMORY;
}

void dual_borrow(struct dual_buffer *dual, struct pool *host_pool, void *host, int64_t bytes) {
  *dual = (struct dual_buffer){.host = host,
                               .bytes = bytes,
                               .label = LABEL_VALUES,
                               .is_borrowed = true,
                               .host_pool = host_pool};
}

static void release_host(struct dual_buffer *dual) {
  if (!dual->is_borrowed) host_free(dual->host_pool, dual->host);
  dual->host = NULL;
  dual->is_borrowed = false;
}

void dual_release(struct dual_buffer *dual) {
  release_host(dual);
  if (dual->device) pool_release(&dual->owner->pool, dual->device);
  *dual = (struct dual_buffer){0};
}

static salvo_status bring_to_host(struct dual_buffer *dual) {
  if (dual->host || !dual->device) return SALVO_SUCCESS;
  void *host = host_alloc(dual->host_pool, dual->label, dual->bytes, 1);
  if (!host) return SALVO_ERROR_MEMORY;
  device_download(dual->owner, dual->label, host, region_memory(dual->device), dual->bytes);
  const salvo_status status = device_wait(dual->owner);
  /* Threads that look up blocks read this pointer without the lock. */
  if (status == SALVO_SUCCESS)
    __atomic_store_n(&dual->host, host, __ATOMIC_RELEASE);
  else
    host_free(dual->host_pool, host);
  return status;
}

salvo_status dual_bring(struct dual_buffer *dual, struct device *place) {
  if (!place) return bring_to_host(dual);
  if (dual->device || !dual->host) return SALVO_SUCCESS;
  dual->owner = place;
  TRY(device_acquire(place, dual->label, dual->bytes, &dual->device));
  device_upload(place, dual->label, region_memory(dual->device), dual->host, dual->bytes);
  return SALVO_SUCCESS;
}

void dual_keep_only(struct dual_buffer *dual, const struct device *place) {
  if (place) {
    release_host(dual);
  } else if (dual->device) {
    pool_release(&dual->owner->pool, dual->device);
    __atomic_store_n(&dual->device, NULL, __ATOMIC_RELEASE);
  }
}

void dual_shrink(struct dual_buffer *dual, int64_t bytes) {
  dual->bytes = bytes;
  if (dual->host && !dual->is_borrowed) host_shrink(dual->host_pool, dual->host, bytes);
  if (dual->device) pool_shrink(&dual->owner->pool, dual->device, bytes);
}
