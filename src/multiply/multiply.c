/* The phases of a multiplication. All memory is secured, on all ranks, before C is touched. */
#include "base/threads.h"
#include "multiply/cannon.h"
#include "multiply/filter.h"
#include "multiply/placement.h"
#include "multiply/result.h"
#include "multiply/sources.h"
#include "multiply/step.h"

static salvo_status build_panels(struct plan *plan) {
  salvo_status status = placement_begin(plan);
  if (status == SALVO_SUCCESS) status = sources_level(&plan->request, &plan->scope);
  TRY(comm_agree(&plan->request.context->comm, status));
  TRY(slices_build(&plan->slices, &plan->request, &plan->scope));
  for (int side = 0; side < SIDES; side++)
    TRY(operand_build(&plan->operands[side], side, &plan->request, &plan->slices, &plan->scope));
  return SALVO_SUCCESS;
}

static salvo_status set_floors(struct plan *plan) {
  const struct request *request = &plan->request;
  int32_t *floors = SCOPE_NEW(&plan->scope, int32_t, request->outer[ROWS].local_count);
  TRY(plan->scope.status);
  for (int64_t row = 0; row < request->outer[ROWS].local_count; row++) {
    int64_t blocks = 0;
    for (int64_t slice = 0; request->eps > 0 && slice < plan->slices.count; slice++) {
      const uint32_t *start = plan->operands[SIDE_A].panels[slice].row_start;
      blocks += start[row + 1] - start[row];
    }
    floors[row] = row_floor(request->eps, request->alpha, blocks);
  }
  plan->load.floors = floors;
  return SALVO_SUCCESS;
}

static salvo_status order_blocks(struct plan *plan) {
  salvo_status status = workload_init(&plan->load, &plan->request, &plan->slices, &plan->scope);
  plan->load.operands = plan->operands;
  if (status == SALVO_SUCCESS) status = set_floors(plan);
  return orders_exchange(plan->orders, plan->operands, &plan->load, &plan->scope, status);
}

static salvo_status prepare(struct plan *plan, struct stepper *stepper) {
  TRY(order_blocks(plan));
  TRY(result_prepare(plan));
  plan->load.result = plan->result;
  TRY(merging_plan(&plan->merging, &plan->load, plan->threads, &plan->scope));
  /* Packing in the order of levels brings together the blocks that a filtered sweep reads. */
  const bool packs_b =
      plan->request.eps > 0 && !plan->merging.is_used && workload_sweeps(&plan->load);
  for (int side = 0; side < SIDES; side++)
    operand_settle(&plan->operands[side], &plan->request, side == SIDE_B && packs_b);
  TRY(placement_choose(plan));
  return stepper_init(stepper, plan);
}

static salvo_status secure(struct plan *plan, struct stepper *stepper) {
  salvo_context *context = plan->request.context;
  salvo_status status = SALVO_SUCCESS;
  result_discard_unneeded(plan);
  TIMED(&context->timers, TIMER_PANELS, status = build_panels(plan));
  TRY(status);
  TIMED(&context->timers, TIMER_PATTERN, status = prepare(plan, stepper));
  return comm_agree(&context->comm, status);
}

static salvo_status run_steps(struct plan *plan, struct stepper *stepper) {
  struct cannon cannon = cannon_start(plan);
  stepper_begin(stepper);
  while (cannon_next(&cannon))
    if (cannon.status == SALVO_SUCCESS) stepper_run(stepper, &cannon);
  stepper_end(stepper);
  return cannon.status;
}

/* A failure in here loses C. */
static salvo_status compute(struct plan *plan, struct stepper *stepper, int64_t *flop) {
  salvo_context *context = plan->request.context;
  TIMED(&context->timers, TIMER_SEED, result_seed(plan));
  salvo_status ours = run_steps(plan, stepper);
  if (ours == SALVO_SUCCESS) TIMED(&context->timers, TIMER_COMMIT, result_commit(plan));
  if (ours == SALVO_SUCCESS && plan->request.device) ours = device_wait(plan->request.device);

  enum { FAILURES, FLOP };
  int64_t sums[] = {[FAILURES] = ours != SALVO_SUCCESS, [FLOP] = stepper_record(stepper)};
  salvo_status status = SALVO_SUCCESS;
  if (context->comm.size > 1)
    TIMED(&context->timers, TIMER_WAIT,
          status = comm_reduce_integers(&context->comm, REDUCE_SUM, sums, COUNT_OF(sums)));
  TRY(status);
  if (sums[FAILURES] > 0) return comm_agree(&context->comm, ours);
  if (flop) *flop = sums[FLOP];
  return SALVO_SUCCESS;
}

static salvo_status multiply(const struct request *request, int64_t *flop) {
  salvo_context *context = request->context;
  struct statistics *statistics = &context->statistics;
  const struct comm before = context->comm;
  struct plan plan = {.request = *request,
                      .scope = scope_open(&context->host, LABEL_WORK),
                      .threads = threads_wanted()};
  struct stepper stepper = {0};
  context_note_multiplication(context, ++statistics->multiplies);
  salvo_status status = secure(&plan, &stepper);
  if (status == SALVO_SUCCESS) {
    status = compute(&plan, &stepper, flop);
    request->c->lost = status != SALVO_SUCCESS;
  }

  stepper_release(&stepper);
  storage_release(&plan.grown, context);
  for (int side = 0; side < SIDES; side++) operand_release(&plan.operands[side], context);
  device_end(&context->device);
  scope_close(&plan.scope);
  context_note_multiplication(context, 0);
  statistics->bytes_sent += context->comm.bytes_sent - before.bytes_sent;
  statistics->messages_sent += context->comm.messages_sent - before.messages_sent;
  statistics->most_threads = (int)max64(statistics->most_threads, plan.threads);
  return status;
}

salvo_status salvo_multiply(salvo_op op_a, salvo_op op_b, salvo_scalar alpha, const salvo_matrix *a,
                            const salvo_matrix *b, salvo_scalar beta, salvo_matrix *c,
                            const salvo_multiply_options *options, int64_t *flop) {
  REQUIRE_POINTER(c);
  if (flop) *flop = 0;
  struct request request = {
      .operand = {a, b}, .op = {op_a, op_b}, .c = c, .alpha = alpha, .beta = beta};
  timer_start(&c->context->timers, TIMER_MULTIPLY);
  salvo_status status = request_complete(&request, options);
  if (status == SALVO_SUCCESS) status = multiply(&request, flop);
  timer_stop(&c->context->timers);
  return status;
}
