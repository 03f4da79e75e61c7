/* What every unit test starts from. Each test program runs on any number of ranks, all of which
 * draw the same random numbers. */
#ifndef SALVO_TESTS_HARNESS_H
#define SALVO_TESTS_HARNESS_H

#include "context/context.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* cmocka's failures do not return, but its header does not say so. */
#define FAIL_TEST(...)                                                                             \
  do {                                                                                             \
    fail_msg(__VA_ARGS__);                                                                         \
    __builtin_trap();                                                                              \
  } while (0)

#define CHECK(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) FAIL_TEST("%s", "not true: " #condition);                                    \
  } while (0)

#define OK(call)                                                                                   \
  do {                                                                                             \
    if ((call) != SALVO_SUCCESS) FAIL_TEST("%s: %s", #call, salvo_error_message());                \
  } while (0)

/* The call must fail with that status, and its message must contain those words. */
#define FAILS(call, status, words) check_failure(call, status, words, __FILE__, __LINE__)
void check_failure(salvo_status got, salvo_status wanted, const char *words, const char *file,
                   int line);

#define RUN_TESTS(tests) (harness_start(), harness_stop(cmocka_run_group_tests(tests, NULL, NULL)))
void harness_start(void);
int harness_stop(int failures);

/* On all ranks. */
salvo_status try_context(const salvo_context_options *options, salvo_context **context);
salvo_context *new_context(const salvo_context_options *options);

salvo_counters counters_of(const salvo_context *context);
salvo_memory_stats host_memory(const salvo_context *context);

/* On all ranks, with the back end's options drawn at random. */
salvo_context *varied_context(void);

/* Also checks that nothing is left in its pools but for live matrices, of which there must be
 * none. */
void close_clean(salvo_context *context);

/* As if the matrix were a result: if it fits on a device, its host copy goes. */
void leave_on_device(salvo_matrix *matrix);

/* Collective. Has the matrix borrow a copy of its values, which the caller frees afterwards.
 * Scattered blocks are listed backwards, and lie apart with NaNs between them. */
void *lend_copy(salvo_matrix *matrix, bool scatters);

void use_threads(int count);

/* Zeroed, and never NULL. */
void *allocate(int64_t count, size_t each);

void seed_random(uint64_t seed);
int64_t random_below(int64_t bound);
bool one_in(int64_t chances);
double random_signed(void); /* in (-1, 1), and exact in single precision */

/* A path in a folder of this run's own, equal on all ranks. It lasts until the next call with the
 * same slot, 0 or 1. */
const char *scratch_path(int slot, const char *name);

/* Rank 0 writes it, which is the rank that salvo reads on. */
const char *scratch_file(int slot, const char *name, const void *content, size_t bytes);

#endif
