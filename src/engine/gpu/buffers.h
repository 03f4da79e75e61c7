/* The GPU engine's panel buffers. A panel is packed where its operand lies, travels where MPI can
 * take it, and is multiplied where it fits. Between those places it is copied. */
#ifndef SALVO_ENGINE_GPU_BUFFERS_H
#define SALVO_ENGINE_GPU_BUFFERS_H

#include "device/batch.h"
#include "engine/cpu/buffers.h"

struct gpu_buffers {
  struct host_buffers host;
  /* The three places; NULL is the host. They are set by placement.h. */
  struct device *packs_on, *sends_from, *multiplies_on;
  /* The first thread's batch. During a step, it must give up its slot before a panel can be copied.
   */
  struct batch *first_batch;
};

/* The device memory that the buffers need. */
int64_t gpu_buffers_bytes(const struct gpu_buffers *buffers);

salvo_status gpu_buffers_reserve_device(const struct gpu_buffers *buffers);
salvo_status gpu_buffers_reserve_host(const struct gpu_buffers *buffers);

/* Where a step's stacks find a ready panel. */
struct acc_memory gpu_panel_values(const struct gpu_buffers *buffers, int side, int64_t step);

struct panel_buffers gpu_buffers_lend(struct gpu_buffers *buffers);

#endif
