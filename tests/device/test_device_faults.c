/* Finding devices, and living without them or with broken ones. */
#include "sim/sim.h"
#include "support/rig.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

static const salvo_context_options defaults;

static bool uses(const struct rig *rig, enum kernel_family family) {
  return rig->context->statistics.flop[KERNEL_CHOICES + family] > 0;
}

static bool is_last_rank(const salvo_context *context) {
  return salvo_context_rank(context) == salvo_context_ranks(context) - 1;
}

/* The argument. Each fault takes a new context, so the quick runs try only some of its places. */
static int64_t stride = 1;

static void without_a_driver_the_cpu_runs_and_the_report_says_why(void **state) {
  (void)state;
  struct rig rig;
  salvo_context *context = NULL;
  sim.devices = 0;
  FAILS(try_context(&(salvo_context_options){.backend = SALVO_BACKEND_CUDA}, &context),
        SALVO_ERROR_UNAVAILABLE, "no CUDA driver");
  rig_open(&rig, defaults, SALVO_DOUBLE, 8, 9);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig) && rig.warnings == 0);
  assert_string_equal(counters_of(rig.context).backend, "cpu");
  CHECK(report_has(rig.context, "cpu, as no CUDA driver is installed"));
  salvo_device_info info = {.size = sizeof info};
  OK(salvo_get_device(0, &info));
  CHECK(salvo_device_count() == 1 + SALVO_WITH_OPENCL && info.number == -1 &&
        strstr(info.problem, "no CUDA driver"));
  rig_close(&rig);

  sim.architecture = 30;
  FAILS(try_context(&(salvo_context_options){.backend = SALVO_BACKEND_CUDA}, &context),
        SALVO_ERROR_UNAVAILABLE, "compute capability 3.0");
  sim_reset();
}

static void ranks_share_out_the_devices_and_their_memory(void **state) {
  (void)state;
  struct rig rig;
  sim.devices = 3;
  rig_open(&rig, defaults, SALVO_DOUBLE, 12, 9);
  const int rank = salvo_context_rank(rig.context), ranks = salvo_context_ranks(rig.context);
  const int sharers = (ranks - rank % 3 + 2) / 3;
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig));
  assert_int_equal(rig.context->device.pool.limit, sim.memory_bytes / 100 * 90 / sharers);
  for (int device = 0; device < 3; device++)
    CHECK(sim_counters.has_context[device] == (device == rank % 3));
  rig_close(&rig);
}

static void the_callers_device_is_restored(void **state) {
  (void)state;
  struct rig rig;
  salvo_context *context = NULL;
  int wanted = 3, current = -1;
  sim.devices = 3;
  FAILS(try_context(&(salvo_context_options){.device = &wanted}, &context), SALVO_ERROR_ARGUMENT,
        "no device 3");
  wanted = 2;
  CHECK(cudaSetDevice(1) == cudaSuccess);
  rig_open(&rig, (salvo_context_options){.device = &wanted}, SALVO_DOUBLE, 8, 9);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig) && cudaGetDevice(&current) == cudaSuccess && current == 1);
  CHECK(sim_counters.has_context[2] && !sim_counters.has_context[0]);
  rig_close(&rig);
}

static void ranks_with_and_without_a_device_work_together(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, (salvo_context_options){.backend = SALVO_BACKEND_CPU}, SALVO_DOUBLE, 1, 1);
  const int rank = salvo_context_rank(rig.context);
  rig_close(&rig);
  sim.devices = rank % 2 == 0;
  rig_open(&rig, defaults, SALVO_DOUBLE, 16, 5);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig) && uses(&rig, FAMILY_TENSOR) == (rank % 2 == 0));
  rig_close(&rig);
}

