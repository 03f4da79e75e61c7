#include "multiply/cannon.h"

/* The slice that the rank at a place in the operand's ring takes in a step. */
static int64_t slice_at(const struct plan *plan, const struct operand *operand, int place,
                        int64_t step) {
  const salvo_grid *grid = plan->request.grid;
  const int64_t in_round = (place + grid->mine[outer_axis(operand->side)] + step) % grid->period;
  return step - step % grid->period + in_round;
}

static int holder_of(const struct operand *operand, int64_t slice) {
  return (int)(slice % operand->ring);
}

/* The place in the ring that needs one of this rank's panels in a step. */
static int taker_at(const struct plan *plan, const struct operand *operand, int64_t step) {
  const int first_holder = holder_of(operand, slice_at(plan, operand, 0, step));
  return (operand->place - first_holder + operand->ring) % operand->ring;
}

static int64_t panel_bytes(const struct plan *plan, const struct operand *operand, int64_t slice) {
  return operand->panels[slice].elements * type_bytes(plan->request.type);
}

/* A ring of one rank receives nothing, so it packs each panel when its step comes, in one buffer.
 */
static int buffer_at(const struct operand *operand, int64_t step) {
  return operand->ring > 1 && step % 2 ? PANEL_ODD_STEP : PANEL_EVEN_STEP;
}

salvo_status cannon_init(struct cannon *cannon, const struct plan *plan) {
  *cannon = (struct cannon){.plan = plan, .outgoing_slice = {-1, -1}};
  salvo_context *context = plan->request.context;
  for (int side = 0; side < SIDES; side++) {
    const struct operand *operand = &plan->operands[side];
    int64_t bytes[PANEL_BUFFERS] = {0};
    for (int64_t step = 0; !operand->values_in_place && step < plan->slices.count; step++) {
      int64_t *taken = &bytes[buffer_at(operand, step)], *sent = &bytes[PANEL_OUTGOING];
      *taken =
          max64(*taken, panel_bytes(plan, operand, slice_at(plan, operand, operand->place, step)));
      const int taker = taker_at(plan, operand, step);
      if (taker != operand->place)
        *sent = max64(*sent, panel_bytes(plan, operand, slice_at(plan, operand, taker, step)));
    }
    for (int i = 0; i < PANEL_BUFFERS; i++)
      TRY(buffer_ensure_size(&context->host, &context->panels[side][i], LABEL_PANELS, bytes[i], 0));
  }
  return SALVO_SUCCESS;
}

static void pack(const struct plan *plan, const struct operand *operand, int64_t slice,
                 void *values) {
  TIMED(&plan->request.context->timers, TIMER_PACK,
        panel_pack(operand, &plan->request, slice, values));
}

static void start_transfers(struct cannon *cannon, int64_t step) {
  const struct plan *plan = cannon->plan;
  salvo_context *context = plan->request.context;
  for (int side = 0; side < SIDES; side++) {
    const struct operand *operand = &plan->operands[side];
    const int taker = taker_at(plan, operand, step);
    if (taker == operand->place) continue;
    const int64_t needed = slice_at(plan, operand, operand->place, step);
    comm_receive(
        &context->comm, operand_peer(operand, plan->request.grid, holder_of(operand, needed)),
        context->panels[side][buffer_at(operand, step)].data, panel_bytes(plan, operand, needed));

    const int64_t given = slice_at(plan, operand, taker, step);
    void *outgoing = context->panels[side][PANEL_OUTGOING].data;
    if (cannon->outgoing_slice[side] != given) pack(plan, operand, given, outgoing);
    cannon->outgoing_slice[side] = given;
    comm_send(&context->comm, operand_peer(operand, plan->request.grid, taker), outgoing,
              panel_bytes(plan, operand, given));
  }
}

bool cannon_next(struct cannon *cannon) {
  const struct plan *plan = cannon->plan;
  salvo_context *context = plan->request.context;
  const int64_t step = cannon->next_step++;
  if (step == plan->slices.count) return false;
  if (step == 0) start_transfers(cannon, step);
  for (int side = 0; side < SIDES; side++) {
    const struct operand *operand = &plan->operands[side];
    void *buffer = context->panels[side][buffer_at(operand, step)].data;
    cannon->slice = slice_at(plan, operand, operand->place, step);
    cannon->values[side] = operand->values_in_place ? operand->values_in_place : buffer;
    if (!operand->values_in_place && holder_of(operand, cannon->slice) == operand->place)
      pack(plan, operand, cannon->slice, buffer);
  }
  if (context->comm.size > 1) {
    salvo_status status = SALVO_SUCCESS;
    TIMED(&context->timers, TIMER_WAIT, status = comm_wait(&context->comm));
    if (cannon->status == SALVO_SUCCESS) cannon->status = status;
  }
  if (step + 1 < plan->slices.count) start_transfers(cannon, step + 1);
  return true;
}
