/* A task is a rectangle of C, so each block has one owner. A block's products are summed in the
 * order of A's row however the tasks are cut, which makes results independent of the thread
 * count. */
#include "multiply/step.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "device/steps.h"
#include "multiply/placement.h"
#include "multiply/stacker.h"
#include "multiply/sweeper.h"

struct worker {
  struct stacker stacker; /* a multiplication uses one of these two */
  struct sweeper sweeper;
  struct tally tally;
  salvo_context *context;
  struct cpu_operands operands; /* stacks go to the CPU, or to a device in batches */
  struct batch batch;
  bool may_call_mpi;
  int64_t flop[KERNEL_CHOICES];
  salvo_range remaining[TASK_ROWS]; /* the blocks still to do in each row of the task */
};

static void run_stack(const struct stack *stack, void *state) {
  struct worker *worker = state;
  if (worker->batch.device)
    batch_add(&worker->batch, stack);
  else
    cpu_run_stack(&worker->context->cpu, &worker->operands, stack, worker->flop);
}

static void run_row_strip(struct worker *worker, const struct row_strip *work) {
  if (worker->sweeper.plan)
    worker->flop[worker->context->cpu.own] +=
        sweeper_add(&worker->sweeper, work, &worker->operands);
  else
    stacker_add(&worker->stacker, work);
  if (worker->may_call_mpi) comm_progress(&worker->context->comm);
}

salvo_status stepper_init(struct stepper *stepper, const struct plan *plan) {
  struct device *device = plan->request.device;
  *stepper = (struct stepper){.plan = plan,
                              .scope = scope_open(plan->scope.pool, LABEL_STACKS),
                              .threads = device ? device->staging.lanes_used : plan->threads};
  int64_t longest_row = 0;
  for (int64_t row = 0; row < plan->request.outer[ROWS].local_count; row++) {
    const salvo_range blocks = storage_row(plan->result, row);
    longest_row = max64(longest_row, blocks.end - blocks.begin);
  }
  stepper->workers = SCOPE_ZEROED(&stepper->scope, struct worker, stepper->threads);
  TRY(strips_allocate(&stepper->strips, plan, &stepper->scope));
  for (int thread = 0; thread < stepper->threads; thread++) {
    struct worker *worker = &stepper->workers[thread];
    TRY(plan->request.sweeps
            ? sweeper_init(&worker->sweeper, plan, &worker->tally, &stepper->scope)
            : stacker_init(&worker->stacker, plan, &worker->tally, longest_row, &stepper->scope));
    if (device) TRY(batch_init(&worker->batch, device, thread, &stepper->scope));
    worker->stacker.sink = run_stack;
    worker->stacker.sink_state = worker;
    worker->context = plan->request.context;
    worker->may_call_mpi = thread == 0;
  }
  return SALVO_SUCCESS;
}

void stepper_release(struct stepper *stepper) {
  scope_close(&stepper->scope);
}

/* Takes the strips in turn, skipping those in which these rows have no blocks. */
static void run_task(const struct stepper *stepper, struct worker *worker, int64_t slice,
                     salvo_range rows, salvo_range strip_numbers) {
  const struct storage *result = stepper->plan->result;
  const struct strips *strips = &stepper->strips;
  const uint32_t *a_start = stepper->plan->operands[SIDE_A].panels[slice].row_start;
  int64_t next_col = strips->strips[strip_numbers.begin].first_col;
  const int64_t end_col = strips->strips[strip_numbers.end - 1].end_col;
  for (int64_t row = rows.begin; row < rows.end; row++) {
    salvo_range blocks = storage_row(result, row);
    const bool has_products = a_start[row + 1] > a_start[row];
    blocks.begin = has_products ? storage_seek(result, blocks, next_col) : blocks.end;
    worker->remaining[row - rows.begin] = blocks;
  }
  while (next_col < end_col) {
    const struct strip *strip = &strips->strips[strips->strip_of_col[next_col]];
    next_col = end_col;
    for (int64_t row = rows.begin; row < rows.end; row++) {
      salvo_range *remaining = &worker->remaining[row - rows.begin];
      const salvo_range blocks = {remaining->begin,
                                  storage_seek(result, *remaining, strip->end_col)};
      if (blocks.begin < blocks.end)
        run_row_strip(worker, &(struct row_strip){slice, row, strips, strip, blocks});
      remaining->begin = blocks.end;
      if (blocks.end < remaining->end) next_col = min64(next_col, result->col[blocks.end]);
    }
  }
  stacker_flush(&worker->stacker);
}

static salvo_range share(int64_t total, int64_t parts, int64_t part) {
  return (salvo_range){total * part / parts, total * (part + 1) / parts};
}

void stepper_begin(struct stepper *stepper) {
  const struct request *request = &stepper->plan->request;
  if (!request->device)
    cpu_begin(&request->context->cpu, request->outer[ROWS].largest, request->outer[COLS].largest);
}

