#include "engine/cpu/buffers.h"

#include "base/tuning.h"

#include <assert.h>

/* ---- Panels in place ---- */

/* Returns whether the panel's values lie just as if it were packed. */
static bool point_at_sources(const struct panel *panel, int64_t element) {
  const int shift = __builtin_ctzll((uint64_t)element);
  const int64_t count = panel_block_count(panel);
  bool is_contiguous = count > 0;
#pragma omp parallel for schedule(static) reduction(&& : is_contiguous) if (count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < count; i++) {
    const int64_t offset = panel->sources[i].offset >> shift;
    is_contiguous &= offset - (panel->sources[0].offset >> shift) == panel->blocks[i].offset;
    panel->blocks[i].offset = (uint32_t)offset;
  }
  return is_contiguous;
}

salvo_status host_buffers_try_in_place(struct host_buffers *buffers, int side,
                                       struct scope *scope) {
  const struct job *job = buffers->job;
  const struct panel_set *set = &job->load->side[side];
  struct host_side *own = &buffers->side[side];
  if (!is_stored_as_needed(job, side)) return SALVO_SUCCESS;
  own->is_contiguous = SCOPE_ZEROED(scope, bool, job->load->slices);
  TRY(scope->status);
  own->local = LEFT_IN_PLACE;
  for (int64_t slice = 0; slice < job->load->slices; slice++)
    if (set->panels[slice].is_local)
      own->is_contiguous[slice] =
          point_at_sources(&set->panels[slice], type_bytes(job->problem->type));
  if (set->deliveries) return SALVO_SUCCESS;
  /* Nothing will be packed, so C can have the sources' memory. */
  refs_release(set->sources);
  for (int64_t slice = 0; slice < job->load->slices; slice++) set->panels[slice].sources = NULL;
  return SALVO_SUCCESS;
}

static bool is_sent_in_place(const struct host_buffers *buffers, int side,
                             struct delivery delivery) {
  const struct host_side *own = &buffers->side[side];
  return own->local == LEFT_IN_PLACE && own->is_contiguous[delivery.slice] &&
         delivery.elements == buffers->job->load->side[side].panels[delivery.slice].elements;
}

/* ---- Memory ---- */

void host_buffers_measure(struct host_buffers *buffers) {
  const struct workload *load = buffers->job->load;
  const int64_t element = type_bytes(buffers->job->problem->type);
  for (int side = 0; side < SIDES; side++) {
    const struct panel_set *set = &load->side[side];
    const enum local_values local = buffers->side[side].local;
    int64_t *bytes = buffers->side[side].bytes;
    for (int64_t step = 0; step < load->slices; step++) {
      const struct panel *panel = &set->panels[load->slice_of_step[step]];
      int64_t *held = &bytes[step % 2 ? PANEL_ODD_STEP : PANEL_EVEN_STEP];
      if (!panel->is_local || local == PACKED_WHEN_READY || local == PACKED_ON_DEMAND)
        *held = max64(*held, panel->elements * element);
      if (set->deliveries && !is_sent_in_place(buffers, side, set->deliveries[step]))
        bytes[PANEL_OUTGOING] =
            max64(bytes[PANEL_OUTGOING], set->deliveries[step].elements * element);
    }
  }
}

/* The host is done with a step's buffer before it readies the next panel. So it needs a second
 * buffer only to receive. */
static int buffer_of_step(const struct host_buffers *buffers, int side, int64_t step) {
  return step % 2 && buffers->job->load->side[side].deliveries ? PANEL_ODD_STEP : PANEL_EVEN_STEP;
}

salvo_status host_buffers_reserve(const struct host_buffers *buffers, int side, bool is_used) {
  const struct resources *resources = buffers->job->resources;
  const int64_t *measured = buffers->side[side].bytes;
  int64_t bytes[PANEL_BUFFERS] = {
      [PANEL_EVEN_STEP] = measured[PANEL_EVEN_STEP], [PANEL_OUTGOING] = measured[PANEL_OUTGOING]};
  int64_t *odd = &bytes[buffer_of_step(buffers, side, 1)];
  *odd = max64(*odd, measured[PANEL_ODD_STEP]);
  for (int i = 0; i < PANEL_BUFFERS; i++) {
    struct buffer *buffer = &resources->panels[side][i];
    const int64_t needed = is_used ? bytes[i] : 0;
    /* An idle buffer would keep its pages from the packed panels, which take its place. */
    if (needed == 0) buffer_release(resources->host, buffer);
    TRY(buffer_ensure_size(resources->host, buffer, LABEL_PANELS, needed, 0));
  }
  return SALVO_SUCCESS;
}

void *host_step_buffer(const struct host_buffers *buffers, int side, int64_t step) {
  return buffers->job->resources->panels[side][buffer_of_step(buffers, side, step)].data;
}

void *host_delivery_buffer(const struct host_buffers *buffers, int side) {
  return buffers->job->resources->panels[side][PANEL_OUTGOING].data;
}

/* ---- Values ---- */

static const char *stored_values(const struct host_buffers *buffers, int side) {
  return buffers->job->problem->operand[side].storage->values.host;
}

void host_buffers_pack(const struct host_buffers *buffers, int side, struct panel_pair pair) {
  job_pack(buffers->job, side, &buffers->job->load->side[side].panels[pair.slice], NULL,
           host_memory_at(host_step_buffer(buffers, side, pair.step)));
}

const void *host_panel_values(const struct host_buffers *buffers, int side,
                              struct panel_pair pair) {
  if (buffers->side[side].local == LEFT_IN_PLACE &&
      buffers->job->load->side[side].panels[pair.slice].is_local)
    return stored_values(buffers, side);
  return host_step_buffer(buffers, side, pair.step);
}

static const void *pack_delivery(void *state, int side, int64_t slice, const struct panel *part) {
  const struct host_buffers *buffers = state;
  assert(part->blocks != buffers->job->load->side[side].panels[slice].blocks);
  if (is_sent_in_place(buffers, side, (struct delivery){slice, part->elements}))
    return stored_values(buffers, side) +
           buffers->job->load->side[side].panels[slice].sources[0].offset;
  job_pack(buffers->job, side, part, NULL, host_memory_at(host_delivery_buffer(buffers, side)));
  return host_delivery_buffer(buffers, side);
}

static void *room_for(void *state, int side, int64_t step) {
  return host_step_buffer(state, side, step);
}

static void make_ready(void *state, int side, struct panel_pair pair) {
  const struct host_buffers *buffers = state;
  if (buffers->job->load->side[side].panels[pair.slice].is_local &&
      buffers->side[side].local == PACKED_WHEN_READY)
    host_buffers_pack(buffers, side, pair);
}

struct panel_buffers host_buffers_lend(struct host_buffers *buffers) {
  return (struct panel_buffers){buffers, pack_delivery, room_for, make_ready};
}
