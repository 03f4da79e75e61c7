/* Cannon's algorithm, with each panel sent straight from its holder.
 *
 * In step t, the rank in grid row r and column c multiplies slice (r + c + t) mod lcm(p, q) of its
 * round. The ranks of a ring then all need panels from different holders. So in each step a rank
 * receives at most one panel of each operand, and sends at most one. A step's panels travel while
 * the previous step's are multiplied. */
#include "schedule/panels.h"
#include "schedule/requests.h"

#include <assert.h>

struct cannon {
  struct schedule schedule;
  struct layout layout;
  struct requests requests[SIDES];
  struct timers *timers;
  int64_t element_bytes;

  const struct panel_buffers *buffers;
  int64_t yielded; /* steps */
  /* A panel that was sent whole, and can go to the next rank without being packed again. */
  struct {
    const void *values; /* NULL for none */
    int64_t slice;
  } packed[SIDES];
};

/* The slice that the rank in a seat in this rank's ring multiplies in a step. */
static int64_t slice_at(const struct layout *layout, int side, int seat, int64_t step) {
  const int period = layout->grid->period;
  return step - step % period + (seat + layout->grid->mine[outer_dimension(side)] + step) % period;
}

/* The seat in the ring that needs one of this rank's panels in a step. It may be this rank's. */
static int receiver_at(const struct layout *layout, int side, int64_t step) {
  const struct ring ring = layout->ring[side];
  return (ring.seat - holder_of(ring, slice_at(layout, side, 0, step)) + ring.size) % ring.size;
}

static void note(struct schedule *schedule, salvo_status status) {
  if (schedule->status == SALVO_SUCCESS) schedule->status = status;
}

/* ---- The steps ---- */

static void send_delivery(struct cannon *cannon, int side, int64_t step, int receiver) {
  const struct panel_set *set = &cannon->schedule.load.side[side];
  const struct delivery delivery = set->deliveries[step];
  const bool is_whole = delivery.elements == set->panels[delivery.slice].elements;
  const void *values = cannon->packed[side].values;
  if (!values || !is_whole || cannon->packed[side].slice != delivery.slice) {
    const struct panel part = requests_select(&cannon->requests[side], delivery.slice, receiver);
    values = cannon->buffers->pack_delivery(cannon->buffers->state, side, delivery.slice, &part);
  }
  cannon->packed[side].values = is_whole ? values : NULL;
  cannon->packed[side].slice = delivery.slice;
  comm_send(cannon->layout.comm, ring_peer(&cannon->layout, side, receiver), values,
            delivery.elements * cannon->element_bytes);
}

/* One step's transfers are in flight at a time. */
static void start_transfers(struct cannon *cannon, int64_t step) {
  const struct layout *layout = &cannon->layout;
  const struct workload *load = &cannon->schedule.load;
  const int64_t slice = load->slice_of_step[step];
  for (int side = 0; side < SIDES; side++) {
    const struct panel *panel = &load->side[side].panels[slice];
    const int receiver = receiver_at(layout, side, step);
    assert(panel->is_local == (receiver == layout->ring[side].seat));
    if (panel->is_local) continue;
    comm_receive(layout->comm, ring_peer(layout, side, holder_of(layout->ring[side], slice)),
                 cannon->buffers->room_for(cannon->buffers->state, side, step),
                 panel->elements * cannon->element_bytes);
    send_delivery(cannon, side, step, receiver);
  }
}

/* Local panels are packed first, as the others may still be on their way. */
static void ready_panels(struct cannon *cannon, struct panel_pair pair) {
  struct schedule *schedule = &cannon->schedule;
  const struct panel_buffers *buffers = cannon->buffers;
  for (int side = 0; side < SIDES; side++)
    if (schedule->load.side[side].panels[pair.slice].is_local)
      buffers->make_ready(buffers->state, side, pair);
  if (cannon->layout.comm->size == 1) return;
  TIMED(cannon->timers, TIMER_WAIT, note(schedule, comm_wait(cannon->layout.comm)));
  for (int side = 0; side < SIDES; side++)
    if (!schedule->load.side[side].panels[pair.slice].is_local)
      buffers->make_ready(buffers->state, side, pair);
}

