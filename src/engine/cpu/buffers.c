#include "engine/cpu/buffers.h"

#include "base/tuning.h"
#include "engine/common/singles.h"

#include <stdlib.h>

/* The offset of a delivery that is sent from the matrix's own values. */
enum { SENT_IN_PLACE = -1 };

static const char *stored_values(const struct host_buffers *buffers, int side) {
  return buffers->job->problem->operand[side].storage->values.host;
}

/* ---- Blocks in place ---- */

void host_buffers_try_in_place(struct host_buffers *buffers, int side) {
  const struct job *job = buffers->job;
  const struct panel_set *set = &job->load->side[side];
  const int shift = __builtin_ctzll((uint64_t)type_bytes(job->problem->type));
  if (!is_stored_as_needed(job, side)) return;
  buffers->side[side].local = LEFT_IN_PLACE;
  for (struct panel *panel = set->panels; panel < set->panels + job->load->slices; panel++) {
    const int64_t count = panel_block_count(panel);
#pragma omp parallel for schedule(static) if (count >= PARALLEL_BLOCKS)
    for (int64_t i = 0; i < count; i++)
      panel->blocks[i].offset = (uint32_t)(panel->sources[i].offset >> shift);
    panel->sources = NULL;
  }
  /* Nothing will be packed, so C can have the sources' memory. */
  refs_release(set->sources);
}

/* Where the matrix has a delivery's blocks just as they would be packed, or NULL. */
static const char *stored_run(const struct host_buffers *buffers, int side,
                              const struct delivery *delivery) {
  if (delivery->count == 0 || delivery->singles > 0) return NULL;
  const struct block_ref *refs = buffers->job->load->side[side].sources->refs;
  const int64_t element = type_bytes(buffers->job->problem->type);
  const int64_t first = refs[delivery->picks[0].source].offset;
  for (const struct pick *pick = delivery->picks; pick < delivery->picks + delivery->count; pick++)
    if (refs[pick->source].offset != first + pick->offset * element) return NULL;
  return stored_values(buffers, side) + first;
}

void host_buffers_deliver_in_place(const struct host_buffers *buffers, int side) {
  const struct workload *load = buffers->job->load;
  for (int64_t step = 0; is_stored_as_needed(buffers->job, side) && step < load->slices; step++) {
    struct traffic *traffic = &load->side[side].traffic[step];
    traffic->own.message = stored_run(buffers, side, &traffic->own);
    for (int64_t i = 0; i < traffic->leaving_count; i++) {
      struct delivery *delivery = &traffic->leaving[i];
      delivery->message = stored_run(buffers, side, delivery);
      if (delivery->message) delivery->offset = SENT_IN_PLACE;
    }
  }
}

/* A panel's offsets count from one address. Its own blocks need no copy if 32 bits reach both them
 * and the buffer of the others. Returns that address, or NULL. */
static const char *point_at_own(const struct host_buffers *buffers, int side,
                                struct panel_pair pair) {
  const struct panel_set *set = &buffers->job->load->side[side];
  const struct panel *panel = &set->panels[pair.slice];
  if (!set->traffic || !set->traffic[pair.step].own.message) return NULL;
  const struct delivery *own = &set->traffic[pair.step].own;
  if (own->elements == panel->elements) return own->message;
  const char *buffer = host_step_buffer(buffers, side, pair.step);
  const int64_t element = type_bytes(buffers->job->problem->type);
  const int64_t apart = (intptr_t)buffer - (intptr_t)own->message;
  if (apart % element != 0 || llabs(apart) / element + panel->elements > UINT32_MAX) return NULL;
  const uint32_t shift = (uint32_t)(llabs(apart) / element);
  const int64_t count = panel_block_count(panel);
#pragma omp parallel for schedule(static) if (count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < count; i++)
    if ((panel->blocks[i].offset < own->elements) == (apart < 0)) panel->blocks[i].offset += shift;
  return apart < 0 ? buffer : own->message;
}

/* ---- Memory ---- */

/* Returns their elements. */
static int64_t place_deliveries(const struct traffic *traffic) {
  int64_t elements = 0;
  for (int64_t i = 0; i < traffic->leaving_count; i++) {
    if (traffic->leaving[i].offset == SENT_IN_PLACE) continue;
    traffic->leaving[i].offset = elements;
    elements += traffic->leaving[i].elements;
  }
  return elements;
}

