/* salvo_multiply(): joins a schedule to an engine. All ranks have all their memory before any value
 * of C changes. Only a C that the product does not need is freed earlier. */
#include "base/threads.h"
#include "device/life_cycle.h"
#include "matrix/residence.h"
#include "multiply/arguments.h"
#include "multiply/columns.h"
#include "multiply/operands.h"
#include "multiply/reduction.h"

struct call_state {
  salvo_context *context;
  const struct arguments *arguments;
  struct problem *problem;
  struct scope scope; /* memory that lasts until the call returns */
  const struct engine *engine;
  struct multiplication *m; /* the engine's */
  struct ref_list refs[SIDES];
  struct schedule_input input;
  struct schedule *schedule; /* NULL if the engine does without */
  struct reduction reduction;
};

/* ---- Preparing ---- */

/* If nothing reads the old C, it is freed to make room for the new one. A later lack of memory
 * leaves C empty. */
static bool frees_c_early(const struct problem *problem) {
  return !reads_old_c(problem) && !problem->retain_sparsity && !c_is_an_operand(problem);
}

static salvo_status open_engine(struct call_state *call) {
  const struct problem *problem = call->problem;
  salvo_context *context = call->context;
  const salvo_matrix *const *operand = call->arguments->operand;
  if (frees_c_early(problem)) storage_release(problem->c);
  residence_hold(context,
                 (const salvo_matrix *[]){operand[SIDE_A], operand[SIDE_B], call->arguments->c}, 3);
  TRY(context_choose_engine(context, problem->type, &call->engine));
  return call->engine->open(context_resources(context), problem, &call->scope, &call->m);
}

static salvo_status list_operands(struct call_state *call) {
  const salvo_matrix *const *operand = call->arguments->operand;
  int16_t *log_norms = NULL;
  for (int side = 0; side < SIDES; side++) {
    const bool is_known = side == SIDE_B && operand[SIDE_B] == operand[SIDE_A];
    if (call->problem->eps > 0 && !is_known) {
      log_norms = SCOPE_NEW(&call->scope, int16_t, operand[side]->storage.blocks);
      TRY(call->scope.status);
      TRY(call->engine->log_norms(call->m, side, log_norms));
    }
    TRY(operand_list(operand[side], call->problem, side, log_norms, call->m->operand_place[side],
                     &call->refs[side]));
  }
  return SALVO_SUCCESS;
}

/* Collective, with one status on all ranks. */
static salvo_status choose_schedule(struct call_state *call, salvo_status status) {
  salvo_context *context = call->context;
  const salvo_matrix *const *operand = call->arguments->operand;
  if (status == SALVO_SUCCESS) status = list_operands(call);
  /* Only the host converts blocks for their journey. */
  call->input = (struct schedule_input){
      .problem = call->problem,
      .operand = {operand[SIDE_A]->distribution, operand[SIDE_B]->distribution},
      .c = call->arguments->c->distribution,
      .refs = {&call->refs[SIDE_A], &call->refs[SIDE_B]},
      .comm = &context->comm,
      .timers = &context->timers,
      .panel_bytes = context->settings.panel_bytes,
      .allows_singles = may_mix(call->problem, &context->settings) && !context->device.feeds_mpi,
      .may_skip_columns = context->comm.size > 1 && !context->device.acc,
      .flag = context->device.is_given_up};
  TRY(schedule_choose(&call->input, status, &call->scope, &call->schedule));
  context_settle_feeding_mpi(context, call->schedule->any_flag);
  return SALVO_SUCCESS;
}

/* The engine has found the norms for the whole problem, and starts again on the partial sums. */
static salvo_status reopen_engine(struct call_state *call) {
  call->engine->close(call->m, &(struct tally){0});
  call->m = NULL;
  reduction_begin(&call->reduction, call->problem, &call->schedule->load);
  return call->engine->open(context_resources(call->context), &call->reduction.problem,
                            &call->scope, &call->m);
}

static salvo_status plan_engine(struct call_state *call) {
  if (call->schedule->reduces)
    TRY(reopen_engine(call));
  else
    columns_narrow(call->problem, &call->schedule->load,
                   &call->arguments->c->distribution->axis[COLS]);
  TRY(call->engine->find_pattern(call->m, &call->schedule->load));
  return call->engine->reserve(call->m);
}

/* Collective, with one status on all ranks. */
static salvo_status prepare(struct call_state *call) {
  struct timers *timers = &call->context->timers;
  timer_start(timers, TIMER_PANELS);
  salvo_status status = open_engine(call);
  if (status == SALVO_SUCCESS && call->m->may_plan_alone) {
    timer_stop(timers);
    bool is_planned = false;
    TIMED(timers, TIMER_PATTERN, status = call->engine->plan_alone(call->m, &is_planned));
    if (is_planned) return status;
    timer_start(timers, TIMER_PANELS);
  }
  const salvo_status agreed = choose_schedule(call, status);
  if (agreed == SALVO_SUCCESS) status = schedule_plan(call->schedule);
  timer_stop(timers);
  TRY(agreed);
  if (status == SALVO_SUCCESS) TIMED(timers, TIMER_PATTERN, status = plan_engine(call));
  return comm_agree(&call->context->comm, status);
}

/* ---- Computing ---- */