static bool next(struct schedule *schedule, const struct panel_buffers *buffers,
                 struct panel_pair *pair) {
  struct cannon *cannon = (struct cannon *)schedule;
  const int64_t step = cannon->yielded;
  if (step == schedule->load.slices) return false;
  cannon->buffers = buffers;
  *pair = (struct panel_pair){step, schedule->load.slice_of_step[step]};
  if (step == 0) start_transfers(cannon, step);
  ready_panels(cannon, *pair);
  if (++cannon->yielded < schedule->load.slices) start_transfers(cannon, step + 1);
  return true;
}

static bool make_progress(void *state) {
  const struct cannon *cannon = state;
  return cannon->yielded < cannon->schedule.load.slices && !comm_progress(cannon->layout.comm);
}

/* ---- Planning ---- */

/* Sets all of the workload but the deliveries' sizes, and writes this rank's requests. */
static salvo_status complete_workload(struct cannon *cannon, const struct problem *problem,
                                      struct scope *scope) {
  const struct layout *layout = &cannon->layout;
  struct workload *load = &cannon->schedule.load;
  TRY(layout_describe(layout, load, scope));
  int64_t *slice_of_step = SCOPE_NEW(scope, int64_t, load->slices);
  TRY(workload_set_thresholds(load, problem, scope));
  for (int64_t step = 0; step < load->slices; step++)
    slice_of_step[step] = slice_at(layout, SIDE_A, layout->ring[SIDE_A].seat, step);
  load->slice_of_step = slice_of_step;
  for (int side = 0; side < SIDES; side++) {
    if (layout->ring[side].size == 1) continue;
    load->side[side].deliveries = SCOPE_NEW(scope, struct delivery, load->slices);
    TRY(requests_write(&cannon->requests[side], side, layout, load, scope));
  }
  return SALVO_SUCCESS;
}

static void measure_deliveries(const struct cannon *cannon, int side) {
  const struct layout *layout = &cannon->layout;
#pragma omp parallel for schedule(dynamic)
  for (int64_t step = 0; step < layout->slices; step++) {
    const int receiver = receiver_at(layout, side, step);
    const int64_t slice = slice_at(layout, side, receiver, step);
    const bool leaves = receiver != layout->ring[side].seat;
    cannon->schedule.load.side[side].deliveries[step] = (struct delivery){
        slice, leaves ? requests_elements(&cannon->requests[side], slice, receiver) : 0};
  }
}

static void settle_requests(struct cannon *cannon) {
  struct schedule *schedule = &cannon->schedule;
  struct panel_set *sets = schedule->load.side;
  /* A rank that fails keeps communicating, as its peers wait for it. */
  for (int side = 0; side < SIDES; side++)
    if (sets[side].deliveries)
      note(schedule, requests_exchange(&cannon->requests[side], &cannon->layout));
  if (schedule->status != SALVO_SUCCESS) return;
  for (int side = 0; side < SIDES; side++) {
    if (!sets[side].deliveries) continue;
    requests_apply(&cannon->requests[side], &sets[side]);
    measure_deliveries(cannon, side);
  }
  assert(workload_is_valid(&schedule->load));
}

salvo_status cannon_plan(const struct schedule_input *input, struct scope *scope,
                         struct schedule **schedule) {
  /* Without memory for `cannon`, the scope's status fails layout_build() on all ranks. */
  struct cannon *cannon = SCOPE_NEW(scope, struct cannon, 1);
  struct layout layout;
  TRY(layout_build(&layout, input, scope));
  *cannon = (struct cannon){.schedule = {.next = next, .progress = {make_progress, cannon}},
                            .layout = layout,
                            .timers = input->timers,
                            .element_bytes = type_bytes(input->problem->type)};
  for (int side = 0; side < SIDES; side++)
    TRY(panels_build(&cannon->schedule.load.side[side], side, &layout, input, scope));
  TRY(comm_agree(input->comm, complete_workload(cannon, input->problem, scope)));
  settle_requests(cannon);
  *schedule = &cannon->schedule;
  return SALVO_SUCCESS;
}
