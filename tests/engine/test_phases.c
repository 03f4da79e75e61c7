/* An engine without Cannon's schedule. The test is its own schedule, on one rank: it cuts the
 * summed index into slices, takes them last to first, and may leave some out. So each phase can be
 * checked by itself. The values are small integers, which makes every sum exact. */
#include "support/dense.h"

#include "device/life_cycle.h"
#include "matrix/residence.h"
#include "multiply/arguments.h"
#include "multiply/operands.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCKS = 12, SLICES = 3, PER_SLICE = BLOCKS / SLICES, ALL_SLICES = (1 << SLICES) - 1 };
enum { A = SIDE_A, B = SIDE_B, C, MATRICES };

struct rig {
  salvo_context *context;
  struct dense *model[MATRICES];
  salvo_matrix *matrix[MATRICES];
  struct problem problem;
  struct scope scope;
  const struct engine *engine;
  struct multiplication *m;
  struct ref_list refs[SIDES];
  struct workload load;
  struct tally tally;
  int polls_left, polls;
};

/* The blocks' norms differ by up to 2^6, so that a filter has something to choose from. */
static struct dense *integer_matrix(const struct blocking *blocking, int percent) {
  struct dense *dense = dense_random(blocking, blocking, SALVO_DOUBLE, percent, 0);
  FOR_BLOCKS(dense, i, j) {
    const double scale = (double)(1 << random_below(7));
    FOR_BLOCK(dense, i, j, r, c) {
      if (*presence(dense, i, j)) *value_at(dense, r, c) = scale * (double)(1 + random_below(3));
    }
  }
  return dense;
}

static struct rig *open_rig(double beta, double eps) {
  struct rig *rig = allocate(1, sizeof *rig);
  rig->context = varied_context();
  rig->context->cpu.coarse_edge = 0; /* it would add products that the filter skips */
  /* So would a tile of several blocks. */
  const bool has_lone_blocks = rig->context->device.acc && eps > 0;
  const struct blocking blocking = has_lone_blocks ? blocking_random(BLOCKS, 9, 16)
                                                   : blocking_random(BLOCKS, 1, one_in(2) ? 6 : 20);
  if (has_lone_blocks) rig->context->settings.tile_edge = 16;
  for (int i = 0; i < MATRICES; i++) {
    rig->model[i] = integer_matrix(&blocking, i == C ? 20 : 30);
    rig->matrix[i] = dense_to_matrix(rig->model[i], rig->context, SALVO_DOUBLE, false);
    if (one_in(2)) leave_on_device(rig->matrix[i]);
  }
  const struct arguments arguments = {{rig->matrix[A], rig->matrix[B]},
                                      {SALVO_OP_NONE, SALVO_OP_NONE},
                                      salvo_real(2),
                                      salvo_real(beta),
                                      rig->matrix[C],
                                      &(salvo_multiply_options){.eps = eps}};
  OK(arguments_check(&arguments, &rig->problem));
  rig->problem.is_whole = false; /* so that the engine keeps to the slices */
  rig->scope = scope_open(&rig->context->host, LABEL_WORK);
  residence_hold(rig->context,
                 (const salvo_matrix *[]){rig->matrix[A], rig->matrix[B], rig->matrix[C]},
                 MATRICES);
  OK(context_choose_engine(rig->context, SALVO_DOUBLE, &rig->engine));
  CHECK(rig->engine == (rig->context->device.acc ? &gpu_engine : &cpu_engine));
  OK(rig->engine->open(context_resources(rig->context), &rig->problem, &rig->scope, &rig->m));
  return rig;
}

static void close_engine(struct rig *rig) {
  rig->engine->close(rig->m, &rig->tally);
  for (int side = 0; side < SIDES; side++) refs_release(&rig->refs[side]);
  device_end(&rig->context->device);
  scope_close(&rig->scope);
}

static void close_rig(struct rig *rig) {
  for (int i = 0; i < MATRICES; i++) {
    salvo_matrix_destroy(rig->matrix[i]);
    dense_free(rig->model[i]);
  }
  close_clean(rig->context);
  free(rig);
}

