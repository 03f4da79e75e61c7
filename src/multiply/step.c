/* A task is a rectangle of C, so each block has one owner. A block's products are summed in the
 * order of A's row however the tasks are cut, which makes results independent of the thread
 * count. */
#include "multiply/step.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "device/steps.h"
#include "multiply/merging/census.h"
#include "multiply/merging/values.h"
#include "multiply/placement.h"
#include "multiply/stacker.h"
#include "multiply/supply.h"
#include "multiply/sweeper.h"

struct worker {
  struct stacker stacker[GRAINS]; /* each grain uses one of these two */
  struct sweeper sweeper[GRAINS];
  /* The report counts the caller's blocks, for which merged steps take a census. */
  struct tally tally[GRAINS];
  int64_t flop[GRAINS][KERNEL_CHOICES];
  struct census census;
  struct merged_row merged_row;
  const struct stepper *stepper;
  struct cpu_operands operands; /* stacks go to the CPU, or to a device in batches */
  struct batch batch;
  bool may_call_mpi;
  salvo_range remaining[TASK_ROWS]; /* the blocks still to do in each row of the task */
};

static const struct workload *load_of(const struct plan *plan, enum grain grain) {
  return grain == MERGED_BLOCKS ? &plan->merging.load : &plan->load;
}

static void run_stack(const struct stack *stack, void *state) {
  struct worker *worker = state;
  if (worker->batch.device)
    batch_add(&worker->batch, stack);
  else
    cpu_run_stack(&worker->stepper->plan->request.context->cpu, &worker->operands, stack,
                  worker->flop[worker->stepper->grain]);
}

static void run_row_strip(struct worker *worker, struct row_strip *work) {
  const struct plan *plan = worker->stepper->plan;
  const enum grain grain = worker->stepper->grain;
  salvo_context *context = plan->request.context;
  if (grain == MERGED_BLOCKS)
    merged_row_begin(&worker->merged_row, work);
  else
    work->has_value = plan->has_value + work->blocks.begin;
  if (worker->sweeper[grain].load)
    worker->flop[grain][context->cpu.own] +=
        sweeper_add(&worker->sweeper[grain], work, &worker->operands);
  else
    stacker_add(&worker->stacker[grain], work);
  if (grain == MERGED_BLOCKS) {
    stacker_flush(&worker->stacker[grain]);
    merged_row_split(&worker->merged_row, work, plan->has_value);
  }
  if (worker->may_call_mpi) comm_progress(&context->comm);
}

static salvo_status prepare_grain(struct stepper *stepper, enum grain grain) {
  const struct workload *load = load_of(stepper->plan, grain);
  TRY(strips_allocate(&stepper->strips[grain], load, &stepper->scope));
  for (int thread = 0; thread < stepper->threads; thread++) {
    struct worker *worker = &stepper->workers[thread];
    TRY(workload_sweeps(load)
            ? sweeper_init(&worker->sweeper[grain], load, &worker->tally[grain], &stepper->scope)
            : stacker_init(&worker->stacker[grain], load, &worker->tally[grain], &stepper->scope));
    worker->stacker[grain].sink = run_stack;
    worker->stacker[grain].sink_state = worker;
  }
  return SALVO_SUCCESS;
}

salvo_status stepper_init(struct stepper *stepper, const struct plan *plan) {
  struct device *device = plan->request.device;
  *stepper = (struct stepper){.plan = plan,
                              .scope = scope_open(plan->scope.pool, LABEL_STACKS),
                              .threads = device ? device->staging.channels_used : plan->threads};
  stepper->workers = SCOPE_ZEROED(&stepper->scope, struct worker, stepper->threads);
  TRY(stepper->scope.status);
  for (int thread = 0; thread < stepper->threads; thread++) {
    struct worker *worker = &stepper->workers[thread];
    worker->stepper = stepper;
    worker->may_call_mpi = thread == 0;
    if (device) TRY(batch_init(&worker->batch, device, thread, &stepper->scope));
    if (!plan->merging.is_used) continue;
    TRY(census_init(&worker->census, &plan->load, &stepper->scope));
    TRY(merged_row_init(&worker->merged_row, &plan->merging, &stepper->scope));
  }
  if (plan->merging.is_used) TRY(prepare_grain(stepper, MERGED_BLOCKS));
  return prepare_grain(stepper, CALLERS_BLOCKS);
}

