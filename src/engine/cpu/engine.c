/* The CPU engine. It multiplies the caller's blocks, or coarse ones where that is faster. */
#include "base/threads.h"
#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/common/result.h"
#include "engine/cpu/buffers.h"
#include "engine/cpu/coarse/plan.h"
#include "engine/cpu/coarse/refinement.h"
#include "engine/cpu/coarse/stored_panels.h"
#include "engine/cpu/coarse/values.h"
#include "engine/cpu/matvec.h"
#include "engine/cpu/measure.h"
#include "engine/cpu/norms.h"
#include "engine/cpu/pattern.h"
#include "engine/cpu/routes.h"
#include "engine/cpu/tasks.h"
#include "engine/cpu/team.h"

struct cpu_multiplication {
  struct multiplication base;
  struct resources resources;
  struct scope *scope, team_scope, stored_scope;
  struct job job;         /* in the caller's blocks */
  struct workload stored; /* the job's, if it does without a schedule */
  struct coarsening coarsening;
  bool has_declined_coarsening;
  struct result result; /* one of these two becomes the new C */
  struct refinement refinement;
  struct host_buffers buffers;
  struct team fine, coarse;
  bool has_begun; /* cpu_begin() was called */
};

static struct cpu_multiplication *own(struct multiplication *m) {
  return (struct cpu_multiplication *)m;
}

static salvo_status open_multiplication(struct resources resources, const struct problem *problem,
                                        struct scope *scope, struct multiplication **base) {
  struct cpu_multiplication *m = SCOPE_NEW(scope, struct cpu_multiplication, 1);
  TRY(scope->status);
  *m = (struct cpu_multiplication){
      .resources = resources,
      .scope = scope,
      .team_scope = scope_open(resources.host, LABEL_STACKS),
      .stored_scope = scope_open(resources.host, LABEL_WORK),
      .job = {.resources = &m->resources, .problem = problem, .threads = threads_wanted()},
      .buffers = {.job = &m->job}};
  *base = &m->base;
  m->base.may_plan_alone = stored_panels_are_worth_trying(&m->job);
  /* A device that was given up may still hold values. Only refs lead to scattered ones. */
  for (int side = 0; side < SIDES; side++)
    if (!problem->operand[side].storage->scattered || m->base.may_plan_alone)
      TRY(storage_bring(problem->operand[side].storage, NULL));
  return storage_bring(problem->c, NULL);
}

static salvo_status log_norms(struct multiplication *base, int side, int16_t *found) {
  const struct problem *problem = own(base)->job.problem;
  host_log_norms(problem->operand[side].storage, problem->type, found);
  return SALVO_SUCCESS;
}

/* ---- Planning ---- */

static bool holds_coarse_result(const struct cpu_multiplication *m) {
  return m->coarsening.is_used && coarse_result_is_held(m->job.problem);
}

/* Without a filter, only packing finds the values that forbid coarsening. */
static bool may_have_fine_steps(const struct cpu_multiplication *m) {
  return !m->coarsening.is_used || m->job.problem->eps == 0;
}

static salvo_status find_pattern(struct multiplication *base, const struct workload *load) {
  struct cpu_multiplication *m = own(base);
  struct job *job = &m->job;
  job->lacks_blocks = job->problem->retain_sparsity;
  job->load = load;
  const double cost = route_choose(job);
  if (!m->has_declined_coarsening) TRY(coarsening_decide(&m->coarsening, job, cost, m->scope));
  if (!holds_coarse_result(m)) {
    storage_release(&m->coarsening.products);
    TRY(pattern_find(job, &m->result, m->scope));
  }
  if (!m->coarsening.is_used) {
    route_review(job);
    return SALVO_SUCCESS;
  }
  route_without_packing(job);
  return coarsening_reserve(&m->coarsening, m->scope);
}

