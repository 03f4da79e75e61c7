/* When OpenCL's programs are compiled, and when they come from the cache. All ranks share a folder.
 */
#include "opencl/quirks.h"
#include "support/rig.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int start(void **state) {
  (void)state;
  quirks_reset();
  return unsetenv("SALVO_KERNEL_CACHE");
}

static void open_and_multiply(struct rig *rig, const char *cache) {
  rig_open(rig, (salvo_context_options){.backend = SALVO_BACKEND_OPENCL, .kernel_cache = cache},
           SALVO_COMPLEX_FLOAT, 8, 9);
  OK(rig_multiply(rig));
  CHECK(rig_is_right(rig));
}

/* A product needs the index kernels, and those of its type. */
enum { PROGRAMS = 2 };

/* Multiplies on the device, and returns how many programs all ranks had to compile. */
static int64_t compilations(const char *cache) {
  struct rig rig;
  open_and_multiply(&rig, cache);
  assert_string_equal(counters_of(rig.context).backend, "opencl");
  assert_int_equal(rig.warnings, 0);
  int64_t count = quirk_counters.compilations;
  assert_int_equal(rig.context->timers.totals[TIMER_DEVICE_COMPILE].calls, count);
  OK(comm_reduce_integers(&rig.context->comm, REDUCE_SUM, &count, 1));
  rig_close(&rig);
  return count;
}

static salvo_context *world(void) {
  return new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU});
}

static int rank_count(void) {
  salvo_context *context = world();
  const int count = salvo_context_ranks(context);
  OK(salvo_context_destroy(context));
  return count;
}

/* Cuts one entry short, or changes a bit in its middle. */
static void damage(const char *cache, bool cuts) {
  salvo_context *context = world();
  if (salvo_context_rank(context) == 0) {
    char pattern[PATH_BYTES];
    glob_t entries;
    snprintf(pattern, sizeof pattern, "%s/*.bin", cache);
    CHECK(glob(pattern, 0, NULL, &entries) == 0 && entries.gl_pathc == PROGRAMS);
    FILE *file = fopen(entries.gl_pathv[0], "r+b");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    const long middle = ftell(file) / 2;
    CHECK(fseek(file, middle, SEEK_SET) == 0);
    const int byte = fgetc(file);
    CHECK(fseek(file, middle, SEEK_SET) == 0 && fputc(byte ^ 1, file) != EOF && fclose(file) == 0);
    CHECK(!cuts || truncate(entries.gl_pathv[0], middle) == 0);
    globfree(&entries);
  }
  OK(salvo_context_destroy(context));
}

static void one_rank_compiles_once_and_again_after_damage(void **state) {
  (void)state;
  const char *cache = scratch_path(1, "new/cache");
  assert_int_equal(compilations(cache), PROGRAMS);
  assert_int_equal(compilations(cache), 0);
  for (int cuts = 0; cuts < 2; cuts++) {
    damage(cache, cuts);
    assert_int_equal(compilations(cache), 1);
    assert_int_equal(compilations(cache), 0);
  }
}

static void another_driver_gets_its_own_entry(void **state) {
  (void)state;
  const char *cache = scratch_path(1, "drivers");
  for (int turn = 0; turn < 4; turn++) {
    quirks.driver_version = turn % 2 ? "2.0" : "1.0";
    assert_int_equal(compilations(cache), turn < 2 ? PROGRAMS : 0);
  }
  quirks.driver_version = "1.0";
  quirks.refuses_binaries = true;
  const int64_t count = compilations(cache);
  assert_int_equal(count, (int64_t)PROGRAMS * rank_count());
}

static void without_a_cache_every_rank_compiles(void **state) {
  (void)state;
  assert_int_equal(compilations("off"), (int64_t)PROGRAMS * rank_count());
  CHECK(access("off", F_OK) != 0);

  struct rig rig;
  open_and_multiply(&rig, scratch_file(1, "file", "", 0));
  assert_string_equal(counters_of(rig.context).backend, "opencl");
  CHECK(rig.warnings == 1 && strstr(rig.warning, "Not a directory") &&
        strstr(rig.warning, "SALVO_KERNEL_CACHE"));
  rig_close(&rig);
}

static void a_program_that_does_not_build_leaves_the_work_to_the_cpu(void **state) {
  (void)state;
  struct rig rig;
  quirks.has_broken_compiler = true;
  open_and_multiply(&rig, "off");
  assert_string_equal(counters_of(rig.context).backend, "cpu");
  CHECK(rig.warnings == 1 && strstr(rig.warning, "CL_BUILD_PROGRAM_FAILURE") &&
        strstr(rig.warning, "planted"));
  rig_close(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(one_rank_compiles_once_and_again_after_damage, start),
      cmocka_unit_test_setup(another_driver_gets_its_own_entry, start),
      cmocka_unit_test_setup(without_a_cache_every_rank_compiles, start),
      cmocka_unit_test_setup(a_program_that_does_not_build_leaves_the_work_to_the_cpu, start),
  };
  return RUN_TESTS(tests);
}
