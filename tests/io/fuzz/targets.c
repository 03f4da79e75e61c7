#include "targets.h"

#include <salvo.h>

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static fuzz_target *target;
static char folder[1024];

void broken(const char *promise, const char *file, int line) {
  fprintf(stderr, "%s:%d: not true: %s\nlatest message: %s\n", file, line, promise,
          salvo_error_message());
  abort();
}

const char *fuzz_folder(void) {
  return folder;
}

/* Opening with O_TRUNC would make some file systems flush every input to the disk. */
void overwrite(const char *path, const void *bytes, size_t size) {
  const int file = open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  EXPECT(file >= 0 && write(file, bytes, size) == (ssize_t)size);
  EXPECT(ftruncate(file, (off_t)size) == 0 && close(file) == 0);
}

const char *fuzz_file(int slot, const void *bytes, size_t size) {
  static char paths[2][sizeof folder + 16];
  snprintf(paths[slot], sizeof paths[slot], "%s/%d", folder, slot);
  overwrite(paths[slot], bytes, size);
  return paths[slot];
}

static int remove_file(const char *path, const struct stat *info, int kind, struct FTW *walk) {
  (void)info, (void)kind, (void)walk;
  return remove(path);
}

static void remove_folder(void) {
  nftw(folder, remove_file, 1, FTW_DEPTH | FTW_PHYS);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is libFuzzer's
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  static const struct {
    const char *argument;
    fuzz_target *target;
  } targets[] = {{"--parser=market", fuzz_market},
                 {"--parser=csr_text", fuzz_csr_text},
                 {"--parser=csr_binary", fuzz_csr_binary},
                 {"--parser=dbcsr", fuzz_dbcsr},
                 {"--parser=block_sizes", fuzz_block_sizes},
                 {"--parser=settings", fuzz_settings},
                 {"--parser=cache", fuzz_cache},
                 {"--parser=perf", fuzz_perf},
                 {"--parser=arguments", fuzz_arguments}};
  for (size_t i = 0; *argc > 1 && i < sizeof targets / sizeof *targets; i++)
    if (strcmp((*argv)[1], targets[i].argument) == 0) target = targets[i].target;
  EXPECT(target);
  const char *parent = getenv("TMPDIR");
  snprintf(folder, sizeof folder, "%s/salvo-fuzz-XXXXXX", parent && *parent ? parent : "/tmp");
  EXPECT(mkdtemp(folder) && atexit(remove_folder) == 0);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *copy = calloc(size + 1, 1);
  EXPECT(copy);
  if (size > 0) memcpy(copy, data, size);
  target(copy, size);
  free(copy);
  return 0;
}
