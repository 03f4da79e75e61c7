/* The phases of planning, and then the steps. A step's blocks travel straight from their holders,
 * while the previous step's are multiplied. */
#include "schedule/schedule.h"

#include "comm/agree.h"
#include "matrix/route.h"
#include "schedule/deliveries.h"
#include "schedule/panels.h"
#include "schedule/thresholds.h"

#include <assert.h>

struct running {
  struct schedule schedule;
  const struct schedule_input *input;
  struct scope *scope;
  struct choice choice;
  int64_t yielded; /* steps */
};

/* ---- Planning ---- */

salvo_status schedule_choose(const struct schedule_input *input, salvo_status status,
                             struct scope *scope, struct schedule **schedule) {
  struct running *running = status == SALVO_SUCCESS ? SCOPE_NEW(scope, struct running, 1) : NULL;
  const struct exchange exchange =
      running ? exchange_open(input->comm, scope) : (struct exchange){0};
  if (status == SALVO_SUCCESS) status = running ? scope->status : SALVO_ERROR_MEMORY;
  struct choice choice;
  TRY(keeping_failure(survey_choose(input, status, &choice), status));
  *running = (struct running){
      {choice.reduces, choice.any_flag, .exchange = exchange}, input, scope, .choice = choice};
  *schedule = &running->schedule;
  return SALVO_SUCCESS;
}

static void route_to_holders(const struct planning *planning, int side) {
  const struct layout *layout = planning->layout;
  struct ref_list *list = planning->input->refs[side];
  const int reach = planning->choice->route_reach[side];
  for (int64_t i = 0; reach > 0 && i < list->count; i++)
    list->refs[i].key = holder_rank(layout, side, &list->refs[i]);
  refs_route_within(planning->exchange, (struct vicinity){reach, 1}, planning->input->timers, list,
                    (struct block_shapes){layout->cut[operand_dimension(side, ROWS)].axis->size,
                                          layout->cut[operand_dimension(side, COLS)].axis->size,
                                          planning->input->problem->type});
}

static void plan_traffic(struct planning *planning, struct arrivals arrivals[SIDES]) {
  struct scope scope = scope_open(planning->lasting->pool, LABEL_WORK);
  struct requests requests[SIDES] = {0};
  requests_find(planning, requests, &scope);
  for (int side = 0; side < SIDES; side++) {
    if (!travels(planning, side)) continue;
    const char *manifests = deliveries_plan(planning, side, &requests[side]);
    EXCHANGE_TRY(planning->exchange, arrivals_open(&arrivals[side], planning, side, manifests));
  }
  scope_close(&scope);
}

static bool make_progress(void *state) {
  const struct running *running = state;
  return running->yielded < running->schedule.load.slices && !comm_progress(running->input->comm);
}

salvo_status schedule_plan(struct schedule *schedule) {
  struct running *running = (struct running *)schedule;
  struct planning planning = {running->input,
                              &running->choice,
                              &running->choice.layout,
                              &schedule->exchange,
                              &schedule->load,
                              running->scope,
                              .temporary = scope_open(running->scope->pool, LABEL_WORK)};
  struct arrivals arrivals[SIDES] = {0};
  for (int side = 0; side < SIDES; side++) route_to_holders(&planning, side);
  thresholds_find(&planning);
  if (!has_failed(&planning)) {
    planning.inner = numbering_open(planning.layout->cut[INNER].axis->count, &planning.temporary);
    planning.columns = numbering_open(own_count(&planning.layout->cut[COLS]), &planning.temporary);
  }
  EXCHANGE_TRY(planning.exchange, planning.temporary.status);
  if (travels(&planning, SIDE_A) || travels(&planning, SIDE_B)) plan_traffic(&planning, arrivals);
  EXCHANGE_TRY(planning.exchange, panels_build(&planning, arrivals));
  scope_close(&planning.temporary);
  schedule->progress = (struct progress){make_progress, running};
  assert(has_failed(&planning) || workload_is_valid(&schedule->load));
  return schedule->exchange.status;
}

/* ---- The steps ---- */

/* One step's transfers are in flight at a time. */
static void start_transfers(const struct running *running, const struct panel_buffers *buffers,
                            int64_t step) {
  struct comm *comm = running->input->comm;
  const int64_t element = type_bytes(running->input->problem->type);
  for (int side = 0; side < SIDES; side++) {
    if (!running->schedule.load.side[side].traffic) continue;
    const struct traffic *traffic = &running->schedule.load.side[side].traffic[step];
    char *room = buffers->room_for(buffers->state, side, step);
    for (int64_t i = 0; i < traffic->arriving_count; i++) {
      const struct delivery *delivery = &traffic->arriving[i];
      comm_receive(comm, delivery->peer, room + delivery->offset * element,
                   message_bytes(delivery, element));
    }
    buffers->pack_deliveries(buffers->state, side, step);
    for (int64_t i = 0; i < traffic->leaving_count; i++) {
      const struct delivery *delivery = &traffic->leaving[i];
      comm_send(comm, delivery->peer, delivery->message, message_bytes(delivery, element));
    }
  }
}

bool schedule_next(struct schedule *schedule, const struct panel_buffers *buffers,
                   struct panel_pair *pair) {
  struct running *running = (struct running *)schedule;
  struct comm *comm = running->input->comm;
  const int64_t step = running->yielded;
  if (step == schedule->load.slices) return false;
  *pair = (struct panel_pair){step, schedule->load.slice_of_step[step]};
  if (step == 0) start_transfers(running, buffers, step);
  /* This rank's own blocks are packed first, as the others may still be on their way. */
  for (int side = 0; side < SIDES; side++) buffers->pack_own(buffers->state, side, *pair);
  if (comm->size > 1) {
    salvo_status status = SALVO_SUCCESS;
    TIMED(running->input->timers, TIMER_WAIT, status = comm_wait(comm));
    EXCHANGE_TRY(&schedule->exchange, status);
  }
  for (int side = 0; side < SIDES; side++)
    if (schedule->load.side[side].traffic) buffers->take_arrivals(buffers->state, side, *pair);
  if (++running->yielded < schedule->load.slices) start_transfers(running, buffers, step + 1);
  return true;
}
