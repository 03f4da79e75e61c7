/* The GPU engine. A product lies on the device if it fits, and otherwise goes there in pieces. Each
 * rank decides that for itself, and only cuBLAS rounds differently for it. */
#include "base/threads.h"
#include "device/launch.h"
#include "device/life_cycle.h"
#include "engine/cpu/norms.h"
#include "engine/cpu/pattern.h"
#include "engine/gpu/buffers.h"
#include "engine/gpu/check.h"
#include "engine/gpu/format.h"
#include "engine/gpu/matvec.h"
#include "engine/gpu/norms.h"
#include "engine/gpu/operands.h"
#include "engine/gpu/pieces.h"
#include "engine/gpu/resident.h"

struct gpu_multiplication {
  struct multiplication base;
  struct resources resources;
  struct scope *scope;
  struct job job;
  struct host_buffers buffers;
  struct resident resident;
  /* For a product in pieces, whose C is on the host. */
  bool is_in_pieces;
  struct pieces pieces;
  struct result result;
  salvo_status status; /* of the steps so far */
  struct tally tally;
};

static struct gpu_multiplication *own(struct multiplication *m) {
  return (struct gpu_multiplication *)m;
}

salvo_status gpu_begin(struct resources resources, salvo_type type) {
  struct device *device = resources.device;
  TRY(device_begin(device, threads_wanted()));
  if (!device_is_usable(device)) return SALVO_SUCCESS;
  const salvo_status status = check_kernels(&resources, type);
  if (acc_has_failed(device->acc)) device_give_up(device, device->acc->failure);
  return device_is_usable(device) ? status : SALVO_SUCCESS;
}

salvo_status gpu_place(struct device *device, const struct sparse *sparse) {
  struct axis_lines lines;
  TRY(storage_bring(sparse->storage, device));
  /* Without room now, the tables come when they are needed. */
  device_axis_lines(device, sparse->extent, &lines);
  return SALVO_SUCCESS;
}

static struct mixing mixing_for(const struct gpu_multiplication *m, enum kernel_family family) {
  return tiles_mixing(m->resources.settings, m->job.problem, family, m->resident.format.edge);
}

/* Mixed precision is worth leaving the tensor cores for only where floats have the higher peak. */
static enum kernel_family choose_family(const struct gpu_multiplication *m) {
  const struct device *device = m->resources.device;
  if (device->info.has_slow_tensor_cores && mixing_for(m, FAMILY_FMA).margin) return FAMILY_FMA;
  return trusted_family(device, m->job.problem->type);
}

static salvo_status open_multiplication(struct resources resources, const struct problem *problem,
                                        struct scope *scope, struct multiplication **base) {
  struct device *device = resources.device;
  struct gpu_multiplication *m = SCOPE_NEW(scope, struct gpu_multiplication, 1);
  TRY(scope->status);
  *m = (struct gpu_multiplication){
      .resources = resources,
      .scope = scope,
      .job = {.resources = &m->resources, .problem = problem, .threads = threads_wanted()},
      .buffers = {.job = &m->job},
      .resident = {.job = &m->job}};
  *base = &m->base;
  m->base.may_plan_alone = problem->is_whole;
  if (device->acc->call->gemm &&
      min64(problem->extent[ROWS].largest, problem->extent[COLS].largest) >=
          resources.settings->device_large_edge) {
    TRY(check_blas(&m->resources, problem->type));
    m->resident.uses_blas = device->verdicts[problem->type][FAMILY_LARGE] == TRUSTED;
  }
  device->is_multiplying = true;
  /* Until it is known whether the product fits, an operand is read wherever it happens to lie. */
  for (int side = 0; side < SIDES; side++)
    if (problem->operand[side].storage->values.device) m->base.operand_place[side] = device;
  TRY(choose_format(&m->resources, problem, &m->resident.format));
  m->resident.family = choose_family(m);
  return SALVO_SUCCESS;
}

static salvo_status device_log_norms(const struct problem *problem, int side,
                                     struct scratch *scratch, void *found) {
  struct storage *storage = problem->operand[side].storage;
  TRY(storage_bring(storage, scratch->device));
  const struct acc_memory norms =
      device_block_norms(scratch, storage, problem->type, largest_operand_block(problem, side));
  const struct fetch fetch = {found, SCRATCH_NEW(scratch, int16_t, storage->blocks),
                              storage->blocks * SIZEOF(int16_t)};
  TRY(scratch->status);
  LAUNCH(scratch->device, log_norms, norms, fetch.from, storage->blocks);
  return device_fetch(scratch->device, &fetch, 1);
}

