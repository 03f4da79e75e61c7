/* The CPU engine. It multiplies the caller's blocks, or coarse ones where that is faster. */
#include "base/threads.h"
#include "base/tuning.h"
#include "cpu/cpu.h"
#include "engine/common/result.h"
#include "engine/cpu/buffers.h"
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
  struct scope *scope, team_scope;
  struct job job; /* in the caller's blocks */
  struct result result;
  struct coarsening coarsening;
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
      .job = {.resources = &m->resources, .problem = problem, .threads = threads_wanted()},
      .buffers = {.job = &m->job}};
  *base = &m->base;
  /* A device that was given up may still hold values. */
  for (int side = 0; side < SIDES; side++) TRY(storage_bring(problem->operand[side].storage, NULL));
  return storage_bring(problem->c, NULL);
}

static salvo_status log_norms(struct multiplication *base, int side, int16_t *found) {
  const struct problem *problem = own(base)->job.problem;
  host_log_norms(problem->operand[side].storage, problem->type, found);
  return SALVO_SUCCESS;
}

static salvo_status find_pattern(struct multiplication *base, const struct workload *load) {
  struct cpu_multiplication *m = own(base);
  struct job *job = &m->job;
  job->lacks_blocks = job->problem->retain_sparsity;
  job->load = load;
  struct coarsening *coarsening = &m->coarsening;
  TRY(coarsening_decide(coarsening, job, route_choose(job, 0), m->scope));
  const struct cover cover = {&coarsening->products, coarsening->groups};
  const bool covers = coarsening->is_used && drops_small_blocks(job->problem);
  TRY(pattern_find_within(job, covers ? &cover : NULL, &m->result, m->scope));
  storage_release(&coarsening->products);
  if (!coarsening->is_used) {
    route_choose(job, job->result->blocks);
    return SALVO_SUCCESS;
  }
  /* The caller's blocks serve only for the rare step whose values forbid coarsening. */
  route_without_packing(job);
  return coarsening_reserve(coarsening, m->scope);
}

/* Chooses how each side's local panels get their values. */
static salvo_status plan_packing(struct cpu_multiplication *m) {
  const struct problem *problem = m->job.problem;
  const bool is_coarse = m->coarsening.is_used;
  /* Packing B by log-norm brings together the blocks that a filtered sweep reads. */
  const bool packs_b = problem->eps > 0 && m->job.route == ROUTE_SWEEPS && !is_coarse;
  for (int side = 0; side < SIDES; side++) {
    if (side == SIDE_A || !packs_b) TRY(host_buffers_try_in_place(&m->buffers, side, m->scope));
    m->buffers.side[side].packs_late =
        is_coarse && !m->buffers.side[side].in_place && coarse_pack_reads_sources(problem);
    m->buffers.side[side].is_read_from_sources = m->job.route == ROUTE_PACKED &&
                                                 !m->buffers.side[side].in_place &&
                                                 packs_from_sources(problem);
  }
  return SALVO_SUCCESS;
}

static salvo_status reserve(struct multiplication *base) {
  struct cpu_multiplication *m = own(base);
  bool *has_value = m->result.has_value;
  TRY(plan_packing(m));
  TRY(result_allocate(&m->result, &cpu_engine, m->scope));
  host_buffers_measure(&m->buffers);
  for (int side = 0; side < SIDES; side++) TRY(host_buffers_reserve(&m->buffers, side, true));
  base->buffers = host_buffers_lend(&m->buffers);
  if (m->coarsening.is_used)
    TRY(team_init(&m->coarse, &m->coarsening.job, &m->coarsening, has_value, &m->team_scope));
  return team_init(&m->fine, &m->job, NULL, has_value, &m->team_scope);
}

static void seed(struct multiplication *base) {
  struct cpu_multiplication *m = own(base);
  const struct extent *extent = m->job.problem->extent;
  TIMED(m->resources.timers, TIMER_SEED, result_seed(&m->result));
  cpu_begin(m->resources.cpu, extent[ROWS].largest, extent[COLS].largest);
  m->has_begun = true;
}

static bool awaits_packing(const struct cpu_multiplication *m, int side, struct panel_pair pair) {
  return m->buffers.side[side].packs_late && m->job.load->side[side].panels[pair.slice].is_local;
}

/* What a ready panel's offsets count from, or NULL if it is still in its sources. */
static const void *values_so_far(const struct cpu_multiplication *m, int side,
                                 struct panel_pair pair) {
  const struct host_side *own = &m->buffers.side[side];
  const bool is_local = m->job.load->side[side].panels[pair.slice].is_local;
  return is_local && (own->packs_late || own->is_read_from_sources)
             ? NULL
             : host_panel_values(&m->buffers, side, pair);
}

/* Returns false, with C untouched, if the step's values forbid coarsening. */
static bool multiply_coarse(struct cpu_multiplication *m, struct panel_pair pair,
                            struct progress progress) {
  const struct packed_panels *packed =
      m->coarsening.job.route == ROUTE_PACKED ? &m->coarse.packed : NULL;
  team_index(&m->coarse, pair.slice);
  bool is_ready = true;
  for (int side = 0; is_ready && side < SIDES; side++)
    TIMED(m->resources.timers, TIMER_PACK,
          is_ready =
              coarse_pack(&m->coarsening, side, pair.slice, values_so_far(m, side, pair), packed));
  if (is_ready)
    team_multiply(&m->coarse, pair.slice, (const void *const *)m->coarsening.values, progress);
  return is_ready;
}

static void accumulate(struct multiplication *base, struct panel_pair pair,
                       struct progress progress) {
  struct cpu_multiplication *m = own(base);
  if (!step_has_work(&m->job, pair.slice)) return;
  if (m->coarsening.is_used && multiply_coarse(m, pair, progress)) return;
  team_index(&m->fine, pair.slice);
  const void *values[SIDES] = {NULL, NULL};
  for (int side = 0; side < SIDES; side++) {
    if (m->job.route == ROUTE_PACKED) {
      TIMED(m->resources.timers, TIMER_PACK,
            packed_panels_fill(&m->fine.packed, side, pair.slice, values_so_far(m, side, pair)));
      continue;
    }
    if (awaits_packing(m, side, pair)) host_buffers_pack(&m->buffers, side, pair);
    values[side] = host_panel_values(&m->buffers, side, pair);
  }
  team_multiply(&m->fine, pair.slice, values, progress);
}

static salvo_status commit(struct multiplication *base) {
  struct cpu_multiplication *m = own(base);
  TIMED(m->resources.timers, TIMER_COMMIT, result_commit(&m->result));
  return SALVO_SUCCESS;
}

static void close_multiplication(struct multiplication *base, struct tally *tally) {
  struct cpu_multiplication *m = own(base);
  if (m->has_begun) cpu_end(m->resources.cpu);
  team_tally(&m->fine, tally);
  team_tally(&m->coarse, tally);
  scope_close(&m->team_scope);
  storage_release(&m->coarsening.products);
  result_release(&m->result);
}

const struct engine cpu_engine = {.open = open_multiplication,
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
