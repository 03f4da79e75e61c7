/* The back end's table, and its thin calls: memory, streams, events and copies. */
#include "cuda/backend.h"

#include <nvtx3/nvToolsExt.h>

/* An allocation also reports an earlier kernel's fault, which must not pass for a refusal. */
static bool granted(struct cuda *cuda, cudaError_t error) {
  if (error != cudaErrorMemoryAllocation) cuda_check(cuda, error, "allocate memory");
  return cuda_try(error);
}

static int64_t free_bytes(struct acc *acc) {
  void *const previous = cuda_enter(acc);
  size_t bytes = 0, total = 0;
  const bool is_known = cuda_try(cudaMemGetInfo(&bytes, &total));
  cuda_leave(acc, previous);
  return is_known ? (int64_t)bytes : -1;
}

static void *allocate(struct acc *acc, int64_t bytes) {
  void *const previous = cuda_enter(acc);
  void *handle = NULL;
  if (!granted(cuda_of(acc), cudaMalloc(&handle, (size_t)bytes))) handle = NULL;
  cuda_leave(acc, previous);
  return handle;
}

static void release(struct acc *acc, void *handle) {
  CUDA_CALL(acc, "free memory", cudaFree(handle));
}

/* Systems refuse to pin with all kinds of codes, so none counts as the device's failure. */
static void *allocate_pinned(struct acc *acc, int64_t bytes) {
  void *const previous = cuda_enter(acc);
  void *memory = NULL;
  if (!cuda_try(cudaHostAlloc(&memory, (size_t)bytes, cudaHostAllocDefault))) memory = NULL;
  cuda_leave(acc, previous);
  return memory;
}

static void free_pinned(struct acc *acc, void *memory) {
  CUDA_CALL(acc, "free pinned memory", cudaFreeHost(memory));
}

/* A private pool, as the default one is the host code's. Unless its threshold is raised, a pool
 * gives everything back at each synchronisation. */
static salvo_status set_up_ordered(struct acc *acc, int64_t kept) {
  struct cuda *cuda = cuda_of(acc);
  const struct cudaMemPoolProps properties = {
      .allocType = cudaMemAllocationTypePinned,
      .location = {.type = cudaMemLocationTypeDevice, .id = cuda->number}};
  uint64_t threshold = (uint64_t)kept;
  cudaMemPool_t pool = NULL;
  void *const previous = cuda_enter(&cuda->acc);
  if (!cuda->pool && cuda_try(cudaMemPoolCreate(&pool, &properties))) cuda->pool = pool;
  const bool opened =
      cuda->pool &&
      cuda_try(cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  cuda_leave(&cuda->acc, previous);
  return opened ? SALVO_SUCCESS : SALVO_ERROR_UNAVAILABLE;
}

static void *allocate_ordered(struct acc *acc, acc_stream *stream, int64_t bytes) {
  struct cuda *cuda = cuda_of(acc);
  void *const previous = cuda_enter(&cuda->acc);
  void *handle = NULL;
  if (!granted(cuda,
               cudaMallocFromPoolAsync(&handle, (size_t)bytes, cuda->pool, (cudaStream_t)stream)))
    handle = NULL;
  cuda_leave(&cuda->acc, previous);
  return handle;
}

static void free_ordered(struct acc *acc, acc_stream *stream, void *handle) {
  CUDA_CALL(acc, "free memory", cudaFreeAsync(handle, (cudaStream_t)stream));
}

static void trim_ordered(struct acc *acc) {
  CUDA_CALL(acc, "trim its memory pool", cudaMemPoolTrimTo(cuda_of(acc)->pool, 0));
}

static int64_t ordered_bytes(struct acc *acc) {
  uint64_t bytes = 0;
  CUDA_CALL(acc, "measure its memory pool",
            cudaMemPoolGetAttribute(cuda_of(acc)->pool, cudaMemPoolAttrReservedMemCurrent, &bytes));
  return (int64_t)bytes;
}

/* Non-blocking, so that the host code's default stream neither waits for ours nor holds them up. A
 * lower number is a higher priority, and one out of range is clamped. */
static acc_stream *create_stream(struct acc *acc, bool is_urgent) {
  cudaStream_t stream = NULL;
  void *const previous = cuda_enter(acc);
  if (!granted(cuda_of(acc),
               cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, is_urgent ? -1 : 0)))
    stream = NULL;
  cuda_leave(acc, previous);
  return (acc_stream *)stream;
}