static salvo_status log_norms(struct multiplication *base, int side, int16_t *found) {
  const struct problem *problem = own(base)->job.problem;
  struct storage *storage = problem->operand[side].storage;
  struct scratch scratch = {.device = base->operand_place[side]};
  const bool is_found =
      scratch.device && device_log_norms(problem, side, &scratch, found) == SALVO_SUCCESS;
  scratch_clear(&scratch);
  if (is_found) return SALVO_SUCCESS;
  TRY(storage_bring(storage, NULL));
  host_log_norms(storage, problem->type, found);
  return SALVO_SUCCESS;
}

/* ---- Where the product lies ---- */

/* Whether the operands and their tiles might fit an empty device. Asking first spares the other
 * matrices from being evicted for nothing. */
static bool could_fit(const struct gpu_multiplication *m) {
  const struct problem *problem = m->job.problem;
  const struct pool *pool = &m->resources.device->pool;
  const struct storage *a = problem->operand[SIDE_A].storage, *b = problem->operand[SIDE_B].storage;
  const int64_t operands = a->values.bytes + (b != a) * b->values.bytes;
  const int64_t tiles = m->job.load ? 0 : a->values.bytes + b->values.bytes;
  return operands + tiles <= pool->limit &&
         max64(a->values.bytes, b->values.bytes) <= pool->backing.largest_slab;
}

/* The matrices may then be evicted like any idle ones. */
static salvo_status leave_device(struct gpu_multiplication *m) {
  const struct problem *problem = m->job.problem;
  struct device *device = m->resources.device;
  resident_release(&m->resident);
  if (acc_has_failed(device->acc)) return device_wait(device);
  for (int side = 0; side < SIDES; side++) {
    TRY(storage_bring(problem->operand[side].storage, NULL));
    m->base.operand_place[side] = NULL;
    if (!m->job.load) continue;
    TRY(dual_bring(&m->job.load->side[side].sources->received, NULL));
    dual_keep_only(&m->job.load->side[side].sources->received, NULL);
  }
  TRY(storage_bring(problem->c, NULL));
  device->nothing_is_busy = true;
  return SALVO_SUCCESS;
}

static salvo_status try_to_reside(struct gpu_multiplication *m) {
  if (m->job.load) TRY(gpu_buffers_reserve(&m->buffers));
  return resident_plan(&m->resident);
}

/* Sets `is_in_pieces` if the product does not fit. */
static salvo_status choose_place(struct gpu_multiplication *m) {
  struct device *device = m->resources.device;
  device->refused_bytes = device->pool.backing.largest_slab + 1;
  if (could_fit(m) && try_to_reside(m) == SALVO_SUCCESS) return SALVO_SUCCESS;
  /* If what was refused would have fitted, the pool is fragmented. Emptying it helps the next
   * products too. */
  const bool is_fragmented =
      device->refused_bytes <= device->pool.backing.largest_slab &&
      device->pool.stats.used + device->refused_bytes <= device->pool.limit / 4 * 3;
  TRY(leave_device(m));
  if (is_fragmented) {
    device_make_room(device);
    device->nothing_is_busy = false;
    if (try_to_reside(m) == SALVO_SUCCESS) return SALVO_SUCCESS;
    TRY(leave_device(m));
  }
  device_release_product_buffers(device);
  m->is_in_pieces = m->base.c_stays_on_host = true;
  return SALVO_SUCCESS;
}

/* BLAS is called by the host, which needs a workload's panels for that. */
static salvo_status plan_alone(struct multiplication *base, bool *is_planned) {
  struct gpu_multiplication *m = own(base);
  if (m->resident.uses_blas) return SALVO_SUCCESS;
  TRY(choose_place(m));
  *is_planned = !m->is_in_pieces;
  return SALVO_SUCCESS;
}

static salvo_status find_pattern(struct multiplication *base, const struct workload *load) {
  struct gpu_multiplication *m = own(base);
  m->job.load = load;
  if (!m->is_in_pieces) TRY(choose_place(m));
  return m->is_in_pieces ? pattern_find(&m->job, &m->result, m->scope) : SALVO_SUCCESS;
}

/* A whole problem has one slice, as when it fits, and its pieces are cut from the operands' own
 * values. */