/* The main loop. A failure in here loses C, and the status is this rank's own. A rank that has been
 * cancelled still takes its part in the schedule, as the others wait for its panels. */
static salvo_status compute(const struct engine *engine, struct multiplication *m,
                            struct schedule *schedule, struct poller *poller) {
  engine->seed(m);
  if (!schedule) engine->accumulate(m, (struct panel_pair){0, 0}, (struct progress){0});
  for (struct panel_pair pair; schedule && schedule_next(schedule, &m->buffers, &pair);)
    if (schedule->exchange.status == SALVO_SUCCESS) engine->accumulate(m, pair, schedule->progress);
  TRY(poller_end_product(poller));
  if (schedule) TRY(schedule->exchange.status);
  return engine->commit(m);
}

/* Collective, with this rank's own status. */
static salvo_status reduce(struct call_state *call, salvo_status status) {
  struct exchange *exchange = &call->schedule->exchange;
  exchange->status = status;
  reduction_sum(&call->reduction, call->problem, call->arguments->c, exchange);
  return exchange->status;
}

/* Collective. One reduction finds both the flops of all ranks, and whether any of them failed. */
static salvo_status conclude(salvo_context *context, salvo_status ours, int64_t our_flop,
                             int64_t *flop) {
  enum { FAILURES, FLOP };
  int64_t sums[] = {[FAILURES] = ours != SALVO_SUCCESS, [FLOP] = our_flop};
  salvo_status status = SALVO_SUCCESS;
  if (context->comm.size > 1)
    TIMED(&context->timers, TIMER_WAIT,
          status = comm_reduce_integers(&context->comm, REDUCE_SUM, sums, COUNT_OF(sums)));
  TRY(status);
  if (sums[FAILURES] > 0) return comm_agree(&context->comm, ours);
  if (flop) *flop = sums[FLOP];
  return SALVO_SUCCESS;
}

/* Frees everything, and adds the engine's work to the statistics. Returns this rank's flops. */
static int64_t close_call(struct call_state *call) {
  struct statistics *statistics = &call->context->statistics;
  const struct axis *outer = call->arguments->c->distribution->axis;
  struct tally tally = {0};
  if (call->m) {
    statistics->streamed += call->m->c_stays_on_host;
    call->engine->close(call->m, &tally);
  }
  columns_restore(call->problem, &outer[COLS]);
  for (int side = 0; side < SIDES; side++) refs_release(&call->refs[side]);
  device_end(&call->context->device);
  scope_close(&call->scope);
  return statistics_add(statistics, &tally, call->problem->type, outer[ROWS].class_size,
                        outer[COLS].class_size,
                        operand_axis(call->arguments, SIDE_A, COLS)->class_size);
}

static salvo_status multiply(const struct arguments *arguments, struct problem *problem,
                             int64_t *flop) {
  salvo_context *context = arguments->c->context;
  struct statistics *statistics = &context->statistics;
  const struct comm before = context->comm;
  struct call_state call = {context, arguments, problem,
                            .scope = scope_open(&context->host, LABEL_WORK)};
  context_note_multiplication(context, ++statistics->multiplies);

  salvo_status status = prepare(&call);
  const bool is_prepared = status == SALVO_SUCCESS;
  const bool reduces = is_prepared && call.schedule && call.schedule->reduces;
  /* Cancelling must not cost the caller values that it still has. */
  if (is_prepared) poller_begin_product(&context->poller, frees_c_early(problem));
  if (is_prepared) status = compute(call.engine, call.m, call.schedule, &context->poller);
  if (reduces) status = reduce(&call, status);
  const int64_t our_flop = close_call(&call);
  if (is_prepared) {
    status = conclude(context, status, our_flop, flop);
    /* A reduction takes memory late, but has not touched C. */
    arguments->c->lost = status != SALVO_SUCCESS && !(reduces && status == SALVO_ERROR_MEMORY);
    if (reduces && status == SALVO_SUCCESS) reduction_commit(&call.reduction, arguments->c);
  } else {
    arguments->c->lost = status == SALVO_ERROR_DEVICE ||
                         (status == SALVO_ERROR_COMMUNICATION && frees_c_early(problem));
  }
  reduction_release(&call.reduction);

  context_note_multiplication(context, 0);
  statistics->reductions += reduces;
  statistics->bytes_sent += context->comm.bytes_sent - before.bytes_sent;
  statistics->messages_sent += context->comm.messages_sent - before.messages_sent;
  statistics->most_threads = (int)max64(statistics->most_threads, threads_wanted());
  return status;
}

salvo_status salvo_multiply(salvo_op op_a, salvo_op op_b, salvo_scalar alpha, const salvo_matrix *a,
                            const salvo_matrix *b, salvo_scalar beta, salvo_matrix *c,
                            const salvo_multiply_options *options, int64_t *flop) {
  REQUIRE_POINTER(c);
  if (flop) *flop = 0;
  const struct arguments arguments = {{a, b}, {op_a, op_b}, alpha, beta, c, options};
  struct problem problem;
  context_enter(c->context, TIMER_MULTIPLY);
  salvo_status status = arguments_check(&arguments, &problem);
  if (status == SALVO_SUCCESS) status = multiply(&arguments, &problem, flop);
  context_leave(c->context);
  return status;
}
