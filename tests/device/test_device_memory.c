/* Pools, limits and residence, on the simulated device. */
#include "matrix/matrix.h"
#include "sim/sim.h"
#include "support/rig.h"

#include <stdlib.h>

static const salvo_context_options defaults;

static salvo_status square(struct rig *rig, int from, int to) {
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), rig->matrices[from],
                        rig->matrices[from], salvo_real(0), rig->matrices[to], NULL, NULL);
}

static void repeats_reach_the_driver_only_with_the_direct_allocator(void **state) {
  (void)state;
  for (salvo_allocator allocator = 0; allocator <= SALVO_ALLOCATOR_DIRECT; allocator++) {
    struct rig rig;
    rig_open(&rig, (salvo_context_options){.device_allocator = allocator}, SALVO_DOUBLE, 12, 9);
    OK(square(&rig, 0, 2));
    const struct sim_counters before = sim_counters;
    const int64_t reserved = memory_of(rig.context, SALVO_MEMORY_DEVICE).peak_reserved;
    for (int i = 0; i < 3; i++) OK(square(&rig, 0, 2));
    const salvo_memory_stats stats = memory_of(rig.context, SALVO_MEMORY_DEVICE);
    CHECK((sim_counters.allocations > before.allocations) == (allocator == SALVO_ALLOCATOR_DIRECT));
    CHECK((sim_counters.ordered_allocations > 0) == (allocator == SALVO_ALLOCATOR_ASYNC));
    CHECK(allocator != SALVO_ALLOCATOR_ASYNC ||
          sim_counters.release_threshold >= (uint64_t)reserved);
    assert_int_equal(stats.system_allocations,
                     sim_counters.allocations + sim_counters.ordered_allocations);
    assert_int_equal(stats.peak_reserved, reserved);
    assert_int_equal(stats.last_growth, allocator == SALVO_ALLOCATOR_DIRECT ? 4 : 1);
    assert_int_equal(sim_counters.pins, 1);
    rig_close(&rig);
  }
}

static void async_falls_back_with_a_notice(void **state) {
  (void)state;
  struct rig rig;
  sim.lacks_pools = true;
  rig_open(&rig, (salvo_context_options){.device_allocator = SALVO_ALLOCATOR_ASYNC}, SALVO_DOUBLE,
           8, 9);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig) && rig.warnings == 1 && strstr(rig.warning, "instead of async"));
  CHECK(report_has(rig.context, "pool allocator"));
  rig_close(&rig);
}

static void memory_can_be_reserved_ahead_and_trimmed(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, defaults, SALVO_DOUBLE, 12, 9);
  OK(salvo_context_reserve(rig.context, SALVO_MEMORY_DEVICE, 16 * MIB));
  OK(salvo_context_reserve(rig.context, SALVO_MEMORY_PINNED, 8 * MIB));
  OK(rig_multiply(&rig));
  for (salvo_memory_space space = SALVO_MEMORY_PINNED; space <= SALVO_MEMORY_DEVICE; space++)
    CHECK(memory_of(rig.context, space).system_allocations == 1 &&
          memory_of(rig.context, space).last_growth == 0);
  FAILS(salvo_context_reserve(rig.context, SALVO_MEMORY_PINNED, 3 * KIB * MIB), SALVO_ERROR_MEMORY,
        "SALVO_PINNED_LIMIT");
  FAILS(salvo_context_reserve(rig.context, SALVO_MEMORY_DEVICE, -1), SALVO_ERROR_ARGUMENT, "-1");

  /* C survives a trim on the device, and comes back without any staging memory. */
  OK(salvo_context_trim(rig.context));
  assert_int_equal(memory_of(rig.context, SALVO_MEMORY_PINNED).reserved, 0);
  for (int i = 0; i < 3; i++) OK(salvo_matrix_place(rig.matrices[i], SALVO_MEMORY_HOST));
  OK(salvo_context_trim(rig.context));
  assert_int_equal(sim_counters.live_allocations, 0);
  CHECK(rig_is_right(&rig));
  rig_close(&rig);
}