/* ---- A schedule for one rank ---- */

static void *take(struct rig *rig, int64_t count, size_t each) {
  void *memory = scope_alloc_zeroed(&rig->scope, count, (int64_t)each);
  CHECK(memory);
  return memory;
}

static void build_panels(struct rig *rig, int side) {
  struct ref_list *list = &rig->refs[side];
  int16_t *log_norms = take(rig, rig->matrix[side]->storage.blocks, sizeof *log_norms);
  if (rig->problem.eps > 0) OK(rig->engine->log_norms(rig->m, side, log_norms));
  OK(operand_list(rig->matrix[side], &rig->problem, side, log_norms, NULL, list));
  const int32_t *size = rig->problem.extent[INNER].size, rows = side == A ? BLOCKS : PER_SLICE;
  int64_t start[SLICES * BLOCKS + 1];
  for (struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++)
    ref->key = side == A ? ref->col / PER_SLICE * BLOCKS + ref->row : ref->row;
  OK(refs_group(list, (int64_t)SLICES * rows, start));
  for (struct block_ref *ref = list->refs; ref < list->refs + list->count; ref++)
    ref->key = side == A ? size[ref->col] : -ref->log_norm;
  OK(refs_sort_groups(list, (int64_t)SLICES * rows, start));

  struct panel_set *set = &rig->load.side[side];
  *set = (struct panel_set){.panels = take(rig, SLICES, sizeof(struct panel)), .sources = list};
  for (int64_t slice = 0; slice < SLICES; slice++) {
    const int64_t *first = start + slice * rows;
    struct panel *panel = &set->panels[slice];
    *panel = (struct panel){.rows = rows,
                            .row_start = take(rig, rows + 1, sizeof(uint32_t)),
                            .blocks = take(rig, list->count, sizeof(struct panel_block)),
                            .sources = list->refs + first[0]};
    for (int row = 0; row <= rows; row++) panel->row_start[row] = (uint32_t)(first[row] - first[0]);
    for (int64_t i = 0; i < panel_block_count(panel); i++) {
      const struct block_ref *ref = &panel->sources[i];
      panel->blocks[i] =
          (struct panel_block){side == A ? ref->col % PER_SLICE : ref->col,
                               full_log_norm(ref->log_norm), (uint32_t)panel->elements};
      panel->elements += (int64_t)size[ref->row] * size[ref->col];
    }
    panel_set_count(set, panel, BLOCKS);
  }
}

/* Goes through the phases before the steps. Every row has the one threshold. */
static void prepare(struct rig *rig, int32_t threshold) {
  static const int64_t slice_first[] = {0, PER_SLICE, 2 * (int64_t)PER_SLICE, BLOCKS};
  static const int64_t slice_of_step[] = {2, 1, 0};
  const struct axis *axis = &rig->matrix[C]->distribution->axis[ROWS];
  const struct dimension all = {BLOCKS, axis->global, axis->size, axis->size_class, axis->typical};
  int32_t *thresholds = take(rig, BLOCKS, sizeof *thresholds);
  for (int row = 0; row < BLOCKS; row++) thresholds[row] = threshold;
  rig->load = (struct workload){{all, all, all},          SLICES,     slice_first, slice_of_step,
                                .thresholds = thresholds, .visits = 1};
  for (int side = 0; side < SIDES; side++) build_panels(rig, side);
  CHECK(workload_is_valid(&rig->load));
  OK(rig->engine->find_pattern(rig->m, &rig->load));
  OK(rig->engine->reserve(rig->m));
}

static bool poll(void *state) {
  struct rig *rig = state;
  CHECK(rig->polls_left > 0);
  rig->polls++;
  return --rig->polls_left > 0;
}