/* Chooses how a side's panels get their values. */
static void plan_packing(struct cpu_multiplication *m, int side) {
  const struct problem *problem = m->job.problem;
  const bool is_coarse = m->coarsening.is_used;
  enum local_values *local = &m->buffers.side[side].local;
  if (m->job.load->side[side].traffic) {
    host_buffers_deliver_in_place(&m->buffers, side);
    return;
  }
  if (m->job.is_as_stored) {
    *local = LEFT_IN_PLACE;
    return;
  }
  if (is_coarse && coarse_pack_reads_sources(problem))
    *local = may_have_fine_steps(m) ? PACKED_ON_DEMAND : LEFT_IN_SOURCES;
  if (m->job.route == ROUTE_PACKED && packs_from_sources(problem)) *local = LEFT_IN_SOURCES;
  /* Packing B by log-norm brings together the small blocks that a filtered sweep reads. */
  if (side == SIDE_A || problem->eps == 0 || m->job.route != ROUTE_SWEEPS || is_coarse ||
      problem->extent[COLS].typical > COARSE_EDGE)
    host_buffers_try_in_place(&m->buffers, side);
}

static salvo_status reserve(struct multiplication *base) {
  struct cpu_multiplication *m = own(base);
  for (int side = 0; side < SIDES; side++) plan_packing(m, side);
  TRY(holds_coarse_result(m) ? refinement_reserve(&m->refinement, &m->coarsening, m->scope)
                             : result_allocate(&m->result, &cpu_engine, m->scope));
  bool *has_value = holds_coarse_result(m) ? m->refinement.has_value : m->result.has_value;
  host_buffers_measure(&m->buffers);
  for (int side = 0; side < SIDES; side++) TRY(host_buffers_reserve(&m->buffers, side, true));
  base->buffers = host_buffers_lend(&m->buffers);
  if (m->coarsening.is_used)
    TRY(team_init(&m->coarse, &m->coarsening.job, &m->coarsening, has_value, &m->team_scope));
  if (!may_have_fine_steps(m)) return SALVO_SUCCESS;
  return team_init(&m->fine, &m->job, NULL, has_value, &m->team_scope);
}

static salvo_status plan_alone(struct multiplication *base, bool *is_planned) {
  struct cpu_multiplication *m = own(base);
  struct job *job = &m->job;
  salvo_status status = SALVO_SUCCESS;
  TIMED(m->resources.timers, TIMER_PANELS,
        status = stored_panels_build(&m->stored, job, &m->stored_scope));
  job->load = &m->stored;
  job->is_as_stored = true;
  if (status == SALVO_SUCCESS)
    status = coarsening_decide(&m->coarsening, job, route_choose(job), &m->stored_scope);
  TRY(status);
  if (!m->coarsening.is_used) {
    job->is_as_stored = false;
    m->has_declined_coarsening = true;
    storage_release(&m->coarsening.products);
    scope_close(&m->stored_scope);
    return SALVO_SUCCESS;
  }
  *is_planned = true;
  TRY(coarsening_reserve(&m->coarsening, m->scope));
  return reserve(base);
}

/* ---- The product ---- */

static void seed(struct multiplication *base) {
  struct cpu_multiplication *m = own(base);
  const struct extent *extent = m->job.problem->extent;
  if (!holds_coarse_result(m)) TIMED(m->resources.timers, TIMER_SEED, result_seed(&m->result));
  cpu_begin(m->resources.cpu, extent[ROWS].largest, extent[COLS].largest);
  m->has_begun = true;
}

static struct panel_reader reader_of(const struct cpu_multiplication *m, int side,
                                     struct panel_pair pair) {
  const enum local_values state = m->buffers.side[side].local;
  const bool is_in_sources = state == PACKED_ON_DEMAND || state == LEFT_IN_SOURCES;
  return panel_reader_open(&m->job, side, pair.slice,
                           is_in_sources ? NULL : host_panel_values(&m->buffers, side, pair));
}

