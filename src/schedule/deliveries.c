#include "schedule/deliveries.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "schedule/manifest.h"

/* A held block, as far as picking reads it for each seat. */
struct candidate {
  int32_t k, weight; /* k by its number among the held ones */
};

/* How much goes to a seat, and then where that starts. */
struct extent_of_seat {
  int64_t bytes, picks, deliveries;
};

struct picking {
  struct planning *planning;
  int side, seats, threads;
  const struct requests *requests;
  struct ref_list *list;
  struct scope scope;
  int64_t *slice_start; /* in the list */
  struct candidate *candidates;
  int32_t *met; /* for each thread, by k: the weight that its current seat has on the other side */
  int32_t margin, alpha_log_norm;
  struct extent_of_seat *at;
  /* NULL while only counting. */
  char *manifests;
  struct pick *picks;
  struct delivery *deliveries;
};

static void key_by_row(const void *state, struct block_ref *refs, int64_t count) {
  (void)state;
  for (int64_t i = 0; i < count; i++) refs[i].key = refs[i].row;
}

/* The order of a stored matrix is kept, so that its values can often be sent as they lie. */
static salvo_status list_candidates(struct picking *p) {
  const struct layout *layout = p->planning->layout;
  const int64_t slices = slice_count(layout), held = p->requests->held.count;
  struct ref_list *list = p->list;
  if (list->count > UINT32_MAX / 2)
    return FAIL(SALVO_ERROR_TOO_LARGE, "a rank would send from %" PRId64 " blocks; the limit is %u",
                list->count, UINT32_MAX / 2);
  p->slice_start = SCOPE_NEW(&p->scope, int64_t, slices + 1);
  p->at = SCOPE_ZEROED(&p->scope, struct extent_of_seat, p->seats);
  p->met = SCOPE_NEW(&p->scope, int32_t, p->threads * held);
  TRY(p->scope.status);
  for (int64_t i = 0; i < p->threads * held; i++) p->met[i] = LOG_NORM_OF_NO_BLOCK;
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++)
    list->refs[i].key = (int32_t)slice_of(layout, ref_inner(&list->refs[i], p->side));
  TRY(refs_group(list, slices, p->slice_start));
  TRY(refs_sort_each(list, slices, p->slice_start, (struct group_visitor){.before = key_by_row}));
  p->candidates = SCOPE_NEW(&p->scope, struct candidate, list->count);
  TRY(p->scope.status);
#pragma omp parallel for schedule(static) if (list->count >= PARALLEL_BLOCKS)
  for (int64_t i = 0; i < list->count; i++)
    p->candidates[i] =
        (struct candidate){number_of(&p->requests->held, ref_inner(&list->refs[i], p->side)),
                           weight_of(p->planning, p->side, &list->refs[i])};
  return SALVO_SUCCESS;
}

static void add_entry(const struct picking *p, struct extent_of_seat *at, int32_t line,
                      int16_t log_norm) {
  if (p->manifests)
    *(struct manifest_entry *)(p->manifests + at->bytes) = (struct manifest_entry){line, log_norm};
  at->bytes += SIZEOF(struct manifest_entry);
}

/* Adds a slice's blocks of one precision to a delivery. `margin` is 0 if none may be singles. */
static void pick_run(const struct picking *p, const int32_t *met, int32_t margin, int64_t slice,
                     int precision, struct extent_of_seat *at, struct delivery *delivery) {
  int32_t row = -1;
  for (int64_t i = p->slice_start[slice]; i < p->slice_start[slice + 1]; i++) {
    const int32_t excess = p->candidates[i].weight + met[p->candidates[i].k];
    if (excess <= 0) continue;
    const struct block_ref *ref = &p->list->refs[i];
    const bool is_single =
        excess <= margin && floats_can_hold(full_log_norm(ref->log_norm) + p->alpha_log_norm);
    if (is_single != (precision == IN_SINGLE)) continue;
    if (ref->row != row) add_entry(p, at, ~(row = ref->row), 0);
    add_entry(p, at, ref->col, ref->log_norm);
    if (p->picks) p->picks[at->picks] = (struct pick){(uint32_t)i, (uint32_t)delivery->elements};
    const int64_t elements = ref_elements(p->planning->layout, p->side, ref);
    at->picks++;
    delivery->count++;
    delivery->elements += elements;
    delivery->singles += is_single ? elements : 0;
  }
}