static void destroy_stream(struct acc *acc, acc_stream *stream) {
  if (stream) CUDA_CALL(acc, "destroy a stream", cudaStreamDestroy((cudaStream_t)stream));
}

static acc_event *create_event(struct acc *acc, bool is_timed) {
  cudaEvent_t event = NULL;
  void *const previous = cuda_enter(acc);
  if (!granted(cuda_of(acc), cudaEventCreateWithFlags(&event, is_timed ? cudaEventDefault
                                                                       : cudaEventDisableTiming)))
    event = NULL;
  cuda_leave(acc, previous);
  return (acc_event *)event;
}

static void destroy_event(struct acc *acc, acc_event *event) {
  if (event) CUDA_CALL(acc, "destroy an event", cudaEventDestroy((cudaEvent_t)event));
}

static void record(struct acc *acc, acc_stream *stream, acc_event *event) {
  CUDA_CALL(acc, "record an event", cudaEventRecord((cudaEvent_t)event, (cudaStream_t)stream));
}

static void stream_await(struct acc *acc, acc_stream *stream, acc_event *event) {
  CUDA_CALL(acc, "order two streams",
            cudaStreamWaitEvent((cudaStream_t)stream, (cudaEvent_t)event, 0));
}

static void host_await(struct acc *acc, acc_event *event) {
  CUDA_CALL(acc, "finish its work", cudaEventSynchronize((cudaEvent_t)event));
}

static void finish(struct acc *acc, acc_stream *stream) {
  CUDA_CALL(acc, "finish its work", cudaStreamSynchronize((cudaStream_t)stream));
}

static double kernel_seconds(struct acc *acc, acc_event *before, acc_event *after) {
  float milliseconds = 0;
  CUDA_CALL(acc, "time a kernel",
            cudaEventElapsedTime(&milliseconds, (cudaEvent_t)before, (cudaEvent_t)after));
  return 1e-3 * (double)milliseconds;
}

static void upload(struct acc *acc, acc_stream *stream, struct acc_memory to, const void *from,
                   int64_t bytes) {
  if (bytes == 0 || acc_has_failed(acc)) return;
  CUDA_CALL(acc, "upload",
            cudaMemcpyAsync(cuda_address(to), from, (size_t)bytes, cudaMemcpyHostToDevice,
                            (cudaStream_t)stream));
}

static void download(struct acc *acc, acc_stream *stream, void *to, struct acc_memory from,
                     int64_t bytes) {
  if (bytes == 0 || acc_has_failed(acc)) return;
  CUDA_CALL(acc, "download",
            cudaMemcpyAsync(to, cuda_address(from), (size_t)bytes, cudaMemcpyDeviceToHost,
                            (cudaStream_t)stream));
}

static void start_range(const char *name) {
  nvtxRangePushA(name);
}

static void stop_range(void) {
  nvtxRangePop();
}

const struct acc_backend acc_cuda = {.id = SALVO_BACKEND_CUDA,
                                     .count = cuda_count,
                                     .hosts_choice = cuda_hosts_choice,
                                     .describe = cuda_describe,
                                     .open = cuda_open,
                                     .close = cuda_close,
                                     .free_bytes = free_bytes,
                                     .allocate = allocate,
                                     .free = release,
                                     .allocate_pinned = allocate_pinned,
                                     .free_pinned = free_pinned,
                                     .set_up_ordered = set_up_ordered,
                                     .allocate_ordered = allocate_ordered,
                                     .free_ordered = free_ordered,
                                     .trim_ordered = trim_ordered,
                                     .ordered_bytes = ordered_bytes,
                                     .create_stream = create_stream,
                                     .destroy_stream = destroy_stream,
                                     .create_event = create_event,
                                     .destroy_event = destroy_event,
                                     .record = record,
                                     .stream_await = stream_await,
                                     .host_await = host_await,
                                     .finish = finish,
                                     .kernel_seconds = kernel_seconds,
                                     .upload = upload,
                                     .download = download,
                                     .launch = cuda_launch,
                                     .load_blas = cuda_load_blas,
                                     .gemm = cuda_gemm,
                                     .address = cuda_address,
                                     .enter = cuda_enter,
                                     .leave = cuda_leave,
                                     .start_range = start_range,
                                     .stop_range = stop_range};
