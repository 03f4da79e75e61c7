/* The GPU engine. The index work is still the host's: it borrows the CPU engine's pattern, strips
 * and stacks, and its threads send the stacks to the device in batches. */
#include "device/check.h"
#include "device/steps.h"
#include "engine/cpu/norms.h"
#include "engine/cpu/pattern.h"
#include "engine/cpu/stacker.h"
#include "engine/cpu/stopwatch.h"
#include "engine/cpu/tasks.h"
#include "engine/gpu/matvec.h"
#include "engine/gpu/norms.h"
#include "engine/gpu/placement.h"

struct feeder {
  struct stacker stacker;
  struct batch batch;
  struct stopwatch watch;
  struct tally tally;
};

struct gpu_multiplication {
  struct multiplication base;
  struct resources resources;
  struct scope *scope, stack_scope;
  struct job job;
  struct result result;
  struct gpu_buffers buffers;
  struct strips strips;
  struct feeder *feeders; /* one for each thread */
  bool has_open_steps;    /* the main stream does not yet wait for them */
};

static struct gpu_multiplication *own(struct multiplication *m) {
  return (struct gpu_multiplication *)m;
}

static salvo_status open_multiplication(struct resources resources, const struct problem *problem,
                                        struct scope *scope, struct multiplication **base) {
  struct gpu_multiplication *m = SCOPE_NEW(scope, struct gpu_multiplication, 1);
  TRY(scope->status);
  *m = (struct gpu_multiplication){
      .resources = resources,
      .scope = scope,
      .stack_scope = scope_open(resources.host, LABEL_STACKS),
      .job = {.resources = &m->resources, .problem = problem, .threads = threads_wanted()},
      .buffers = {.host = {.job = &m->job}}};
  *base = &m->base;
  if (min64(problem->extent[ROWS].largest, problem->extent[COLS].largest) >=
      resources.settings->device_large_edge)
    TRY(device_check_large(resources.device, problem->type));
  /* Until the placement is chosen, an operand is read wherever it happens to lie. */
  for (int side = 0; side < SIDES; side++)
    if (problem->operand[side].storage->values.device)
      m->base.operand_place[side] = resources.device;
  return SALVO_SUCCESS;
}

static salvo_status log_norms(struct multiplication *base, int side, int16_t *found) {
  const struct problem *problem = own(base)->job.problem;
  const struct storage *storage = problem->operand[side].storage;
  if (base->operand_place[side])
    return device_log_norms(storage, problem->type, base->operand_place[side], found);
  host_log_norms(storage, problem->type, found);
  return SALVO_SUCCESS;
}

static salvo_status find_pattern(struct multiplication *base, const struct workload *load) {
  struct gpu_multiplication *m = own(base);
  return pattern_find(&m->job, load, &m->result, m->scope);
}

/* The host cannot see the arithmetic, only how long it takes the device to accept a stack. */
static void send_stack(const struct stack *stack, void *state) {
  struct feeder *feeder = state;
  stopwatch_switch(&feeder->watch, ARITHMETIC);
  batch_add(&feeder->batch, stack);
  stopwatch_switch(&feeder->watch, BUILDING_STACKS);
}

static salvo_status reserve(struct multiplication *base) {
  struct gpu_multiplication *m = own(base);
  struct device *device = m->resources.device;
  struct scope *scope = &m->stack_scope;
  TRY(placement_choose(&m->buffers, &m->result, m->scope));
  m->job.threads = device->staging.channels_used;
  m->feeders = SCOPE_ZEROED(scope, struct feeder, m->job.threads);
  TRY(strips_allocate(&m->strips, &m->job, scope));
  for (int thread = 0; thread < m->job.threads; thread++) {
    struct feeder *feeder = &m->feeders[thread];
    TRY(batch_init(&feeder->batch, device, thread, scope));
    TRY(stacker_init(&feeder->stacker, &m->job, &feeder->tally, send_stack, feeder, scope));
  }
  m->buffers.first_batch = &m->feeders[0].batch;
  base->buffers = gpu_buffers_lend(&m->buffers);
  base->c_stays_on_host = !m->result.place;
  return SALVO_SUCCESS;
}

