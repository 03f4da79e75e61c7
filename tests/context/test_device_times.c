/* The report's account of a device's time. */
#include "support/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct row {
  double value, percent;
};

static struct row report_row(salvo_context *context, const char *label) {
  const char *path = scratch_path(0, "report.txt");
  OK(salvo_context_report(context, path));
  FILE *file = fopen(path, "r");
  CHECK(file);
  struct row row = {NAN, NAN};
  for (char line[256], *rest = NULL; isnan(row.value) && fgets(line, sizeof line, file);) {
    if (strncmp(line + 1, label, strlen(label)) != 0) continue;
    row.value = strtod(line + 1 + strlen(label), &rest);
    row.percent = strtod(rest, NULL);
  }
  fclose(file);
  return row;
}

/* Makes the innermost region, and those around it, seem to have begun that much earlier. */
static void pass(struct timers *timers, double seconds) {
  for (int i = 0; i < timers->depth; i++) timers->open[i].start -= seconds;
}

/* A transfer and an allocation each hold a wait. */
static void pretend_to_work(struct timers *timers) {
  timer_start(timers, TIMER_UPLOAD);
  pass(timers, 100);
  TIMED(timers, TIMER_DEVICE_WAIT, pass(timers, 300));
  TIMED(timers, TIMER_PINNED_ALLOC, pass(timers, 30));
  timer_stop(timers);
  TIMED(timers, TIMER_DOWNLOAD, pass(timers, 50));
  timer_start(timers, TIMER_DEVICE_FREE);
  pass(timers, 20);
  TIMED(timers, TIMER_DEVICE_WAIT, pass(timers, 400));
  timer_stop(timers);
  pass(timers, 100);
}

static void each_second_of_a_multiplication_counts_once(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, (salvo_context_options){0}, SALVO_DOUBLE, 4, 5);
  struct timers *timers = &rig.context->timers;
  TIMED(timers, TIMER_MULTIPLY, pretend_to_work(timers));
  TIMED(timers, TIMER_COMBINE, pretend_to_work(timers));
  rig.context->device.kernel_seconds = 650;
  static const struct {
    const char *label;
    double seconds;
  } rows[] = {{"seconds in multiplications", 1000},
              {"  kernels, by the device's clock", 650},
              {"  transfers", 150},
              {"  waits for the device", 700},
              {"  allocation", 50}};
  for (int i = 0; i < COUNT_OF(rows); i++) {
    const struct row row = report_row(rig.context, rows[i].label);
    CHECK(fabs(row.value - rows[i].seconds) < 1 && fabs(row.percent - rows[i].seconds / 10) < 0.2);
  }
  rig_close(&rig);
}

static void a_product_waits_for_the_device(void **state) {
  (void)state;
  struct rig rig;
  rig_open(&rig, (salvo_context_options){0}, SALVO_DOUBLE, 4, 5);
  const int64_t before = counters_of(rig.context).device_waits;
  OK(rig_multiply(&rig));
  const int64_t waits = counters_of(rig.context).device_waits;
  CHECK(waits > before && report_row(rig.context, "# waits for the device").value == (double)waits);
  const double waiting = report_row(rig.context, "  waits for the device").value;
  CHECK(waiting > 0 && waiting < report_row(rig.context, "seconds in multiplications").value);
  rig_close(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_second_of_a_multiplication_counts_once),
      cmocka_unit_test(a_product_waits_for_the_device),
  };
  return RUN_TESTS(tests);
}
