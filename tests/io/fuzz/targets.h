/* A target feeds any bytes to one parser, and aborts if the parser breaks a promise. */
#ifndef SALVO_TESTS_FUZZ_TARGETS_H
#define SALVO_TESTS_FUZZ_TARGETS_H

#include <stddef.h>
#include <stdint.h>

/* libFuzzer's entry points. The first argument chooses the target, as in --parser=market. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The bytes are followed by a zero, and the target may change them. */
typedef void fuzz_target(char *bytes, size_t size);
fuzz_target fuzz_market, fuzz_csr_text, fuzz_csr_binary, fuzz_dbcsr, fuzz_block_sizes,
    fuzz_settings, fuzz_cache, fuzz_perf, fuzz_arguments;

#define EXPECT(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *promise, const char *file, int line);

/* This run's own folder, and in it one file for each slot. */
const char *fuzz_folder(void);
const char *fuzz_file(int slot, const void *bytes, size_t size);
void overwrite(const char *path, const void *bytes, size_t size);

#endif