static void seed(struct multiplication *base) {
  struct gpu_multiplication *m = own(base);
  TIMED(m->resources.timers, TIMER_SEED, result_seed(&m->result));
}

/* Each thread runs this. */
static void feed(const struct gpu_multiplication *m, struct feeder *feeder,
                 const struct tasks *tasks, struct progress progress) {
  stopwatch_switch(&feeder->watch, BUILDING_STACKS);
  poll_progress(&progress, &feeder->watch);
#pragma omp for schedule(dynamic) nowait
  for (int64_t number = 0; number < tasks->count; number++) {
    struct task task;
    task_begin(&task, tasks, number);
    for (struct row_strip work; task_next(&task, &work);) {
      work.has_value = m->result.has_value + work.blocks.begin;
      stacker_add(&feeder->stacker, &work);
      poll_progress(&progress, &feeder->watch);
    }
    stacker_flush(&feeder->stacker);
  }
  stopwatch_switch(&feeder->watch, ARITHMETIC);
  batch_finish(&feeder->batch);
}

static void accumulate(struct multiplication *base, struct panel_pair pair,
                       struct progress progress) {
  struct gpu_multiplication *m = own(base);
  struct timers *timers = m->resources.timers;
  if (!step_has_work(&m->job, pair.slice)) return;
  struct batch_operands operands = placement_operands(&m->buffers);
  for (int side = 0; side < SIDES; side++)
    operands.panel[side] = gpu_panel_values(&m->buffers, side, pair.step);
  operands.c = dual_memory(&m->result.storage->values, m->result.place);
  TIMED(timers, TIMER_STRIPS, strips_index(&m->strips, &m->job, pair.slice));
  const struct tasks tasks = tasks_cut(&m->job, &m->strips, pair.slice, true);

  double seconds[ACTIVITIES] = {0};
  device_start_step(m->resources.device);
  m->has_open_steps = true;
  timer_start(timers, TIMER_STACKS);
#pragma omp parallel num_threads(m->job.threads)
  {
    struct feeder *feeder = &m->feeders[thread_number()];
    feeder->batch.operands = operands;
    feed(m, feeder, &tasks, thread_number() == 0 ? progress : (struct progress){0});
    stopwatch_stop(&feeder->watch, seconds);
  }
  stopwatch_report(seconds, timers);
  timer_stop(timers);
  device_stop_step(m->resources.device, (int)(pair.step % 2));
}

/* Orders whatever the main stream does next after all steps. */
static void follow_steps(struct gpu_multiplication *m) {
  for (int parity = 0; m->has_open_steps && parity < 2; parity++)
    device_follow_step(m->resources.device, parity);
  m->has_open_steps = false;
}

static salvo_status commit(struct multiplication *base) {
  struct gpu_multiplication *m = own(base);
  follow_steps(m);
  TIMED(m->resources.timers, TIMER_COMMIT, result_commit(&m->result));
  return device_wait(m->resources.device);
}

static void close_multiplication(struct multiplication *base, struct tally *tally) {
  struct gpu_multiplication *m = own(base);
  /* After a failed transfer there was no commit, and steps may still use the result's memory. */
  follow_steps(m);
  for (int thread = 0; m->feeders && thread < m->job.threads; thread++) {
    tally_add(tally, &m->feeders[thread].tally);
    for (int family = 0; family < FAMILIES; family++)
      tally->flop[KERNEL_CHOICES + family] += m->feeders[thread].batch.flop[family];
  }
  scope_close(&m->stack_scope);
  result_release(&m->result);
}

const struct engine gpu_engine = {.open = open_multiplication,
                                  .log_norms = log_norms,
                                  .find_pattern = find_pattern,
                                  .reserve = reserve,
                                  .seed = seed,
                                  .accumulate = accumulate,
                                  .commit = commit,
                                  .close = close_multiplication,
                                  .reserve_drop = device_reserve_drop,
                                  .drop = device_drop,
                                  .reserve_matvec = device_reserve_matvec,
                                  .matvec = device_matvec};