/* Returns false, with C untouched, if the step's values forbid coarsening. */
static bool multiply_coarse(struct cpu_multiplication *m, struct panel_pair pair,
                            struct progress progress) {
  const struct packed_panels *packed =
      m->coarsening.job.route == ROUTE_PACKED ? &m->coarse.packed : NULL;
  team_index(&m->coarse, pair.slice);
  bool is_ready = true;
  for (int side = 0; is_ready && side < SIDES; side++) {
    const struct panel_reader reader = reader_of(m, side, pair);
    TIMED(m->resources.timers, TIMER_PACK, is_ready = coarse_pack(&m->coarsening, &reader, packed));
  }
  if (is_ready)
    team_multiply(&m->coarse, pair, (const void *const *)m->coarsening.values, progress);
  return is_ready;
}

static void multiply_fine(struct cpu_multiplication *m, struct panel_pair pair,
                          struct progress progress) {
  team_index(&m->fine, pair.slice);
  const void *values[SIDES] = {NULL, NULL};
  for (int side = 0; side < SIDES; side++) {
    if (m->job.route == ROUTE_PACKED) {
      const struct panel_reader reader = reader_of(m, side, pair);
      TIMED(m->resources.timers, TIMER_PACK, packed_panels_fill(&m->fine.packed, &reader));
      continue;
    }
    if (m->buffers.side[side].local == PACKED_ON_DEMAND) host_buffers_pack(&m->buffers, side, pair);
    values[side] = host_panel_values(&m->buffers, side, pair);
  }
  team_multiply(&m->fine, pair, values, progress);
}

static void take_step(struct cpu_multiplication *m, struct panel_pair pair,
                      struct progress progress) {
  const bool is_coarse = m->coarsening.is_used;
  if (poller_is_cancelled(m->resources.poller)) return;
  if (!step_has_work(is_coarse ? &m->coarsening.job : &m->job, pair.slice)) {
    if (is_coarse) team_count(&m->coarse, pair.slice);
  } else if (!is_coarse || !multiply_coarse(m, pair, progress)) {
    multiply_fine(m, pair, progress);
  }
}

/* Without a schedule, the one call takes all steps. */
static void accumulate(struct multiplication *base, struct panel_pair pair,
                       struct progress progress) {
  struct cpu_multiplication *m = own(base);
  if (!m->job.is_as_stored) take_step(m, pair, progress);
  for (int64_t slice = 0; m->job.is_as_stored && slice < m->stored.slices; slice++)
    take_step(m, (struct panel_pair){slice, slice}, progress);
}

static salvo_status commit(struct multiplication *base) {
  struct cpu_multiplication *m = own(base);
  TIMED(m->resources.timers, TIMER_COMMIT,
        holds_coarse_result(m) ? refinement_commit(&m->refinement) : result_commit(&m->result));
  return SALVO_SUCCESS;
}

static void close_multiplication(struct multiplication *base, struct tally *tally) {
  struct cpu_multiplication *m = own(base);
  if (m->has_begun) cpu_end(m->resources.cpu);
  team_tally(&m->fine, tally);
  team_tally(&m->coarse, tally);
  scope_close(&m->team_scope);
  scope_close(&m->stored_scope);
  storage_release(&m->coarsening.products);
  storage_release(&m->refinement.new_c);
  result_release(&m->result);
}

const struct engine cpu_engine = {.open = open_multiplication,
                                  .plan_alone = plan_alone,
                                  .log_norms = log_norms,
                                  .find_pattern = find_pattern,
                                  .reserve = reserve,
                                  .seed = seed,
                                  .accumulate = accumulate,
                                  .commit = commit,
                                  .close = close_multiplication,
                                  .reserve_drop = host_reserve_drop,
                                  .drop = host_drop,
                                  .measure = host_measure,
                                  .reserve_matvec = host_reserve_matvec,
                                  .matvec = host_matvec};