void host_buffers_measure(struct host_buffers *buffers) {
  const struct workload *load = buffers->job->load;
  const int64_t element = type_bytes(buffers->job->problem->type);
  for (int side = 0; side < SIDES; side++) {
    const struct panel_set *set = &load->side[side];
    const enum local_values local = buffers->side[side].local;
    int64_t *bytes = buffers->side[side].bytes;
    for (int64_t step = 0; step < load->slices; step++) {
      int64_t *held = &bytes[step % 2 ? PANEL_ODD_STEP : PANEL_EVEN_STEP];
      if (local == PACKED_WHEN_READY || local == PACKED_ON_DEMAND)
        *held = max64(*held, set->panels[load->slice_of_step[step]].elements * element);
      if (set->traffic)
        bytes[PANEL_OUTGOING] =
            max64(bytes[PANEL_OUTGOING], place_deliveries(&set->traffic[step]) * element);
    }
  }
}

/* The host is done with a step's buffer before it readies the next panel. So it needs a second
 * buffer only to receive. */
static int buffer_of_step(const struct host_buffers *buffers, int side, int64_t step) {
  return step % 2 && buffers->job->load->side[side].traffic ? PANEL_ODD_STEP : PANEL_EVEN_STEP;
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

struct packing_list own_blocks(const struct workload *load, int side, struct panel_pair pair) {
  const struct panel_set *set = &load->side[side];
  return set->traffic ? (struct packing_list){.delivery = &set->traffic[pair.step].own}
                      : (struct packing_list){.panel = &set->panels[pair.slice]};
}

void host_buffers_pack(const struct host_buffers *buffers, int side, struct panel_pair pair) {
  job_pack(buffers->job, side, own_blocks(buffers->job->load, side, pair), NULL,
           host_memory_at(host_step_buffer(buffers, side, pair.step)));
}

const void *host_panel_values(const struct host_buffers *buffers, int side,
                              struct panel_pair pair) {
  if (buffers->side[side].origin) return buffers->side[side].origin;
  return buffers->side[side].local == LEFT_IN_PLACE ? stored_values(buffers, side)
                                                    : host_step_buffer(buffers, side, pair.step);
}

void host_buffers_seal(const struct host_buffers *buffers, int side, struct delivery *delivery) {
  const salvo_type type = buffers->job->problem->type;
  char *buffer = host_delivery_buffer(buffers, side);
  if (delivery->singles > 0)
    TIMED(buffers->job->resources->timers, TIMER_PACK, delivery_narrow(delivery, type, buffer));
  delivery->message = buffer + delivery->offset * type_bytes(type);
}

void host_buffers_take_arrivals(void *state, int side, struct panel_pair pair) {
  const struct host_buffers *buffers = state;
  const struct job *job = buffers->job;
  const struct traffic *traffic = &job->load->side[side].traffic[pair.step];
  for (int64_t i = 0; i < traffic->arriving_count; i++)
    if (traffic->arriving[i].singles > 0)
      TIMED(job->resources->timers, TIMER_PACK,
            delivery_widen(&traffic->arriving[i], job->problem->type,
                           host_step_buffer(buffers, side, pair.step)));
}

static void pack_deliveries(void *state, int side, int64_t step) {
  const struct host_buffers *buffers = state;
  const struct traffic *traffic = &buffers->job->load->side[side].traffic[step];
  for (int64_t i = 0; i < traffic->leaving_count; i++) {
    struct delivery *delivery = &traffic->leaving[i];
    if (delivery->offset == SENT_IN_PLACE) continue;
    job_pack(buffers->job, side, (struct packing_list){.delivery = delivery}, NULL,
             host_memory_at(host_delivery_buffer(buffers, side)));
    host_buffers_seal(buffers, side, delivery);
  }
}

static void *room_for(void *state, int side, int64_t step) {
  return host_step_buffer(state, side, step);
}

static void pack_own(void *state, int side, struct panel_pair pair) {
  struct host_buffers *buffers = state;
  struct host_side *own = &buffers->side[side];
  own->origin = point_at_own(buffers, side, pair);
  if (own->local == PACKED_WHEN_READY && !own->origin) host_buffers_pack(buffers, side, pair);
}

struct panel_buffers host_buffers_lend(struct host_buffers *buffers) {
  return (struct panel_buffers){buffers, pack_deliveries, room_for, pack_own,
                                host_buffers_take_arrivals};
}