/* Returns where the seat's part ends. */
static struct extent_of_seat pick_for(const struct picking *p, int seat, struct extent_of_seat at) {
  const struct layout *layout = p->planning->layout;
  const struct heaviest *first = p->requests->met + p->requests->first[seat];
  const struct heaviest *end = p->requests->met + p->requests->first[seat + 1];
  const int32_t margin = seat == ring_of(layout, p->side)->mine ? 0 : p->margin;
  int32_t *met = p->met + thread_number() * p->requests->held.count;
  for (const struct heaviest *other = first; other < end; other++) met[other->k] = other->weight;
  for (int64_t slice = 0; first < end && slice < slice_count(layout); slice++) {
    const struct extent_of_seat start = at;
    struct manifest_heading heading = {(int32_t)slice, {0, 0}};
    struct delivery delivery = {.peer = ring_peer(layout, p->side, seat),
                                .step = step_of(layout, p->side, seat, slice),
                                .picks = p->picks ? p->picks + at.picks : NULL};
    at.bytes += SIZEOF(heading);
    for (int precision = 0; precision < (margin > 0 ? PRECISIONS : 1); precision++) {
      const int64_t before = at.bytes;
      pick_run(p, met, margin, slice, precision, &at, &delivery);
      heading.entries[precision] = (uint32_t)((at.bytes - before) / SIZEOF(struct manifest_entry));
    }
    if (delivery.count == 0) {
      at = start;
      continue;
    }
    if (p->manifests) *(struct manifest_heading *)(p->manifests + start.bytes) = heading;
    if (p->deliveries) p->deliveries[at.deliveries] = delivery;
    at.deliveries++;
  }
  for (const struct heaviest *other = first; other < end; other++)
    met[other->k] = LOG_NORM_OF_NO_BLOCK;
  return at;
}

/* Sorts the deliveries by their steps. */
static salvo_status set_traffic(const struct picking *p, int64_t count) {
  struct scope *lasting = p->planning->lasting;
  const int own = p->planning->exchange->comm->rank;
  const int64_t steps = slice_count(p->planning->layout);
  struct traffic *traffic = SCOPE_ZEROED(lasting, struct traffic, steps);
  struct delivery *next = SCOPE_NEW(lasting, struct delivery, count);
  TRY(lasting->status);
  for (int64_t i = 0; i < count; i++) traffic[p->deliveries[i].step].leaving_count++;
  for (int64_t step = 0; step < steps; step++) {
    traffic[step].leaving = next;
    next += traffic[step].leaving_count;
    traffic[step].leaving_count = 0;
  }
  for (const struct delivery *delivery = p->deliveries; delivery < p->deliveries + count;
       delivery++) {
    struct traffic *of_step = &traffic[delivery->step];
    *(delivery->peer == own ? &of_step->own : &of_step->leaving[of_step->leaving_count++]) =
        *delivery;
  }
  p->planning->load->side[p->side].traffic = traffic;
  return SALVO_SUCCESS;
}

static salvo_status pick(struct picking *p) {
  TRY(list_candidates(p));
#pragma omp parallel for schedule(dynamic) num_threads(p->threads)
  for (int seat = 0; seat < p->seats; seat++) p->at[seat] = pick_for(p, seat, p->at[seat]);
  struct extent_of_seat total = {0, 0, 0};
  for (int seat = 0; seat < p->seats; seat++) {
    const struct extent_of_seat size = p->at[seat];
    p->at[seat] = total;
    total = (struct extent_of_seat){total.bytes + size.bytes, total.picks + size.picks,
                                    total.deliveries + size.deliveries};
  }
  p->manifests = SCOPE_NEW(&p->scope, char, total.bytes);
  p->deliveries = SCOPE_NEW(&p->scope, struct delivery, total.deliveries);
  TRY(p->scope.status);
  p->picks = SCOPE_NEW(p->planning->lasting, struct pick, total.picks);
  TRY(p->planning->lasting->status);
#pragma omp parallel for schedule(dynamic) num_threads(p->threads)
  for (int seat = 0; seat < p->seats; seat++)
    partner_at(p->planning, p->side, seat)->sent =
        (salvo_range){p->at[seat].bytes, pick_for(p, seat, p->at[seat]).bytes};
  return set_traffic(p, total.deliveries);
}

const char *deliveries_plan(struct planning *planning, int side, const struct requests *requests) {
  const struct problem *problem = planning->input->problem;
  struct ref_list *list = planning->input->refs[side];
  const int seats = ring_of(planning->layout, side)->parts;
  struct picking p = {.planning = planning,
                      .side = side,
                      .seats = seats,
                      .threads =
                          list->count >= PARALLEL_BLOCKS ? (int)min64(threads_wanted(), seats) : 1,
                      .requests = requests,
                      .list = list,
                      .scope = scope_open(planning->lasting->pool, LABEL_WORK),
                      .margin = planning->choice->sends_singles ? travel_margin() : 0,
                      .alpha_log_norm = side == SIDE_B ? log_norm_of_scalar(problem->alpha) : 0};
  begin_in_ring(planning->exchange, planning->layout, side, planning->choice->ring_reach[side]);
  EXCHANGE_TRY(planning->exchange, pick(&p));
  const char *manifests = exchange_run(planning->exchange, p.manifests, &planning->temporary);
  scope_close(&p.scope);
  return manifests;
}