/* Seeds, accumulates the slices in a set of bits, and commits. */
static void compute(struct rig *rig, int slices) {
  const struct panel_buffers *buffers = &rig->m->buffers;
  rig->engine->seed(rig->m);
  for (int64_t step = 0; step < SLICES; step++) {
    const struct panel_pair pair = {step, rig->load.slice_of_step[step]};
    for (int side = 0; side < SIDES; side++) buffers->pack_own(buffers->state, side, pair);
    rig->polls_left = 2;
    if (slices >> pair.slice & 1)
      rig->engine->accumulate(rig->m, pair, (struct progress){poll, rig});
  }
  OK(rig->engine->commit(rig->m));
  close_engine(rig);
}

/* ---- The reference ---- */

static int32_t log_norm_in(const struct dense *dense, int64_t i, int64_t j) {
  const double norm = dense_block_norm(dense, i, j);
  return short_log_norm_of_block(SALVO_DOUBLE, &norm, 1);
}

/* The pattern has the products of all slices, and the values those of some. Returns their flops. */
static int64_t add_products(const struct rig *rig, int32_t threshold, int slices, struct dense *c) {
  const struct dense *a = rig->model[A], *b = rig->model[B];
  int64_t flop = 0;
  FOR_BLOCKS(c, i, j) {
    for (int64_t k = 0; k < BLOCKS; k++) {
      if (!*presence(a, i, k) || !*presence(b, k, j)) continue;
      if (log_norm_in(a, i, k) + log_norm_in(b, k, j) <= threshold) continue;
      *presence(c, i, j) = true;
      if (!(slices >> k / PER_SLICE & 1)) continue;
      FOR_BLOCK(c, i, j, row, col) {
        for (int64_t x = a->cols.first[k]; x < a->cols.first[k + 1]; x++, flop += 2)
          *value_at(c, row, col) +=
              rig->problem.alpha.re * *value_at(a, row, x) * *value_at(b, x, col);
      }
    }
  }
  return flop;
}

static void check_result(struct rig *rig, int32_t threshold, int slices) {
  const double beta = rig->problem.beta.re;
  struct dense *expected = dense_empty(&rig->model[C]->rows, &rig->model[C]->cols);
  FOR_ELEMENTS(expected, i, j, r, c) {
    *presence(expected, i, j) = beta != 0 && *presence(rig->model[C], i, j);
    *value_at(expected, r, c) = beta * *value_at(rig->model[C], r, c);
  }
  int64_t flop = add_products(rig, threshold, slices, expected);
  FOR_BLOCKS(expected, i, j) {
    if (dense_block_norm(expected, i, j) >= rig->problem.eps) continue;
    *presence(expected, i, j) = false;
    FOR_BLOCK(expected, i, j, r, c) * value_at(expected, r, c) = 0;
  }
  CHECK(matrix_equals(rig->matrix[C], rig->context, expected));
  for (int provider = 0; provider < PROVIDERS; provider++) flop -= rig->tally.flop[provider];
  if (slices == ALL_SLICES || rig->engine == &cpu_engine) assert_int_equal(flop, 0);
  dense_free(expected);
}

static void check_product(double beta, double eps, int32_t threshold, int slices) {
  struct rig *rig = open_rig(beta, eps);
  prepare(rig, threshold);
  compute(rig, slices);
  check_result(rig, threshold, slices);
  close_rig(rig);
}

/* ---- The phases ---- */

static void log_norms_are_those_of_the_stored_blocks(void **state) {
  (void)state;
  for (int sample = 0; sample < 4; sample++) {
    struct rig *rig = open_rig(1, 1);
    int16_t found[BLOCKS * BLOCKS];
    const int side = sample % SIDES;
    OK(rig->engine->log_norms(rig->m, side, found));
    const struct storage *storage = &rig->matrix[side]->storage;
    for (int64_t i = 0; i < BLOCKS; i++)
      for (salvo_range blocks = storage_row(storage, i); blocks.begin < blocks.end; blocks.begin++)
        assert_int_equal(found[blocks.begin],
                         log_norm_in(rig->model[side], i, storage->col[blocks.begin]));
    close_engine(rig);
    close_rig(rig);
  }
}

static void preparing_leaves_c_as_it_was(void **state) {
  (void)state;
  struct rig *rig = open_rig(3, 0);
  prepare(rig, THRESHOLD_WITHOUT_FILTER);
  close_engine(rig);
  CHECK(matrix_equals(rig->matrix[C], rig->context, rig->model[C]));
  close_rig(rig);
}

