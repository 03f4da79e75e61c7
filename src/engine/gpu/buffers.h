/* The panel buffers of a product that lies on the device. A panel is packed there, and passes
 * through the host unless MPI takes device memory. */
#ifndef SALVO_ENGINE_GPU_BUFFERS_H
#define SALVO_ENGINE_GPU_BUFFERS_H

#include "engine/cpu/buffers.h"

/* Takes the memory on the device, and on the host where that is needed. */
salvo_status gpu_buffers_reserve(struct host_buffers *buffers);

/* Where a step finds a ready panel. */
struct acc_memory gpu_panel_values(const struct device *device, int side, int64_t step);

struct panel_buffers gpu_buffers_lend(struct host_buffers *buffers);

#endif
