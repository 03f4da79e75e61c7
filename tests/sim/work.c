/* Copies and launches. After a fault, none is carried out. */
#include "sim/internal.h"

#include <string.h>

struct copy {
  void *to;
  const void *from;
  size_t bytes;
};

static void run_copy(const void *data) {
  const struct copy *copy = data;
  if (sim_sticky_error == cudaSuccess) memcpy(copy->to, copy->from, copy->bytes);
}

/* Pageable memory is read and written as late as pinned memory is. */
cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool uploads = kind == cudaMemcpyHostToDevice;
  sim_lock();
  sim_require_device_memory(uploads ? dst : src, count);
  const struct allocation *host = sim_find(uploads ? src : dst);
  if (host && host->kind != PINNED) sim_abort("the host's end of a copy is device memory");
  *(uploads ? &sim_counters.bytes_to_device : &sim_counters.bytes_from_device) += (int64_t)count;
  sim_enqueue(stream, run_copy, &(struct copy){dst, src, count}, sizeof(struct copy));
  return sim_unlock(cudaSuccess);
}

enum { ARGUMENT_WORDS = 64, MOST_SHARED_BYTES = 48 * 1024 };

struct launch {
  const struct sim_kernel *kernel;
  unsigned blocks, threads;
  size_t shared_bytes;
  bool faults;
  const void *argument[ARGUMENT_WORDS];
};

static void run_launch(const void *data) {
  const struct launch *launch = data;
  if (launch->faults) sim_sticky_error = cudaErrorIllegalAddress;
  if (sim_sticky_error == cudaSuccess && !sim.breaks_kernels)
    sim_run_grid(launch->kernel, launch->argument, launch->blocks, launch->threads,
                 launch->shared_bytes);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
  struct launch launch = {
      .kernel = func, .blocks = gridDim.x, .threads = blockDim.x, .shared_bytes = sharedMem};
  if (!func || gridDim.x == 0 || sharedMem > MOST_SHARED_BYTES ||
      launch.kernel->argument_bytes > sizeof launch.argument)
    sim_abort("a launch is malformed");
  memcpy(launch.argument, args[0], launch.kernel->argument_bytes);
  sim_lock();
  for (int word = 0; word < (int)(launch.kernel->argument_bytes / sizeof(void *)); word++)
    if (sim_find(launch.argument[word])) sim_require_device_memory(launch.argument[word], 0);
  launch.faults = sim_strikes(&sim.launches_to_fault);
  sim_enqueue(stream, run_launch, &launch, sizeof launch);
  return sim_unlock(cudaSuccess);
}