static salvo_status plan_pieces(struct gpu_multiplication *m, struct scope *temporary) {
  const struct problem *problem = m->job.problem;
  const struct workload *load = m->job.load;
  const struct extent *extent = problem->extent;
  struct host_refs operands[SIDES];
  for (int side = 0; side < SIDES; side++) {
    struct block_ref *refs = SCOPE_NEW(temporary, struct block_ref, load->side[side].blocks);
    TRY(temporary->status);
    operand_list_panels(problem, load, side, problem->is_whole, refs);
    operands[side] = (struct host_refs){refs, load->side[side].blocks};
  }
  m->pieces = (struct pieces){.resources = &m->resources,
                              .type = problem->type,
                              .family = m->resident.family,
                              .format = m->resident.format,
                              .mixing = mixing_for(m, m->resident.family),
                              .lines = {local_lines(&extent[ROWS]), local_lines(&extent[COLS]),
                                        problem->is_whole ? local_lines(&extent[INNER])
                                                          : sliced_lines(&extent[INNER], load)},
                              .c = m->result.storage};
  return pieces_plan(&m->pieces, operands, m->scope);
}

static salvo_status reserve(struct multiplication *base) {
  struct gpu_multiplication *m = own(base);
  const bool is_whole = m->job.problem->is_whole;
  base->buffers = m->is_in_pieces ? host_buffers_lend(&m->buffers) : gpu_buffers_lend(&m->buffers);
  if (!m->is_in_pieces) return SALVO_SUCCESS;
  TRY(result_allocate(&m->result, &cpu_engine, m->scope));
  host_buffers_measure(&m->buffers);
  for (int side = 0; side < SIDES; side++) {
    if (is_whole) m->buffers.side[side].local = LEFT_IN_SOURCES;
    TRY(host_buffers_reserve(&m->buffers, side, !is_whole));
  }
  struct scope temporary = scope_open(m->resources.host, LABEL_WORK);
  const salvo_status status = plan_pieces(m, &temporary);
  scope_close(&temporary);
  return acc_has_failed(m->resources.device->acc) ? device_wait(m->resources.device) : status;
}

/* ---- The product ---- */

static void seed(struct multiplication *base) {
  struct gpu_multiplication *m = own(base);
  timer_start(m->resources.timers, TIMER_SEED);
  if (m->is_in_pieces) {
    result_seed(&m->result);
    result_zero_the_rest(&m->result);
  } else {
    resident_seed(&m->resident);
  }
  timer_stop(m->resources.timers);
}

static salvo_status accumulate_pieces(struct gpu_multiplication *m, struct panel_pair pair) {
  const struct problem *problem = m->job.problem;
  const void *values[SIDES];
  for (int side = 0; side < SIDES; side++)
    values[side] = problem->is_whole ? problem->operand[side].storage->values.host
                                     : host_panel_values(&m->buffers, side, pair);
  if (!problem->is_whole) return pieces_multiply(&m->pieces, pair.slice, values, salvo_real(1));
  return pair.step == 0 ? pieces_multiply(&m->pieces, 0, values, problem->alpha) : SALVO_SUCCESS;
}

/* The host only queues a resident step, and is then free for the schedule's transfers. */
static void accumulate(struct multiplication *base, struct panel_pair pair,
                       struct progress progress) {
  struct gpu_multiplication *m = own(base);
  m->pieces.progress = progress;
  if (!m->is_in_pieces)
    resident_accumulate(&m->resident, pair);
  else if (m->status == SALVO_SUCCESS)
    TIMED(m->resources.timers, TIMER_STACKS, m->status = accumulate_pieces(m, pair));
}

static salvo_status commit_pieces(struct gpu_multiplication *m) {
  TRY(tally_fetch(m->resources.device, m->pieces.tally, m->pieces.family, &m->tally));
  TRY(m->status);
  result_commit(&m->result);
  return SALVO_SUCCESS;
}

static salvo_status commit(struct multiplication *base) {
  struct gpu_multiplication *m = own(base);
  salvo_status status = SALVO_SUCCESS;
  TIMED(m->resources.timers, TIMER_COMMIT,
        status = m->is_in_pieces ? commit_pieces(m) : resident_commit(&m->resident, &m->tally));
  return status;
}

static void close_multiplication(struct multiplication *base, struct tally *tally) {
  struct gpu_multiplication *m = own(base);
  tally_add(tally, &m->tally);
  resident_release(&m->resident);
  pieces_release(&m->pieces);
  result_release(&m->result);
  m->resources.device->is_multiplying = false;
}

const struct engine gpu_engine = {.open = open_multiplication,
                                  .plan_alone = plan_alone,
                                  .log_norms = log_norms,
                                  .find_pattern = find_pattern,
                                  .reserve = reserve,
                                  .seed = seed,
                                  .accumulate = accumulate,
                                  .commit = commit,
                                  .close = close_multiplication,
                                  .reserve_drop = device_reserve_drop,
                                  .drop = device_drop,
                                  .reserve_sum = device_reserve_sum,
                                  .sum = device_sum,
                                  .measure = device_measure,
                                  .reserve_matvec = device_reserve_matvec,
                                  .matvec = device_matvec};
