/* Finding, opening and visiting devices. */
#include "cuda/backend.h"
#include "library.h"

#include <stdio.h>
#include <stdlib.h>

/* What CUDA and cuBLAS align to. */
enum { CUDA_ALIGNMENT = 256 };

bool cuda_try(cudaError_t error) {
  if (error == cudaSuccess) return true;
  /* The error would otherwise meet the host code's next check of its own. */
  cudaGetLastError();
  set_message("%s (CUDA error %d)", cudaGetErrorString(error), (int)error);
  return false;
}

bool cuda_check(struct cuda *cuda, cudaError_t error, const char *action) {
  if (error == cudaSuccess) return true;
  cudaGetLastError();
  acc_fail(&cuda->acc, "CUDA device %d failed to %s: %s (CUDA error %d)", cuda->number, action,
           cudaGetErrorString(error), (int)error);
  return false;
}

/* The runtime works in whichever context is current. cudaSetDevice() would not do here: a thread
 * that never used CUDA is said to be on device 0, and going back there would give every rank a
 * context on it, of some hundred megabytes. */
void *cuda_enter(struct acc *acc) {
  const struct cuda *cuda = cuda_of(acc);
  void *previous = NULL;
  cuda->get_context(&previous);
  if (previous != cuda->context) cuda->set_context(cuda->context);
  return previous;
}

void cuda_leave(struct acc *acc, void *previous) {
  if (previous != cuda_of(acc)->context) cuda_of(acc)->set_context(previous);
}

static salvo_status find_in_driver(const char *name, void *function) {
  enum { CONTEXT_API_VERSION = 12000 };
  void *address = NULL;
#if CUDART_VERSION >= 12050
  const cudaError_t error = cudaGetDriverEntryPointByVersion(name, &address, CONTEXT_API_VERSION,
                                                             cudaEnableDefault, NULL);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
#endif
  if (!cuda_try(error)) return SALVO_ERROR_UNAVAILABLE;
  if (!address) return FAIL(SALVO_ERROR_UNAVAILABLE, "the CUDA driver has no %s", name);
  memcpy(function, &address, sizeof address);
  return SALVO_SUCCESS;
}

/* The runtime refuses an old driver before it looks for a device, and a cluster's nodes without a
 * GPU often have the driver too. The library stays loaded, as the runtime has it open anyway. */
static bool driver_finds_no_device(void) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  int (*initialise)(unsigned flags) = NULL;
  return library && library_find(library, "cuInit", &initialise) &&
         initialise(0) == cudaErrorNoDevice;
}

salvo_status cuda_count(int *count) {
  *count = 0;
  const cudaError_t error = cudaGetDeviceCount(count);
  int driver = 0;
  if (cuda_try(error) && *count > 0) return SALVO_SUCCESS;
  *count = 0;
  if (error == cudaSuccess) return FAIL(SALVO_ERROR_UNAVAILABLE, "CUDA finds no device");
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "no CUDA driver is installed");
  if (error == cudaErrorNoDevice || error == cudaErrorStubLibrary || driver_finds_no_device())
    return FAIL(SALVO_ERROR_UNAVAILABLE, "CUDA finds no device: %s", salvo_error_message());
  if (error == cudaErrorInsufficientDriver)
    return FAIL(SALVO_ERROR_DEVICE,
                "the driver is for CUDA %d.%d, and this salvo was built with CUDA %d",
                driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  return FAIL(SALVO_ERROR_DEVICE, "the CUDA driver does not start: %s", salvo_error_message());
}

/* cudaGetDevice() says 0 also where nothing was chosen, but choosing a device creates its context.
 * If this thread has no context, the choice may be another thread's. */
int cuda_hosts_choice(int count) {
  int (*get_device)(int *device, int number) = NULL;
  int (*get_current)(int *device) = NULL;
  int (*get_state)(int device, unsigned *flags, int *is_active) = NULL;
  if (find_in_driver("cuDeviceGet", &get_device) != SALVO_SUCCESS ||
      find_in_driver("cuCtxGetDevice", &get_current) != SALVO_SUCCESS ||
      find_in_driver("cuDevicePrimaryCtxGetState", &get_state) != SALVO_SUCCESS)
    return -1;
  int current_device = 0, current = -1, active = -1, actives = 0;
  const bool has_current = get_current(&current_device) == 0;
  for (int number = 0; number < count; number++) {
    int device = 0, is_active = 0;
    unsigned flags = 0;
    if (get_device(&device, number) != 0) continue;
    if (has_current && device == current_device) current = number;
    if (get_state(device, &flags, &is_active) != 0 || !is_active) continue;
    active = number;
    actives++;
  }
  /* A library that visits every device, as MPICH does when it starts, goes back to device 0. */
  if (current == 0 && actives == count) return -1;
  return has_current ? current : actives == 1 ? active : -1;
}

