#include "engine/cpu/team.h"

#include "engine/cpu/coarse/values.h"
#include "engine/cpu/stacker.h"
#include "engine/cpu/stopwatch.h"
#include "engine/cpu/sweeper.h"
#include "engine/cpu/tasks.h"

struct worker {
  struct stacker stacker; /* the job uses one of these two */
  struct sweeper sweeper;
  const struct cpu *cpu;
  struct cpu_operands operands;
  struct packed_operands packed;
  struct stopwatch watch;
  struct tally multiplied;
  struct coarse_row coarse_row; /* if the team scatters */
};

static void run_stack(const struct stack *stack, void *state) {
  struct worker *worker = state;
  stopwatch_switch(&worker->watch, ARITHMETIC);
  struct tally *tally = &worker->multiplied;
  if (worker->stacker.packed) {
    int64_t flop[PRECISIONS] = {0};
    cpu_run_packed(worker->cpu, &worker->packed, stack, flop);
    tally->flop[worker->cpu->own] += flop[IN_DOUBLE] + flop[IN_SINGLE];
    tally->single_flop += flop[IN_SINGLE];
  } else {
    cpu_run_stack(worker->cpu, &worker->operands, stack, tally->flop);
  }
  stopwatch_switch(&worker->watch, BUILDING_STACKS);
}

static salvo_status worker_init(struct worker *worker, const struct team *team,
                                struct scope *scope) {
  const struct job *job = team->job;
  worker->cpu = job->resources->cpu;
  worker->stacker = (struct stacker){job, job->route == ROUTE_PACKED ? &team->packed : NULL,
                                     run_stack, worker, .tally = &worker->multiplied};
  TRY(job->route == ROUTE_SWEEPS ? sweeper_init(&worker->sweeper, job, &worker->multiplied, scope)
                                 : stacker_allocate(&worker->stacker, scope));
  if (!team->scatters) return SALVO_SUCCESS;
  return coarse_row_init(&worker->coarse_row, team->coarsening, scope);
}

salvo_status team_init(struct team *team, const struct job *job,
                       const struct coarsening *coarsening, bool *has_value, struct scope *scope) {
  *team = (struct team){.job = job,
                        .coarsening = coarsening,
                        .scatters = coarsening && !coarse_result_is_held(job->problem),
                        .workers = SCOPE_ZEROED(scope, struct worker, job->threads)};
  team->has_value = has_value;
  TRY(strips_allocate(&team->strips, job, scope));
  if (job->route == ROUTE_PACKED) TRY(packed_panels_allocate(&team->packed, job, scope));
  if (coarsening) TRY(flop_counter_init(&team->counter, coarsening->fine, scope));
  for (int thread = 0; thread < job->threads; thread++)
    TRY(worker_init(&team->workers[thread], team, scope));
  return SALVO_SUCCESS;
}

static void run_kernels(const struct team *team, struct worker *worker,
                        const struct row_strip *work) {
  if (team->job->route == ROUTE_SWEEPS)
    sweeper_add(&worker->sweeper, work, &worker->operands);
  else
    stacker_add(&worker->stacker, work, worker->operands.panel[SIDE_A]);
}

/* The kernels write straight into the job's result. */
static void multiply_directly(const struct team *team, struct worker *worker,
                              struct row_strip *work) {
  work->has_value = team->has_value + work->blocks.begin;
  run_kernels(team, worker, work);
}

/* The kernels write into the thread's coarse row, which is then added to the new C. */
static void multiply_and_scatter(const struct team *team, struct worker *worker,
                                 struct row_strip *work) {
  coarse_row_begin(&worker->coarse_row, work);
  run_kernels(team, worker, work);
  stacker_flush(&worker->stacker);
  const enum activity activity = stopwatch_switch(&worker->watch, OTHER_WORK);
  coarse_row_scatter(&worker->coarse_row, work, team->has_value);
  stopwatch_switch(&worker->watch, activity);
}

/* Each thread of the team runs this. */
static void work_on(const struct team *team, struct worker *worker, const struct tasks *tasks,
                    int64_t step, struct progress progress) {
  struct poller *poller = team->job->resources->poller;
  const bool polls = poller->on_poll && worker == team->workers;
  stopwatch_switch(&worker->watch, team->job->route == ROUTE_SWEEPS ? ARITHMETIC : BUILDING_STACKS);
#pragma omp for schedule(dynamic) nowait
  for (int64_t number = 0; number < tasks->count; number++) {
    struct task task;
    task_begin(&task, tasks, number);
    for (struct row_strip work; !poller_is_cancelled(poller) && task_next(&task, &work);) {
      (team->scatters ? multiply_and_scatter : multiply_directly)(team, worker, &work);
      poll_progress(&progress, &worker->watch);
      if (polls)
        poller_report(poller,
                      ((double)step + task_position(&task)) / (double)team->job->load->slices);
    }
    stacker_flush(&worker->stacker);
  }
  stopwatch_switch(&worker->watch, OTHER_WORK);
}

void team_index(struct team *team, int64_t slice) {
  timer_start(team->job->resources->timers, TIMER_STRIPS);
  strips_index(&team->strips, team->job, slice);
  if (team->job->route == ROUTE_PACKED) packed_panels_lay_out(&team->packed, slice, &team->strips);
  timer_stop(team->job->resources->timers);
}

void team_count(struct team *team, int64_t slice) {
  flop_counter_add(&team->counter, slice, &team->counted);
}

void team_multiply(struct team *team, struct panel_pair pair, const void *const values[SIDES],
                   struct progress progress) {
  const struct job *job = team->job;
  struct timers *timers = job->resources->timers;
  const struct tasks tasks = tasks_cut(job, &team->strips, pair.slice);
  double seconds[ACTIVITIES] = {0};
  timer_start(timers, TIMER_STACKS);
#pragma omp parallel num_threads(job->threads)
  {
    struct worker *worker = &team->workers[thread_number()];
    worker->operands = (struct cpu_operands){.type = job->problem->type,
                                             .panel = {values[SIDE_A], values[SIDE_B]},
                                             .c = team->scatters ? worker->coarse_row.values
                                                                 : job->result->values.host,
                                             .b_is_column_major = !job->problem->b_is_row_major,
                                             .a_is_row_major = job->problem->a_is_row_major};
    if (job->route == ROUTE_PACKED)
      worker->packed = packed_panels_operands(&team->packed, worker->operands.c);
    work_on(team, worker, &tasks, pair.step,
            thread_number() == 0 ? progress : (struct progress){0});
    stopwatch_stop(&worker->watch, seconds);
  }
  if (team->coarsening && !poller_is_cancelled(job->resources->poller))
    team_count(team, pair.slice);
  stopwatch_report(seconds, timers);
  timer_stop(timers);
}

void team_tally(const struct team *team, struct tally *tally) {
  struct tally done = {0};
  for (int thread = 0; team->workers && thread < team->job->threads; thread++)
    tally_add(&done, &team->workers[thread].multiplied);
  tally_add(tally, team->coarsening ? &team->counted : &done);
  if (!team->coarsening || done.single_flop == 0) return;
  /* The precision belongs to a coarse product, so the fine ones are given the same share. */
  const salvo_kernels own = team->job->resources->cpu->own;
  tally->single_flop += (int64_t)((double)team->counted.flop[own] *
                                  ((double)done.single_flop / (double)done.flop[own]));
}
