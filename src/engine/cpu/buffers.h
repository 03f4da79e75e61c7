/* Panel buffers on the host. A local panel needs none if the matrix's own values can serve. */
#ifndef SALVO_ENGINE_CPU_BUFFERS_H
#define SALVO_ENGINE_CPU_BUFFERS_H

#include "engine/cpu/job.h"

/* How a side's panels get their values. Those that have deliveries take the first way. */
enum local_values {
  PACKED_WHEN_READY, /* by pack_own() */
  PACKED_ON_DEMAND,  /* by host_buffers_pack(), in the steps that cannot read the sources */
  LEFT_IN_SOURCES,   /* which every step reads, so that they need no buffer */
  LEFT_IN_PLACE      /* the offsets point into the matrix's values */
};

/* It starts as all zeros, apart from the job. */
struct host_buffers {
  const struct job *job;
  struct host_side {
    enum local_values local;
    int64_t bytes[PANEL_BUFFERS];
    const char *origin; /* of the present panel's offsets, if only its own blocks lie in place */
  } side[SIDES];
};

/* If a side's blocks are stored just as its panels need them, this rewrites the local panels'
 * offsets to point at them, and releases their sources. */
void host_buffers_try_in_place(struct host_buffers *buffers, int side);

/* Sets the message of each delivery that the matrix stores just as it would be packed, also of
 * this rank's own. */
void host_buffers_deliver_in_place(const struct host_buffers *buffers, int side);

/* Sets `bytes`, and the offsets of the deliveries that are packed to leave. */
void host_buffers_measure(struct host_buffers *buffers);

/* Grows a side's buffers. Those that are not needed, or all unless `is_used`, go back to the pool.
 */
salvo_status host_buffers_reserve(const struct host_buffers *buffers, int side, bool is_used);

/* The buffer of a step's panel, and that of deliveries. */
void *host_step_buffer(const struct host_buffers *buffers, int side, int64_t step);
void *host_delivery_buffer(const struct host_buffers *buffers, int side);

/* What this rank packs of a step's panel. */
struct packing_list own_blocks(const struct workload *load, int side, struct panel_pair pair);

/* Packs that into its step's buffer. */
void host_buffers_pack(const struct host_buffers *buffers, int side, struct panel_pair pair);

/* What the offsets of a ready panel count from. */
const void *host_panel_values(const struct host_buffers *buffers, int side, struct panel_pair pair);

/* Makes a message of a delivery that lies packed in the buffer of deliveries. */
void host_buffers_seal(const struct host_buffers *buffers, int side, struct delivery *delivery);

/* Completes the deliveries that have arrived in a step's buffer. The state is the host_buffers. */
void host_buffers_take_arrivals(void *state, int side, struct panel_pair pair);

struct panel_buffers host_buffers_lend(struct host_buffers *buffers);

#endif