/* The driver's UUID is documented to tell the MIG instances of one GPU apart. */
static uint64_t identity_of(int number, cudaUUID_t uuid) {
  int (*get_device)(int *device, int number) = NULL;
  int (*get_uuid)(cudaUUID_t * uuid, int device) = NULL;
  int device = 0;
  if (find_in_driver("cuDeviceGet", &get_device) == SALVO_SUCCESS &&
      find_in_driver("cuDeviceGetUuid", &get_uuid) == SALVO_SUCCESS &&
      get_device(&device, number) == 0)
    get_uuid(&uuid, device);
  return fingerprint_bytes(0, uuid.bytes, sizeof uuid.bytes);
}

salvo_status cuda_describe(int number, struct acc_info *info) {
  struct cudaDeviceProp properties;
  *info = (struct acc_info){
      .is_gpu = true, .largest_allocation = INT64_MAX, .alignment = CUDA_ALIGNMENT};
  if (!cuda_try(cudaGetDeviceProperties(&properties, number))) return SALVO_ERROR_UNAVAILABLE;
  snprintf(info->name, sizeof info->name, "%.*s", ACC_NAME_BYTES - 1, properties.name);
  info->identity = identity_of(number, properties.uuid);
  info->memory_bytes = (int64_t)properties.totalGlobalMem;
  info->has_tensor_cores = properties.major >= 8;
  /* Only sm_80, sm_90 and sm_100 are built for doubles. */
  info->has_slow_tensor_cores =
      info->has_tensor_cores && (properties.minor > 0 || properties.major > 10);
  info->has_ordered_allocator = properties.memoryPoolsSupported;
  if (10 * properties.major + properties.minor < SALVO_OLDEST_ARCHITECTURE)
    return FAIL(SALVO_ERROR_UNAVAILABLE,
                "%s has compute capability %d.%d, and this salvo was built for sm_%d and later",
                info->name, properties.major, properties.minor, SALVO_OLDEST_ARCHITECTURE);
  return SALVO_SUCCESS;
}

static salvo_status start(struct cuda *cuda) {
  TRY(find_in_driver("cuCtxGetCurrent", &cuda->get_context));
  TRY(find_in_driver("cuCtxSetCurrent", &cuda->set_context));
  int (*get_device)(int *device, int number) = NULL;
  int (*retain_context)(void **context, int device) = NULL;
  TRY(find_in_driver("cuDevicePrimaryCtxRelease", &cuda->release_context));
  TRY(find_in_driver("cuDevicePrimaryCtxRetain", &retain_context));
  TRY(find_in_driver("cuDeviceGet", &get_device));
  int code = get_device(&cuda->driver_device, cuda->number);
  if (code == 0) code = retain_context(&cuda->context, cuda->driver_device);
  /* The driver and the runtime number their common errors alike. */
  if (code != 0)
    return FAIL(SALVO_ERROR_UNAVAILABLE, "CUDA device %d cannot be opened: %s (CUDA error %d)",
                cuda->number, cudaGetErrorString((cudaError_t)code), code);
  return SALVO_SUCCESS;
}

salvo_status cuda_open(int number, struct acc **acc) {
  struct cuda *cuda = calloc(1, sizeof *cuda);
  if (!cuda) return FAIL(SALVO_ERROR_MEMORY, "no memory to open CUDA device %d", number);
  cuda->acc.call = acc_backend(SALVO_BACKEND_CUDA);
  cuda->number = number;
  const salvo_status status = start(cuda);
  if (status == SALVO_SUCCESS)
    *acc = &cuda->acc;
  else
    free(cuda);
  return status;
}

void cuda_close(struct acc *acc) {
  struct cuda *cuda = cuda_of(acc);
  cuda_unload_blas(cuda);
  if (cuda->pool) CUDA_CALL(acc, "destroy its memory pool", cudaMemPoolDestroy(cuda->pool));
  cuda->release_context(cuda->driver_device);
  free(cuda);
}
