/* Settings, statistics, hooks and the report. */
#include "support/dense.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct listener {
  const char *open[16];
  int depth, multiplies, warnings;
};

static void on_start(const char *name, void *user) {
  struct listener *listener = user;
  CHECK(listener->depth < COUNT_OF(listener->open));
  listener->open[listener->depth++] = name;
  listener->multiplies += strcmp(name, "salvo_multiply") == 0;
}

static void on_stop(const char *name, void *user) {
  struct listener *listener = user;
  CHECK(listener->depth > 0 && listener->open[--listener->depth] == name);
}

static void on_warning(const char *text, void *user) {
  ((struct listener *)user)->warnings +=
      strstr(text, "SALVO_RESIZE_FACTR is not a setting") != NULL;
}

/* A full matrix of two blocks of 13 and four of 5 has 216 products. */
static void square_twice(salvo_context *context) {
  const struct blocking blocking = blocking_of(6, (int32_t[]){13, 5, 5}, 3);
  struct dense *model = dense_random(&blocking, &blocking, SALVO_DOUBLE, 100, 0);
  salvo_matrix *a = dense_to_matrix(model, context, SALVO_DOUBLE, false);
  for (int i = 0; i < 2; i++) {
    context->cpu.sweep_edge = i ? 0 : 100;
    OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, a, salvo_real(0), a, NULL,
                      NULL));
  }
  dense_free(model);
}

static void the_environment_overrides_options_and_is_checked(void **state) {
  (void)state;
  struct listener listener = {0};
  const salvo_context_options options = {
      .resize_factor = 3, .host_limit = MIB, .on_warning = on_warning, .user = &listener};
  setenv("SALVO_HOST_LIMIT", "1.5G", 1);
  setenv("SALVO_RESIZE_FACTR", "2", 1);
  salvo_context *context = new_context(&options);
  CHECK(context->host.limit == 1536 * MIB && context->host.resize_factor == 3);
  assert_int_equal(listener.warnings, salvo_context_rank(context) == 0);
  OK(salvo_context_destroy(context));
  unsetenv("SALVO_RESIZE_FACTR");
  unsetenv("SALVO_HOST_LIMIT");

  static const char *const bad[][2] = {
      {"SALVO_HOST_LIMIT", "4X"},     {"SALVO_HOST_LIMIT", "-1"}, {"SALVO_RESIZE_FACTOR", "0.5"},
      {"SALVO_RESIZE_FACTOR", "1,5"}, {"SALVO_BACKEND", "gpu"},   {"SALVO_KERNELS", "sse"}};
  for (int i = 0; i < COUNT_OF(bad); i++) {
    setenv(bad[i][0], bad[i][1], 1);
    FAILS(try_context(NULL, &context), SALVO_ERROR_ARGUMENT, bad[i][0]);
    unsetenv(bad[i][0]);
  }
  FAILS(try_context(&(salvo_context_options){.backend = SALVO_BACKEND_OPENCL}, &context),
        SALVO_ERROR_UNAVAILABLE, SALVO_WITH_OPENCL ? "no OpenCL" : "without the opencl back end");
}

static void structs_of_other_sizes_are_understood(void **state) {
  (void)state;
  struct {
    salvo_context_options options;
    int64_t future;
  } newer = {.options.size = sizeof newer};
  salvo_context *context = new_context(&newer.options), *refused = NULL;
  newer.future = 1;
  FAILS(try_context(&newer.options, &refused), SALVO_ERROR_UNAVAILABLE, "newer than salvo");
  newer.options.size = 12;
  FAILS(try_context(&newer.options, &refused), SALVO_ERROR_ARGUMENT, "`size` is 12");

  struct {
    salvo_counters counters;
    int64_t future;
  } longer = {.counters.size = sizeof longer, .future = 5};
  OK(salvo_context_get_counters(context, &longer.counters));
  CHECK(longer.future == 0 && longer.counters.size == sizeof longer && longer.counters.timers > 0);

  context->device.waits = 7;
  context->device.kernel_seconds = 0.25;
  const size_t sizes[] = {0, offsetof(salvo_counters, device_waits), sizeof(salvo_counters)};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    salvo_counters counters = {.size = sizes[i], .device_waits = -1, .kernel_seconds = -1};
    OK(salvo_context_get_counters(context, &counters));
    const bool has_room = sizes[i] == sizeof counters;
    CHECK(counters.timers > 0 && counters.device_waits == (has_room ? 7 : -1));
    CHECK(counters.kernel_seconds == (has_room ? 0.25 : -1));
  }
  OK(salvo_context_destroy(context));
}

