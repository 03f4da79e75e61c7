/* Panel buffers on the host. A local panel needs none if the matrix's own values can serve. */
#ifndef SALVO_ENGINE_CPU_BUFFERS_H
#define SALVO_ENGINE_CPU_BUFFERS_H

#include "engine/cpu/job.h"

/* It starts as all zeros, apart from the job. */
struct host_buffers {
  const struct job *job;
  struct host_side {
    const void *in_place; /* the matrix's values, if the local panels' offsets point into them */
    bool *is_contiguous;  /* by slice: the panel lies in place just as if it were packed */
    /* make_ready() does not pack, as a coarse step reads the sources. For a step that stays fine,
     * the engine calls host_buffers_pack() itself. */
    bool packs_late;
    bool is_read_from_sources; /* in every step, so that local panels need no buffer */
    int64_t bytes[PANEL_BUFFERS];
  } side[SIDES];
};

/* If a side's blocks are stored just as its panels need them, this rewrites the local panels'
 * offsets to point at them. Unless panels leave this rank, it then also releases their sources. */
salvo_status host_buffers_try_in_place(struct host_buffers *buffers, int side, struct scope *scope);

/* Sets `bytes`. */
void host_buffers_measure(struct host_buffers *buffers);

/* Grows a side's buffers. Unless `is_used`, it only records that they hold nothing. */
salvo_status host_buffers_reserve(const struct host_buffers *buffers, int side, bool is_used);

/* The buffer of a step's panel, and that of deliveries. */
void *host_step_buffer(const struct host_buffers *buffers, int side, int64_t step);
void *host_delivery_buffer(const struct host_buffers *buffers, int side);

/* Packs a local panel into its step's buffer. */
void host_buffers_pack(const struct host_buffers *buffers, int side, struct panel_pair pair);

/* What the offsets of a ready panel count from. */
const void *host_panel_values(const struct host_buffers *buffers, int side, struct panel_pair pair);

struct panel_buffers host_buffers_lend(struct host_buffers *buffers);

#endif