static void without_steps_c_has_its_pattern_and_zeros(void **state) {
  (void)state;
  for (int sample = 0; sample < 3; sample++) check_product(0, 0, THRESHOLD_WITHOUT_FILTER, 0);
}

static void the_seed_is_beta_c(void **state) {
  (void)state;
  for (int beta = 1; beta <= 3; beta++) check_product(beta, 0, THRESHOLD_WITHOUT_FILTER, 0);
}

static void each_step_adds_just_its_pair_of_panels(void **state) {
  (void)state;
  for (int slices = 1; slices <= ALL_SLICES; slices++)
    check_product((double)random_below(2), 0, THRESHOLD_WITHOUT_FILTER, slices);
}

/* So small an eps drops no block that has a value. */
static void the_pattern_and_the_steps_skip_the_same_products(void **state) {
  (void)state;
  for (int octaves = 8; octaves <= 16; octaves += 2)
    check_product(1, 0.5, octaves * UNITS_PER_OCTAVE, ALL_SLICES);
}

static void the_commit_drops_the_blocks_below_eps(void **state) {
  (void)state;
  for (int octaves = 6; octaves <= 15; octaves += 3)
    check_product(1, ldexp(1, octaves) + 0.25, THRESHOLD_WITHOUT_FILTER, ALL_SLICES);
}

/* With one thread, the first one is sure to get a task. poll() fails if it is called once too
 * often. */
static void progress_is_made_until_the_schedule_has_had_enough(void **state) {
  (void)state;
  use_threads(1);
  struct rig *rig = open_rig(0, 0);
  prepare(rig, THRESHOLD_WITHOUT_FILTER);
  compute(rig, ALL_SLICES);
  /* A device that holds the product leaves the host free at once. */
  if (rig->engine == &cpu_engine) assert_int_equal(rig->polls, 2 * SLICES);
  close_rig(rig);
  use_threads(2);
}

static void the_timers_tell_building_stacks_from_the_arithmetic(void **state) {
  (void)state;
  for (int sweeps = 0; sweeps < 2; sweeps++) {
    struct rig *rig = open_rig(0, 0);
    rig->context->cpu.sweep_edge = sweeps ? 1000 : -1;
    prepare(rig, THRESHOLD_WITHOUT_FILTER);
    compute(rig, ALL_SLICES);
    const struct timer_totals *totals = rig->context->timers.totals, *steps = &totals[TIMER_STACKS];
    const bool has_stacks =
        !sweeps || rig->problem.b_is_row_major || !cpu_may_use_own_kernels(&rig->context->cpu);
    const double build = totals[TIMER_BUILD].total_seconds,
                 kernels = totals[TIMER_KERNELS].total_seconds;
    const bool is_cpu = rig->engine == &cpu_engine;
    CHECK(steps->calls == SLICES && totals[TIMER_BUILD].calls == (is_cpu ? SLICES : 0));
    CHECK(is_cpu ? (build > 0) == has_stacks && kernels > 0
                 : rig->context->device.kernel_seconds > 0);
    CHECK(steps->self_seconds >= 0);
    CHECK(!is_cpu || fabs(steps->total_seconds - steps->self_seconds - build - kernels) < 1e-9);
    close_rig(rig);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(log_norms_are_those_of_the_stored_blocks),
      cmocka_unit_test(preparing_leaves_c_as_it_was),
      cmocka_unit_test(without_steps_c_has_its_pattern_and_zeros),
      cmocka_unit_test(the_seed_is_beta_c),
      cmocka_unit_test(each_step_adds_just_its_pair_of_panels),
      cmocka_unit_test(the_pattern_and_the_steps_skip_the_same_products),
      cmocka_unit_test(the_commit_drops_the_blocks_below_eps),
      cmocka_unit_test(progress_is_made_until_the_schedule_has_had_enough),
      cmocka_unit_test(the_timers_tell_building_stacks_from_the_arithmetic),
  };
  return RUN_TESTS(tests);
}