static void hooks_nest_and_self_times_add_up(void **state) {
  (void)state;
  struct listener listener = {0};
  salvo_context *context = new_context(&(salvo_context_options){
      .on_region_start = on_start, .on_region_stop = on_stop, .user = &listener});
  square_twice(context);
  CHECK(listener.depth == 0 && listener.multiplies == 2);

  salvo_counters counters = {0};
  OK(salvo_context_get_counters(context, &counters));
  double whole = 0, phases = 0;
  for (int i = 0; i < counters.timers; i++) {
    salvo_timer_stats timer = {0};
    OK(salvo_context_get_timer(context, i, &timer));
    if (strcmp(timer.name, "salvo_multiply") == 0) whole = timer.total_seconds - timer.self_seconds;
    if (strncmp(timer.name, "salvo_multiply_", 15) == 0) phases += timer.total_seconds;
    if (strcmp(timer.name, "salvo_multiply_panels") == 0) assert_int_equal(timer.calls, 2);
  }
  CHECK(whole > 0 && fabs(whole - phases) < 1e-9);
  OK(salvo_context_destroy(context));
}

static void stacks_and_sweeps_count_products_by_shape(void **state) {
  (void)state;
  salvo_context *context = NULL;
  OK(salvo_context_create(&(salvo_context_options){.kernels = SALVO_KERNELS_PORTABLE}, &context));
  square_twice(context);
  salvo_counters counters = {0};
  OK(salvo_context_get_counters(context, &counters));
  CHECK(counters.multiplies == 2 && counters.products == 432 && counters.shapes == 8);
  CHECK(counters.flop == 4.0 * 46 * 46 * 46 && counters.bytes_sent == 0);
  for (int i = 0; i < 8; i++) {
    salvo_shape_stats shape = {0};
    OK(salvo_context_get_shape(context, i, &shape));
    assert_int_equal(shape.products, 16 << ((shape.m == 5) + (shape.n == 5) + (shape.k == 5)));
  }
  for (int i = 0; i < counters.providers; i++) {
    salvo_provider_stats provider = {0};
    OK(salvo_context_get_provider(context, i, &provider));
    CHECK(provider.flop == (strcmp(provider.name, "portable") == 0 ? counters.flop : 0));
  }
  OK(salvo_context_destroy(context));
}

/* Reads the table as CP2K's scripts do. */
static void check_timing_table(FILE *file) {
  char line[128];
  for (int skipped = 0; skipped < 4; skipped++) CHECK(fgets(line, sizeof line, file));
  assert_string_equal(
      line, "                                MAXIMUM       AVERAGE  MAXIMUM  AVERAGE  MAXIMUM\n");
  double previous = INFINITY;
  bool has_multiply = false;
  while (fgets(line, sizeof line, file) && !strstr(line, "-----")) {
    assert_int_equal(strlen(line), 81);
    const double total = strtod(line + 72, NULL);
    CHECK(total <= previous);
    previous = total;
    has_multiply |= strncmp(line, " salvo_multiply                       2  1.0", 44) == 0;
    int fields = 0;
    for (const char *word = strtok(line, " \n"); word; word = strtok(NULL, " \n")) fields++;
    assert_int_equal(fields, 7);
  }
  CHECK(has_multiply && strstr(line, "-----"));
}

static void the_report_sums_over_ranks_and_can_be_parsed(void **state) {
  (void)state;
  const char *path = scratch_path(0, "report.txt");
  salvo_context *context = new_context(&(salvo_context_options){.report = path});
  const int rank = salvo_context_rank(context);
  square_twice(context);
  FAILS(salvo_context_report(context, scratch_path(1, "no/such")), SALVO_ERROR_FILE, "no/such");
  OK(salvo_context_destroy(context));
  if (rank != 0) return;
  FILE *file = fopen(path, "r");
  CHECK(file);
  char line[128];
  double total = 0, shape = 0;
  while (fgets(line, sizeof line, file) && !strstr(line, "T I M I N G")) {
    if (strstr(line, " flops total ")) total = strtod(line + 30, NULL);
    if (strstr(line, " flops     5 x    13 x     5 ")) shape = strtod(line + 30, NULL);
  }
  CHECK(total == 4.0 * 46 * 46 * 46 && shape == 4.0 * 20 * 26 * 20);
  check_timing_table(file);
  fclose(file);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_environment_overrides_options_and_is_checked),
      cmocka_unit_test(structs_of_other_sizes_are_understood),
      cmocka_unit_test(hooks_nest_and_self_times_add_up),
      cmocka_unit_test(stacks_and_sweeps_count_products_by_shape),
      cmocka_unit_test(the_report_sums_over_ranks_and_can_be_parsed),
  };
  return RUN_TESTS(tests);
}
