/* Which OpenCL device is taken, its limits, and its failures. */
#include "matrix/matrix.h"
#include "opencl/quirks.h"
#include "support/rig.h"

#include <stdio.h>
#include <stdlib.h>

static const salvo_context_options defaults, on_opencl = {.backend = SALVO_BACKEND_OPENCL};

static int start(void **state) {
  (void)state;
  quirks_reset();
  return 0;
}

static bool uses(const struct rig *rig, enum kernel_family family) {
  return rig->context->statistics.flop[KERNEL_CHOICES + family] > 0;
}

static void expect_product_on(struct rig *rig, const char *backend) {
  OK(rig_multiply(rig));
  CHECK(rig_is_right(rig));
  assert_string_equal(counters_of(rig->context).backend, backend);
}

static void auto_starts_no_driver_on_a_machine_without_a_gpu(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, defaults, SALVO_DOUBLE, 8, 9);
  expect_product_on(&rig, "cpu");
  CHECK(quirk_counters.censuses == 0 && report_has(rig.context, "shows no GPU for OpenCL"));
  rig_close(&rig);
}

static void auto_never_takes_a_cpu_device(void **state) {
  (void)state;
  for (int number = -1; number < 2; number++) {
    struct rig rig;
    quirks.shows_gpu_in_dev = true;
    rig_open(&rig, (salvo_context_options){.device = number < 0 ? NULL : &number}, SALVO_DOUBLE, 8,
             9);
    expect_product_on(&rig, "cpu");
    CHECK(report_has(rig.context, "is not a GPU, so only SALVO_BACKEND=opencl takes it"));
    rig_close(&rig);
  }
}

static void a_usable_gpu_is_preferred_and_gpus_are_listed_first(void **state) {
  (void)state;
  for (int is_named = 0; is_named < 2; is_named++) {
    struct rig rig;
    quirks.shows_gpu_in_dev = quirks.is_gpu = quirks.has_neighbours = true;
    rig_open(&rig, is_named ? on_opencl : defaults, SALVO_DOUBLE, 8, 9);
    expect_product_on(&rig, "opencl");
    const struct device *device = &rig.context->device;
    CHECK(device->number == 1 && device->sharers == salvo_context_ranks(rig.context));
    for (int number = 0; number < 3; number++) {
      salvo_device_info info = {.size = sizeof info};
      OK(salvo_get_device(salvo_device_count() - 3 + number, &info));
      CHECK(info.backend == SALVO_BACKEND_OPENCL && info.number == number);
      CHECK(info.is_gpu == (number < 2));
      CHECK(number == 0 ? strstr(info.problem, "has no double precision") != NULL : !*info.problem);
    }
    salvo_context *refused = NULL;
    FAILS(
        try_context(&(salvo_context_options){.backend = SALVO_BACKEND_OPENCL, .device = &(int){0}},
                    &refused),
        SALVO_ERROR_UNAVAILABLE, "has no double precision");
    rig_close(&rig);
  }
}

/* Four MI300A, of which each rank is shown all or one, in each way that a launcher has. */
static void gpus_that_differ_only_in_the_pci_domain_are_told_apart(void **state) {
  (void)state;
  static const struct {
    const char *variable, *prefix;
    int ranks_per_gpu;
  } masks[] = {{NULL, "", 1},
               {"ROCR_VISIBLE_DEVICES", "", 1},
               {"ROCR_VISIBLE_DEVICES", "", 2},
               {"ROCR_VISIBLE_DEVICES", "GPU-5eed", 1},
               {"GPU_DEVICE_ORDINAL", "", 1},
               {NULL, "/dev/dri/renderD13", 1},
               {NULL, "/dev/dri/renderD13", 4}};
  salvo_context *world = new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU});
  const int rank = salvo_context_rank(world), ranks = salvo_context_ranks(world);
  OK(salvo_context_destroy(world));
  for (int i = 0; i < COUNT_OF(masks); i++) {
    char own[32];
    snprintf(own, sizeof own, "%s%d", masks[i].prefix, rank / masks[i].ranks_per_gpu);
    if (masks[i].variable) setenv(masks[i].variable, own, 1);
    quirks.render_node = *own == '/' ? own : NULL;
    quirks.amd_gpus = i == 0 ? 4 : 1;
    quirks.free_bytes = 200 * MIB;
    salvo_context *context = new_context(&on_opencl);
    const int64_t sharers = min64(masks[i].ranks_per_gpu, ranks);
    assert_int_equal(context->device.number, i == 0 ? rank : 0);
    assert_int_equal(context->device.sharers, sharers);
    assert_int_equal(context->device.pool.limit, 180 * MIB / sharers);
    OK(salvo_context_destroy(context));
    if (masks[i].variable) unsetenv(masks[i].variable);
    quirks_reset();
  }
}

static void a_gpu_without_double_precision_gets_one_warning(void **state) {
  (void)state;
  struct rig rig;
  quirks.shows_gpu_in_dev = quirks.has_neighbours = true;
  rig_open(&rig, defaults, SALVO_DOUBLE, 8, 9);
  expect_product_on(&rig, "cpu");
  assert_int_equal(rig.warnings, salvo_context_rank(rig.context) == 0);
  CHECK(!rig.warnings || strstr(rig.warning, "has no double precision"));
  rig_close(&rig);
}