void stepper_release(struct stepper *stepper) {
  scope_close(&stepper->scope);
}

/* Takes the strips in turn, skipping those in which these rows have no blocks. */
static void run_task(const struct stepper *stepper, struct worker *worker, int64_t slice,
                     salvo_range rows, salvo_range strip_numbers) {
  const struct workload *load = load_of(stepper->plan, stepper->grain);
  const struct storage *result = load->result;
  const struct strips *strips = &stepper->strips[stepper->grain];
  const uint32_t *a_start = load->operands[SIDE_A].panels[slice].row_start;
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
        run_row_strip(
            worker,
            &(struct row_strip){
                .slice = slice, .row = row, .strips = strips, .strip = strip, .blocks = blocks});
      remaining->begin = blocks.end;
      if (blocks.end < remaining->end) next_col = min64(next_col, result->col[blocks.end]);
    }
  }
  stacker_flush(&worker->stacker[stepper->grain]);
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
  const struct dual_buffer *c = &plan->result->values;
  if (!plan->request.device) {
    const bool is_merged = worker->stepper->grain == MERGED_BLOCKS;
    worker->operands = (struct cpu_operands){.type = plan->request.type,
                                             .c = is_merged ? worker->merged_row.values : c->host,
                                             .b_is_column_major = !plan->request.b_is_row_major};
    for (int side = 0; side < SIDES; side++)
      worker->operands.panel[side] =
          is_merged ? plan->merging.values[side] : step->panel[side].handle;
    return;
  }
  struct batch_operands *operands = &worker->batch.operands;
  *operands = placement_operands(plan);
  memcpy(operands->panel, step->panel, sizeof step->panel);
  operands->c = dual_memory(c, operands->streams_c ? NULL : plan->request.device);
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
  const int64_t rows = load_of(plan, stepper->grain)->dimension[ROWS].count;
  const int64_t strips = stepper->strips[stepper->grain].count;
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
      run_task(stepper, worker, step->slice, even_share(rows, down, task % down),
               even_share(strips, across, task / down));
      do_chores(worker, cannon);
    }
    if (plan->request.device) batch_finish(&worker->batch);
    if (stepper->grain == MERGED_BLOCKS)
      worker->flop[CALLERS_BLOCKS][plan->request.context->cpu.own] +=
          census_take(&worker->census, step->slice, &worker->tally[CALLERS_BLOCKS]);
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
  bool is_merged = plan->merging.is_used;
  for (int side = 0; is_merged && side < SIDES; side++)
    TIMED(timers, TIMER_PACK,
          is_merged =
              merged_panel_pack(&plan->merging, side, step->slice, step->panel[side].handle));
  for (int side = 0; !is_merged && side < SIDES; side++)
    supply_unmerged(plan, side, step->number, step->slice);
  const enum grain grain = stepper->grain = is_merged ? MERGED_BLOCKS : CALLERS_BLOCKS;
  TIMED(timers, TIMER_STRIPS,
        strips_index(&stepper->strips[grain], load_of(plan, grain), step->slice));
  if (device) device_start_step(device);
  TIMED(timers, TIMER_STACKS, run_tasks(stepper, cannon));
  if (device) device_stop_step(device, (int)(step->number % 2));
}

static void record_shape(const struct stepper *stepper, int m, int k, int n) {
  const struct request *request = &stepper->plan->request;
  struct statistics *statistics = &request->context->statistics;
  int64_t products = 0;
  for (int thread = 0; thread < stepper->threads; thread++)
    products += stepper->workers[thread].tally[CALLERS_BLOCKS].products[m][k][n];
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
                  ? stepper->workers[thread].flop[CALLERS_BLOCKS][provider]
                  : stepper->workers[thread].batch.flop[provider - KERNEL_CHOICES];
    statistics->flop[provider] += (double)flop;
    total += flop;
  }
  return total;
}
