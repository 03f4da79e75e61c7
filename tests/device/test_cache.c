/* The files in which compiled programs are kept. */
#include "device/cache.h"
#include "support/harness.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char key[] = "device\ndriver\nsource\n";
static unsigned char program[] = "some\0machine\r\ncode";
static const struct acc_binary binary = {program, sizeof program};

/* An entry that is found must be right. */
static bool finds(const char *folder, const char *wanted) {
  struct acc_binary found;
  if (!cache_read(folder, wanted, &found)) return false;
  CHECK(found.count == binary.count && memcmp(found.bytes, program, sizeof program) == 0);
  free(found.bytes);
  return true;
}

static const char *only_file(const char *folder) {
  static char path[PATH_BYTES];
  glob_t files;
  snprintf(path, sizeof path, "%s/*", folder);
  CHECK(glob(path, 0, NULL, &files) == 0 && files.gl_pathc == 1);
  snprintf(path, sizeof path, "%s", files.gl_pathv[0]);
  globfree(&files);
  return path;
}

static void put(const char *path, const unsigned char *bytes, size_t count) {
  FILE *file = fopen(path, "wb");
  CHECK(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
}

static void every_cut_and_every_changed_bit_is_noticed(void **state) {
  (void)state;
  const char *folder = scratch_path(0, "with/parents");
  CHECK(!finds(folder, key));
  OK(cache_write(folder, key, binary));
  CHECK(finds(folder, key) && !finds(folder, "device\ndriver\nsauce\n"));

  const char *path = only_file(folder);
  unsigned char entry[256] = {0};
  FILE *file = fopen(path, "rb");
  CHECK(file);
  const size_t bytes = fread(entry, 1, sizeof entry - 1, file);
  fclose(file);
  for (size_t length = 0; length <= bytes + 1; length++) {
    put(path, entry, length);
    CHECK(finds(folder, key) == (length == bytes));
  }
  for (size_t bit = 0; bit < 8 * bytes; bit++) {
    entry[bit / 8] ^= (unsigned char)(1 << bit % 8);
    put(path, entry, bytes);
    CHECK(!finds(folder, key));
    entry[bit / 8] ^= (unsigned char)(1 << bit % 8);
  }
  CHECK(unlink(path) == 0 && mkfifo(path, S_IRWXU) == 0 && !finds(folder, key));
  OK(cache_write(folder, key, binary));
  CHECK(finds(folder, key));
}

static void a_failed_write_leaves_nothing(void **state) {
  (void)state;
  const char *folder = scratch_path(0, "blocked");
  OK(cache_write(folder, key, binary));
  const char *path = only_file(folder);
  CHECK(unlink(path) == 0 && mkdir(path, S_IRWXU) == 0 && !finds(folder, key));
  FAILS(cache_write(folder, key, binary), SALVO_ERROR_FILE, "Is a directory");
  only_file(folder);
}

/* As on a file system without locks. */
static void readers_see_whole_entries_while_others_write(void **state) {
  (void)state;
  const char *folder = scratch_path(0, "busy");
  int failures = 0;
  OK(cache_write(folder, key, binary));
#pragma omp parallel for schedule(static, 1) num_threads(4) reduction(+ : failures)
  for (int turn = 0; turn < 2000; turn++)
    failures += turn % 2 ? !finds(folder, key) : cache_write(folder, key, binary) != SALVO_SUCCESS;
  assert_int_equal(failures, 0);
  only_file(folder);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_cut_and_every_changed_bit_is_noticed),
      cmocka_unit_test(a_failed_write_leaves_nothing),
      cmocka_unit_test(readers_see_whole_entries_while_others_write),
  };
  return RUN_TESTS(tests);
}