static void mpi_gets_device_memory_only_when_it_can_take_it(void **state) {
  (void)state;
  for (int variant = 0; variant < 4; variant++) {
    struct rig rig;
    sim.gpu_aware_mpi = variant > 0;
    sim.devices = 2;
    rig_open(&rig,
             (salvo_context_options){.gpu_aware_mpi = variant == 2 ? SALVO_OFF : SALVO_AUTO,
                                     .device_allocator = variant == 3 ? SALVO_ALLOCATOR_ASYNC
                                                                      : SALVO_ALLOCATOR_POOL},
             SALVO_DOUBLE, 16, 9);
    OK(rig_multiply(&rig));
    const bool is_staged = variant != 1, has_peers = salvo_context_ranks(rig.context) > 1;
    CHECK((sim_counters.mpi_device_bytes > 0) == (has_peers && !is_staged));
    CHECK((counters_of(rig.context).value_bytes_from_device > 0) == (has_peers && is_staged));
    CHECK(rig_is_right(&rig));
    rig_close(&rig);
  }
}

static void a_failed_self_check_is_reported_and_falls_back(void **state) {
  (void)state;
  struct rig rig;
  sim.breaks_mma = true;
  rig_open(&rig, defaults, SALVO_COMPLEX_DOUBLE, 12, 9);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig) && uses(&rig, FAMILY_FMA) && !uses(&rig, FAMILY_TENSOR));
  CHECK(rig.warnings == 1 && strstr(rig.warning, "tensor-core kernels for complex double failed"));
  rig_close(&rig);

  sim.breaks_kernels = true;
  rig_open(&rig, defaults, SALVO_DOUBLE, 12, 9);
  OK(rig_multiply(&rig));
  CHECK(rig_is_right(&rig) && rig.warnings == 1 && !uses(&rig, FAMILY_FMA));
  CHECK(report_has(rig.context, "cpu, as the FMA kernels for double failed the self-check"));
  rig_close(&rig);
}

static void only_slow_tensor_cores_give_way_to_mixed_precision(void **state) {
  (void)state;
  static const struct {
    int architecture;
    salvo_switch setting;
    bool mixes;
  } cases[] = {{80, SALVO_AUTO, false},
               {90, SALVO_AUTO, false},
               {86, SALVO_AUTO, true},
               {120, SALVO_AUTO, true},
               {86, SALVO_OFF, false}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    struct rig rig;
    sim.architecture = cases[i].architecture;
    rig_open(&rig,
             (salvo_context_options){.size = sizeof(salvo_context_options),
                                     .mixed_precision = cases[i].setting},
             SALVO_DOUBLE, 12, 9);
    OK(rig_multiply(&rig));
    CHECK(rig_is_right(&rig) && rig.warnings == 0 && uses(&rig, FAMILY_TENSOR) != cases[i].mixes);
    CHECK((counters_of(rig.context).single_flop > 0) == cases[i].mixes);
    rig_close(&rig);
  }
}

static void cublas_is_loaded_for_large_blocks_only_and_checked(void **state) {
  (void)state;
  for (int variant = 0; variant < 4; variant++) {
    struct rig rig;
    sim.lacks_cublas = variant == 2;
    sim.breaks_cublas = variant == 3;
    rig_open(&rig, defaults, SALVO_DOUBLE, 12, 12);
    if (variant > 0) rig.context->settings.device_large_edge = 7;
    OK(rig_multiply(&rig));
    CHECK(rig_is_right(&rig) && (sim_counters.cublas_loads > 0) == (variant > 0));
    CHECK(uses(&rig, FAMILY_LARGE) == (variant == 1) && rig.warnings == (variant > 1));
    rig_close(&rig);
  }
}

/* A refusal is survived, or leaves everything as it was. */
static void each_device_allocation_may_be_refused(void **state) {
  (void)state;
  for (salvo_allocator allocator = 0; allocator <= SALVO_ALLOCATOR_DIRECT; allocator++)
    for (int64_t nth = 1, untouched = 0; !untouched; nth += stride) {
      struct rig rig;
      rig_open(&rig, (salvo_context_options){.device_allocator = allocator}, SALVO_DOUBLE, 8, 6);
      if (is_last_rank(rig.context)) sim.allocations_to_refusal = nth;
      const salvo_status status = rig_multiply(&rig);
      untouched = sim.allocations_to_refusal > 0;
      sim.allocations_to_refusal = 0;
      OK(comm_reduce_integers(&rig.context->comm, REDUCE_MAX, &untouched, 1));
      if (status != SALVO_SUCCESS) {
        CHECK(status == SALVO_ERROR_MEMORY && matrix_equals(rig.matrices[2], rig.context, rig.c));
        OK(rig_multiply(&rig));
      }
      CHECK(rig_is_right(&rig) && rig.warnings == 0 && cudaGetLastError() == cudaSuccess);
      rig_close(&rig);
    }
}