/* Neither is a setting, so neither may change a bit. */
static void the_largest_allocation_and_free_memory_change_no_result(void **state) {
  (void)state;
  struct dense *first = NULL;
  for (int shortage = 0; shortage < 3; shortage++) {
    struct rig rig;
    quirks.largest_allocation = shortage == 1 ? 64 * KIB : 0;
    quirks.memory_bytes = shortage == 2 ? 150 * KIB : 0;
    rig_open(&rig, on_opencl, SALVO_DOUBLE, 24, 20);
    rig.context->settings.slot_bytes = 16 * KIB;
    expect_product_on(&rig, "opencl");
    if (!first) first = dense_from_matrix(rig.matrices[2], rig.context);
    CHECK(matrix_equals(rig.matrices[2], rig.context, first) && rig.warnings == 0);
    assert_int_equal(rig.context->statistics.streamed, shortage > 0);
    if (shortage == 1) {
      FAILS(salvo_matrix_place(rig.matrices[2], SALVO_MEMORY_DEVICE), SALVO_ERROR_MEMORY,
            "largest single allocation");
      OK(salvo_context_reserve(rig.context, SALVO_MEMORY_DEVICE, MIB));
      CHECK(memory_of(rig.context, SALVO_MEMORY_DEVICE).reserved >= MIB);
    }
    rig_close(&rig);
  }
  dense_free(first);
}

static void regions_have_the_devices_alignment(void **state) {
  (void)state;
  struct rig rig;
  quirks.alignment = 8 * KIB;
  rig_open(&rig, on_opencl, SALVO_DOUBLE, 12, 9);
  expect_product_on(&rig, "opencl");
  for (int i = 0; i < 3; i++) {
    const struct region *region = rig.matrices[i]->storage.values.device;
    CHECK(region->offset % quirks.alignment == 0 && region->capacity % quirks.alignment == 0);
  }
  rig_close(&rig);
}

static void work_groups_change_no_result(void **state) {
  (void)state;
  static const struct {
    size_t device_group, kernel_group;
  } cases[] = {{0, 0}, {24, 0}, {0, 24}, {1, 0}};
  struct dense *first = NULL;
  for (int i = 0; i < COUNT_OF(cases); i++) {
    struct rig rig;
    quirks.largest_group = cases[i].device_group;
    quirks.largest_kernel_group = cases[i].kernel_group;
    rig_open(&rig, on_opencl, SALVO_COMPLEX_DOUBLE, 4, 90);
    expect_product_on(&rig, "opencl");
    if (!first) first = dense_from_matrix(rig.matrices[2], rig.context);
    CHECK(matrix_equals(rig.matrices[2], rig.context, first) && rig.warnings == 0);
    rig_close(&rig);
  }
  dense_free(first);
}

static void large_blocks_are_cut_into_tiles(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, on_opencl, SALVO_DOUBLE, 2, 200);
  rig.context->settings.device_large_edge = 1;
  expect_product_on(&rig, "opencl");
  CHECK(!uses(&rig, FAMILY_LARGE) && report_has(rig.context, "flops by gpu-fma"));
  rig_close(&rig);
}

static void refused_pinning_warns_once(void **state) {
  (void)state;
  struct rig rig;
  quirks.refuses_pinning = true;
  rig_open(&rig, on_opencl, SALVO_DOUBLE, 8, 9);
  expect_product_on(&rig, "opencl");
  CHECK(rig.warnings == 1 && strstr(rig.warning, "CL_OUT_OF_HOST_MEMORY (OpenCL error -6)"));
  rig_close(&rig);
}

static void a_launch_that_fails_the_self_check_leaves_the_work_to_the_cpu(void **state) {
  (void)state;
  struct rig rig;
  quirks.refuses_launches = true;
  rig_open(&rig, on_opencl, SALVO_DOUBLE, 8, 9);
  expect_product_on(&rig, "cpu");
  CHECK(rig.warnings == 1 && strstr(rig.warning, "failed to launch a kernel"));
  rig_close(&rig);
}

static void a_later_failure_is_an_error_on_all_ranks(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, on_opencl, SALVO_DOUBLE, 12, 9);
  expect_product_on(&rig, "opencl");
  quirks.refuses_launches = salvo_context_rank(rig.context) == 0;
  FAILS(rig_multiply(&rig), SALVO_ERROR_DEVICE, "CL_OUT_OF_RESOURCES");
  rig.matrices[2] = dense_to_matrix(rig.c, rig.context, SALVO_DOUBLE, false);
  expect_product_on(&rig, quirks.refuses_launches ? "cpu" : "opencl");
  rig_close(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(auto_starts_no_driver_on_a_machine_without_a_gpu, start),
      cmocka_unit_test_setup(auto_never_takes_a_cpu_device, start),
      cmocka_unit_test_setup(a_usable_gpu_is_preferred_and_gpus_are_listed_first, start),
      cmocka_unit_test_setup(gpus_that_differ_only_in_the_pci_domain_are_told_apart, start),
      cmocka_unit_test_setup(a_gpu_without_double_precision_gets_one_warning, start),
      cmocka_unit_test_setup(the_largest_allocation_and_free_memory_change_no_result, start),
      cmocka_unit_test_setup(regions_have_the_devices_alignment, start),
      cmocka_unit_test_setup(work_groups_change_no_result, start),
      cmocka_unit_test_setup(large_blocks_are_cut_into_tiles, start),
      cmocka_unit_test_setup(refused_pinning_warns_once, start),
      cmocka_unit_test_setup(a_launch_that_fails_the_self_check_leaves_the_work_to_the_cpu, start),
      cmocka_unit_test_setup(a_later_failure_is_an_error_on_all_ranks, start),
  };
  return RUN_TESTS(tests);
}