void stepper_end(struct stepper *stepper) {
  const struct request *request = &stepper->plan->request;
  if (!request->device) cpu_end(&request->context->cpu);
  for (int parity = 0; request->device && parity < 2; parity++)
    device_follow_step(request->device, parity);
}

static void set_operands(const struct plan *plan, const struct step *step, struct worker *worker) {
  const struct mirror *c = &plan->result->values;
  if (!plan->request.device) {
    worker->operands = (struct cpu_operands){
        plan->request.type, {step->panel[SIDE_A].handle, step->panel[SIDE_B].handle}, c->host};
    return;
  }
  struct batch_operands *operands = &worker->batch.operands;
  *operands = placement_operands(plan);
  memcpy(operands->panel, step->panel, sizeof step->panel);
  operands->c = mirror_memory(c, operands->streams_c ? NULL : plan->request.device);
}

static void do_chores(struct worker *worker, struct cannon *cannon) {
  while (worker->may_call_mpi && cannon_has_chores(cannon)) {
    batch_finish(&worker->batch);
    cannon_do_chores(cannon);
  }
}

static void run_tasks(struct stepper *stepper, struct cannon *cannon) {
  const struct step *step = &cannon->step;
  const struct plan *plan = stepper->plan;
  const int64_t rows = plan->request.outer[ROWS].local_count, strips = stepper->strips.count;
  const int64_t wanted = stepper->threads > 1 ? stepper->threads * TASKS_PER_THREAD : 1;
  /* Cutting between strips costs a CPU nothing, while each cut between rows reads B once more. A
   * device has one cache for all lanes, so they share out one strip's rows before the next. */
  const int64_t least_down = ceil_div(rows, TASK_ROWS);
  const int64_t across =
      plan->request.device ? strips : min64(strips, ceil_div(wanted, least_down));
  const int64_t down =
      min64(rows, max64(least_down, plan->request.device ? wanted : ceil_div(wanted, across)));
#pragma omp parallel num_threads(stepper->threads)
  {
    struct worker *worker = &stepper->workers[thread_number()];
    set_operands(plan, step, worker);
    do_chores(worker, cannon);
#pragma omp for schedule(dynamic) nowait
    for (int64_t task = 0; task < down * across; task++) {
      run_task(stepper, worker, step->slice, share(rows, down, task % down),
               share(strips, across, task / down));
      do_chores(worker, cannon);
    }
    if (plan->request.device) batch_finish(&worker->batch);
  }
}

void stepper_run(struct stepper *stepper, struct cannon *cannon) {
  const struct step *step = &cannon->step;
  const struct plan *plan = stepper->plan;
  struct timers *timers = &plan->request.context->timers;
  struct device *device = plan->request.device;
  if (plan->result->blocks == 0 ||
      panel_block_count(&plan->operands[SIDE_A].panels[step->slice]) == 0 ||
      panel_block_count(&plan->operands[SIDE_B].panels[step->slice]) == 0)
    return;
  TIMED(timers, TIMER_STRIPS, strips_index(&stepper->strips, plan, step->slice));
  if (device) device_start_step(device);
  TIMED(timers, TIMER_STACKS, run_tasks(stepper, cannon));
  if (device) device_stop_step(device, (int)(step->number % 2));
}

static void record_shape(const struct stepper *stepper, int m, int k, int n) {
  const struct request *request = &stepper->plan->request;
  struct statistics *statistics = &request->context->statistics;
  int64_t products = 0;
  for (int thread = 0; thread < stepper->threads; thread++)
    products += stepper->workers[thread].tally.products[m][k][n];
  statistics->products += products;
  if (products == 0 || m == RARE_SIZES || n == RARE_SIZES || k == RARE_SIZES) return;
  shape_table_add(&statistics->shapes, (struct shape){.m = request->outer[ROWS].class_size[m],
                                                      .n = request->outer[COLS].class_size[n],
                                                      .k = request->inner->class_size[k],
                                                      .products = products});
}

int64_t stepper_record(const struct stepper *stepper) {
  struct statistics *statistics = &stepper->plan->request.context->statistics;
  for (int m = 0; m < SIZE_CLASSES; m++)
    for (int k = 0; k < SIZE_CLASSES; k++)
      for (int n = 0; n < SIZE_CLASSES; n++) record_shape(stepper, m, k, n);
  int64_t total = 0;
  for (int provider = 0; provider < PROVIDERS; provider++) {
    int64_t flop = 0;
    for (int thread = 0; thread < stepper->threads; thread++)
      flop += provider < KERNEL_CHOICES
                  ? stepper->workers[thread].flop[provider]
                  : stepper->workers[thread].batch.flop[provider - KERNEL_CHOICES];
    statistics->flop[provider] += (double)flop;
    total += flop;
  }
  return total;
}