/* A full device refuses these too, and has not failed. A kernel without events goes untimed. */
static void each_stream_and_event_may_be_refused(void **state) {
  (void)state;
  for (int64_t nth = 1, untouched = 0; !untouched; nth++) {
    salvo_context *context = NULL;
    sim.handles_to_refusal = nth;
    const salvo_status status = try_context(&defaults, &context);
    untouched = sim.handles_to_refusal > 0;
    if (!untouched) FAILS(status, SALVO_ERROR_MEMORY, "no memory for a stream or an event");
    OK(salvo_context_destroy(context));
    sim_reset();
  }
  for (int64_t nth = 1, untouched = 0; !untouched; nth += 1 + nth / 4) {
    struct rig rig;
    rig_open(&rig, defaults, SALVO_FLOAT, 3, 8);
    rig.context->settings.device_large_edge = 4;
    leave_on_device(rig.matrices[2]);
    OK(salvo_context_trim(rig.context));
    sim.handles_to_refusal = nth;
    OK(rig_multiply(&rig));
    untouched = sim.handles_to_refusal > 0;
    OK(comm_reduce_integers(&rig.context->comm, REDUCE_MAX, &untouched, 1));
    CHECK(rig_is_right(&rig) && device_is_usable(&rig.context->device));
    rig_close(&rig);
  }
}

/* Strikes each launch of a second multiplication, whose C lies on the device alone. */
static void a_sticky_fault_is_an_error_on_all_ranks_and_never_a_wrong_result(void **state) {
  (void)state;
  for (int64_t nth = 1, untouched = 0; !untouched; nth += stride) {
    struct rig rig;
    sim.schedule = nth % 2;
    rig_open(&rig, defaults, SALVO_DOUBLE, 8, 6);
    OK(rig_multiply(&rig));
    if (is_last_rank(rig.context)) sim.launches_to_fault = nth;
    /* With beta 0 the old C is freed before any kernel runs, and must not pass for an empty one. */
    const salvo_status status =
        nth % 3 ? rig_multiply(&rig)
                : salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), rig.matrices[0],
                                 rig.matrices[1], salvo_real(0), rig.matrices[2],
                                 &(salvo_multiply_options){.eps = rig.eps}, NULL);
    untouched = sim.launches_to_fault > 0;
    OK(comm_reduce_integers(&rig.context->comm, REDUCE_MAX, &untouched, 1));
    CHECK(untouched ? nth > 4 && status == SALVO_SUCCESS : status == SALVO_ERROR_DEVICE);
    if (!untouched) {
      CHECK(strstr(salvo_error_message(), "illegal memory access"));
      FAILS(rig_multiply(&rig), SALVO_ERROR_LOST, "was lost");
      CHECK(rig.warnings == is_last_rank(rig.context));
      rig.matrices[2] = dense_to_matrix(rig.c, rig.context, SALVO_DOUBLE, false);
      OK(rig_multiply(&rig));
      CHECK(rig_is_right(&rig));
    }
    rig_close(&rig);
  }
}

int main(int argc, char **argv) {
  if (argc > 1) stride = strtoll(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_a_driver_the_cpu_runs_and_the_report_says_why),
      cmocka_unit_test(ranks_share_out_the_devices_and_their_memory),
      cmocka_unit_test(the_callers_device_is_restored),
      cmocka_unit_test(ranks_with_and_without_a_device_work_together),
      cmocka_unit_test(mpi_gets_device_memory_only_when_it_can_take_it),
      cmocka_unit_test(a_failed_self_check_is_reported_and_falls_back),
      cmocka_unit_test(only_slow_tensor_cores_give_way_to_mixed_precision),
      cmocka_unit_test(cublas_is_loaded_for_large_blocks_only_and_checked),
      cmocka_unit_test(each_device_allocation_may_be_refused),
      cmocka_unit_test(each_stream_and_event_may_be_refused),
      cmocka_unit_test(a_sticky_fault_is_an_error_on_all_ranks_and_never_a_wrong_result),
  };
  return RUN_TESTS(tests);
}
