/* fuzz --parser=NAME FILE...: stands in for libFuzzer. Runs each file, and each start of it. */
#include "targets.h"

#include <stdio.h>

int main(int argc, char **argv) {
  static uint8_t bytes[1 << 16];
  LLVMFuzzerInitialize(&argc, &argv);
  EXPECT(argc > 2);
  for (int i = 2; i < argc; i++) {
    FILE *file = fopen(argv[i], "rb");
    EXPECT(file);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    EXPECT(feof(file) && fclose(file) == 0);
    for (size_t length = 0; length <= size; length++) LLVMFuzzerTestOneInput(bytes, length);
  }
  return 0;
}
