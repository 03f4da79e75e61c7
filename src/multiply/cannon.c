#include "multiply/cannon.h"

#include "multiply/schedule.h"
#include "multiply/supply.h"

static void start_transfers(struct cannon *cannon, int64_t step) {
  const struct plan *plan = cannon->plan;
  struct comm *comm = &plan->request.context->comm;
  cannon->started++;
  for (int side = 0; side < SIDES; side++) {
    const struct operand *operand = &plan->operands[side];
    const int taker = taker_at(plan, operand, step);
    if (taker == operand->place) continue;
    const int64_t needed = slice_at(plan, operand, operand->place, step);
    comm_receive(comm, operand_peer(operand, plan->request.grid, holder_of(operand, needed)),
                 supply_incoming(plan, side, step), panel_bytes(plan, operand, needed));

    const int64_t given = slice_at(plan, operand, taker, step);
    const int64_t bytes = outgoing_bytes(plan, side, given, taker);
    const bool is_whole = bytes == panel_bytes(plan, operand, given);
    const void *outgoing = supply_outgoing(plan, side, given, taker,
                                           is_whole && cannon->outgoing_slice[side] == given);
    cannon->outgoing_slice[side] = is_whole ? given : -1;
    comm_send(comm, operand_peer(operand, plan->request.grid, taker), outgoing, bytes);
  }
}

static int64_t slice_of(const struct plan *plan, int64_t step) {
  return slice_at(plan, plan->operands, plan->operands->place, step);
}

static void supply(struct cannon *cannon, int64_t step) {
  const struct plan *plan = cannon->plan;
  const struct operand *operands = plan->operands;
  salvo_context *context = plan->request.context;
  const int64_t slice = slice_of(plan, step);
  cannon->supplied++;
  for (int side = 0; side < SIDES; side++)
    if (holder_of(&operands[side], slice) == operands[side].place)
      supply_own(plan, side, step, slice);
  if (context->comm.size > 1) {
    salvo_status status = SALVO_SUCCESS;
    TIMED(&context->timers, TIMER_WAIT, status = comm_wait(&context->comm));
    if (cannon->status == SALVO_SUCCESS) cannon->status = status;
  }
  for (int side = 0; side < SIDES; side++)
    if (holder_of(&operands[side], slice) != operands[side].place)
      supply_arrived(plan, side, step, slice);
}

static bool works_during_steps(const struct plan *plan) {
  return plan->placement == RESIDENT || plan->placement == STREAMS_C;
}

bool cannon_next(struct cannon *cannon) {
  const struct plan *plan = cannon->plan;
  const int64_t step = ++cannon->step.number;
  if (step == plan->slices.count) return false;
  if (cannon->started == step) start_transfers(cannon, step);
  if (cannon->supplied == step) supply(cannon, step);
  cannon->step.slice = slice_of(plan, step);
  for (int side = 0; side < SIDES; side++)
    cannon->step.panel[side] = supply_panel(plan, side, step);
  if (step + 1 < plan->slices.count && !works_during_steps(plan)) start_transfers(cannon, step + 1);
  return true;
}

bool cannon_has_chores(const struct cannon *cannon) {
  const struct plan *plan = cannon->plan;
  const int64_t next = cannon->step.number + 1;
  return works_during_steps(plan) && next < plan->slices.count && cannon->supplied == next &&
         (cannon->started == next || comm_progress(&plan->request.context->comm));
}

void cannon_do_chores(struct cannon *cannon) {
  const int64_t next = cannon->step.number + 1;
  if (cannon->started == next)
    start_transfers(cannon, next);
  else
    supply(cannon, next);
}