static void refused_pinning_warns_once(void **state) {
  (void)state;
  struct rig rig;
  sim.refuses_pinning = true;
  rig_open(&rig, defaults, SALVO_DOUBLE, 8, 9);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig));
  OK(salvo_context_trim(rig.context));
  OK(rig_multiply(&rig));
  CHECK(rig.warnings == 1 && strstr(rig.warning, "bytes of pinned memory for staging") &&
        strstr(rig.warning, "invalid argument (CUDA error 1)"));
  rig_close(&rig);
}

static void the_pinned_limit_holds(void **state) {
  (void)state;
  for (int64_t limit = 100; limit <= 100000; limit *= 1000) {
    struct rig rig;
    rig_open(&rig, (salvo_context_options){.pinned_limit = limit}, SALVO_DOUBLE, 12, 9);
    OK(rig_multiply(&rig));
    const int64_t pinned = memory_of(rig.context, SALVO_MEMORY_PINNED).peak_reserved;
    CHECK(rig_is_right(&rig) && rig.warnings == 0 && pinned <= limit &&
          (pinned > 0) == (limit > 100));
    rig_close(&rig);
  }
}

/* The device's free memory, unlike the limit, is no setting, so it must not change a bit. */
static void what_fits_does_not_change_the_result(void **state) {
  (void)state;
  static const int64_t memories[] = {64 * MIB, 2600 * KIB, 1400 * KIB, 400 * KIB, 100 * KIB};
  for (salvo_type type = SALVO_FLOAT; type <= SALVO_COMPLEX_DOUBLE; type += 3) {
    struct dense *first = NULL;
    for (int i = 0; i < COUNT_OF(memories); i++) {
      struct rig rig;
      sim.memory_bytes = memories[i];
      sim.schedule = i % 2;
      rig_open(&rig, (salvo_context_options){.device_limit = 64 * MIB}, type, 20, 14);
      rig.context->settings.slot_bytes = 16 * KIB;
      OK(rig_multiply(&rig));
      if (i == 0) first = dense_from_matrix(rig.matrices[2], rig.context);
      CHECK(i > 0 ? matrix_equals(rig.matrices[2], rig.context, first) : rig_is_right(&rig));
      if (i == 0) assert_int_equal(rig.context->statistics.streamed, 0);
      if (i + 1 == COUNT_OF(memories)) assert_int_equal(rig.context->statistics.streamed, 1);
      rig_close(&rig);
    }
    dense_free(first);
  }
}

static void the_smallest_limit_takes_any_product(void **state) {
  (void)state;
  struct rig rig;
  salvo_context *context = NULL;
  FAILS(try_context(&(salvo_context_options){.device_limit = 64 * KIB - 1}, &context),
        SALVO_ERROR_ARGUMENT, "at least 65536");
  /* Full tiles of the smallest blocks have the largest index, and large blocks must be cut. */
  static const struct { int blocks, edge; } shapes[] = {{40, 3}, {4, 5}, {2, 90}};
  for (salvo_type type = SALVO_FLOAT; type <= SALVO_COMPLEX_DOUBLE; type++)
    for (int i = 0; i < COUNT_OF(shapes); i++) {
      rig_open(&rig, (salvo_context_options){.device_limit = 64 * KIB}, type, shapes[i].blocks,
               shapes[i].edge);
      rig.context->settings.tile_edge = LONGEST_EDGE;
      OK(rig_multiply(&rig));
      CHECK(rig_is_right(&rig) && rig.warnings == 0);
      rig_close(&rig);
    }
}

static void results_stay_on_the_device(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, defaults, SALVO_DOUBLE, 12, 9);
  OK(rig_multiply(&rig));
  const salvo_counters before = counters_of(rig.context);
  OK(square(&rig, 2, 1));
  OK(rig_multiply(&rig));
  const salvo_counters after = counters_of(rig.context);
  const int64_t moved = after.value_bytes_from_device - before.value_bytes_from_device;
  if (salvo_context_ranks(rig.context) == 1)
    CHECK(moved == 0 && after.value_bytes_to_device == before.value_bytes_to_device);
  CHECK(moved <= after.bytes_sent - before.bytes_sent);
  rig_close(&rig);
}

static void threads_reach_a_result_at_once_and_their_writes_count(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, defaults, SALVO_DOUBLE, 12, 9);
  OK(square(&rig, 0, 1));
  int failures = 0;
#pragma omp parallel for num_threads(4) reduction(+ : failures)
  for (int64_t i = 0; i < rig.matrices[1]->storage.blocks; i++) {
    salvo_block block;
    failures += salvo_matrix_block_at(rig.matrices[1], i, SALVO_READ, &block) != SALVO_SUCCESS;
    failures +=
        salvo_matrix_block_at(rig.matrices[1], i, SALVO_READ_WRITE, &block) != SALVO_SUCCESS;
    for (int e = 0; !failures && e < block.rows * block.cols; e++)
      ((double *)block.values)[e] *= -3;
  }
  assert_int_equal(failures, 0);
  dense_free(rig.b);
  rig.b = dense_from_matrix(rig.matrices[1], rig.context);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig));
  rig_close(&rig);
}

static void idle_matrices_make_way(void **state) {
  (void)state;
  enum { RESULTS = 40 };
  struct rig rig;
  rig_open(&rig, (salvo_context_options){.device_limit = 1200 * KIB}, SALVO_DOUBLE, 12, 12);
  salvo_matrix *results[RESULTS];
  for (int i = 0; i < RESULTS; i++) {
    results[i] = rig.matrices[2] = dense_to_matrix(rig.c, rig.context, SALVO_DOUBLE, false);
    OK(rig_multiply(&rig));
  }
  assert_int_equal(rig.context->statistics.streamed, 0);
  CHECK(rig.context->statistics.evictions > 0);
  CHECK(!results[0]->storage.values.device && rig_is_right(&rig));
  rig.matrices[2] = results[0];
  CHECK(rig_is_right(&rig));
  rig_close(&rig);
}

static void the_report_shows_what_allocation_costs(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, (salvo_context_options){.device_allocator = SALVO_ALLOCATOR_DIRECT}, SALVO_DOUBLE,
           8, 9);
  OK(rig_multiply(&rig));
  static const char *const rows[] = {
      "pinned pool",        "device pool",        "salvo_device_alloc", "salvo_device_free",
      "salvo_pinned_alloc", "allocation's share", "flops by gpu-tensor"};
  for (int i = 0; i < COUNT_OF(rows); i++) CHECK(report_has(rig.context, rows[i]));
  rig.context->timers.totals[TIMER_MULTIPLY].total_seconds = 1000;
  rig.context->host.seconds_in_multiplications = 0;
  rig.context->device.pinned.seconds_in_multiplications = 0;
  rig.context->device.pool.seconds_in_multiplications = 51;
  CHECK(report_has(rig.context,
                   "Hint: device allocation is costly; set SALVO_DEVICE_ALLOCATOR=pool"));
  rig.context->device.pool.seconds_in_multiplications = 45;
  CHECK(!report_has(rig.context, "is costly") || salvo_context_rank(rig.context) > 0);
  rig_close(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(repeats_reach_the_driver_only_with_the_direct_allocator),
      cmocka_unit_test(async_falls_back_with_a_notice),
      cmocka_unit_test(memory_can_be_reserved_ahead_and_trimmed),
      cmocka_unit_test(refused_pinning_warns_once),
      cmocka_unit_test(the_pinned_limit_holds),
      cmocka_unit_test(what_fits_does_not_change_the_result),
      cmocka_unit_test(the_smallest_limit_takes_any_product),
      cmocka_unit_test(results_stay_on_the_device),
      cmocka_unit_test(threads_reach_a_result_at_once_and_their_writes_count),
      cmocka_unit_test(idle_matrices_make_way),
      cmocka_unit_test(the_report_shows_what_allocation_costs),
  };
  return RUN_TESTS(tests);
}
