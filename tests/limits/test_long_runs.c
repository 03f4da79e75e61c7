/* Nothing grows with the number of calls: not the pool, the heap, MPI's objects or the
 * statistics. */
#include "limits/mpi_watch.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/* Divides every number of repeats. */
static int64_t shortening = 1;

static const salvo_context_options on_the_cpu = {.backend = SALVO_BACKEND_CPU};

/* Present in a sanitized program, whose heap is not the C library's. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static int64_t heap_bytes(void) {
  if (__sanitizer_get_current_allocated_bytes)
    return (int64_t)__sanitizer_get_current_allocated_bytes();
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
  const struct mallinfo2 heap = mallinfo2();
  return (int64_t)(heap.uordblks + heap.hblkhd);
#else
  return 0;
#endif
}

/* This also sees slabs that outlive their pool. A sanitizer maps more as it goes. */
static int64_t mapped_bytes(void) {
  char pages[32] = "0";
  FILE *file = __sanitizer_get_current_allocated_bytes ? NULL : fopen("/proc/self/statm", "r");
  if (!file) return 0;
  CHECK(fgets(pages, sizeof pages, file));
  fclose(file);
  return strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE);
}

struct footprint {
  int64_t heap, mapped;
  struct mpi_watch mpi;
};

static struct footprint footprint(void) {
  return (struct footprint){heap_bytes(), mapped_bytes(), mpi_watch};
}

/* The C library counts the freed chunks that it caches as in use. MPI's lists grow with the timing
 * of messages, so on several ranks only a large leak shows. */
static void expect_flat(struct footprint before, int ranks) {
  const struct footprint now = footprint();
  if (now.heap - before.heap > (ranks == 1 ? 8 * KIB : 4 * MIB))
    FAIL_TEST("the heap has grown by %" PRId64 " bytes", now.heap - before.heap);
  if (now.mapped - before.mapped > (ranks == 1 ? MIB : 256 * MIB))
    FAIL_TEST("the process has grown by %" PRId64 " bytes", now.mapped - before.mapped);
  assert_int_equal(now.mpi.communicators_alive, before.mpi.communicators_alive);
  assert_int_equal(now.mpi.types_alive, before.mpi.types_alive);
}

enum { MOST_ROWS = 48, LARGEST_EDGE = 24 };

/* A band of `reach` blocks on either side. Its grid and distribution go with it. */
static salvo_matrix *band(salvo_context *context, int64_t rows, const int32_t *sizes,
                          int64_t reach) {
  static double values[LARGEST_EDGE * LARGEST_EDGE];
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  OK(salvo_distribution_create(grid, rows, rows, sizes, sizes, NULL, NULL, &distribution));
  OK(salvo_matrix_create(distribution, "band", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  salvo_distribution_destroy(distribution);
  salvo_grid_destroy(grid);
  for (int64_t i = salvo_context_rank(context); i < rows; i += salvo_context_ranks(context))
    for (int64_t j = max64(i - reach, 0); j <= min64(i + reach, rows - 1); j++) {
      values[0] = i == j ? 1 : 1e-3;
      OK(salvo_matrix_put_block(matrix, i, j, values));
    }
  OK(salvo_matrix_assemble(matrix));
  return matrix;
}

static salvo_matrix *random_band(salvo_context *context) {
  const int64_t rows = 1 + random_below(MOST_ROWS), largest = 1 + random_below(LARGEST_EDGE);
  int32_t sizes[MOST_ROWS];
  for (int i = 0; i < MOST_ROWS; i++) sizes[i] = 1 + (int32_t)random_below(largest);
  return band(context, rows, sizes, random_below(4));
}

/* Products outlive later ones for a random time, which breaks the pool up. */
static void multiply_at_random(salvo_context *context, int64_t count) {
  salvo_matrix *kept[8] = {NULL};
  for (int64_t i = 0; i < count; i++) {
    salvo_matrix *a = random_band(context), **c = &kept[random_below(COUNT_OF(kept))];
    salvo_matrix_destroy(*c);
    OK(salvo_matrix_create_like(a, "product", c));
    const salvo_multiply_options options = {.eps = one_in(2) ? 1e-4 : 0};
    const salvo_op op = (salvo_op)random_below(2);
    OK(salvo_multiply(op, SALVO_OP_NONE, salvo_real(0.5), a, a, salvo_real(0), *c, &options, NULL));
    salvo_matrix_destroy(a);
  }
  for (int i = 0; i < COUNT_OF(kept); i++) salvo_matrix_destroy(kept[i]);
}

static void multiplications_of_varying_size_leave_everything_flat(void **state) {
  (void)state;
  const int64_t count = 10000 / shortening;
  seed_random(1);
  salvo_context *context = new_context(&on_the_cpu);
  multiply_at_random(context, count / 10);
  OK(salvo_context_trim(context));
  const struct footprint before = footprint();

  multiply_at_random(context, count);
  /* The pool follows the largest need, and not the number of calls. */
  const salvo_memory_stats memory = host_memory(context);
  CHECK(memory.peak_reserved <= 3 * memory.peak_used + 2 * MIB);
  CHECK(memory.system_allocations <= 10);
  OK(salvo_context_trim(context));
  assert_int_equal(host_memory(context).reserved, 0);
  expect_flat(before, salvo_context_ranks(context));
  assert_int_equal(mpi_watch.communicators_made, before.mpi.communicators_made);
  /* More shapes have come by than the statistics hold. */
  if (count >= 1000) assert_int_equal(context->statistics.shapes.count, MAX_SHAPES);
  close_clean(context);
}

static void creating_and_destroying_matrices_leaves_everything_flat(void **state) {
  (void)state;
  salvo_context *context = new_context(&on_the_cpu);
  const int32_t sizes[] = {2, 3, 1};
  salvo_matrix *lasting = band(context, 3, sizes, 2);
  const salvo_memory_stats memory = host_memory(context);
  const struct footprint before = footprint();
  for (int64_t i = 0; i < 100000 / shortening; i++) {
    salvo_matrix *matrix = band(context, 1 + i % 3, sizes, i % 2);
    if (i % 5 == 0) OK(salvo_matrix_reserve_block(matrix, 0, 0)); /* goes with its queue */
    salvo_matrix_destroy(matrix);
  }
  assert_int_equal(host_memory(context).used, memory.used);
  assert_int_equal(host_memory(context).system_allocations, memory.system_allocations);
  expect_flat(before, salvo_context_ranks(context));
  assert_int_equal(mpi_watch.communicators_made, before.mpi.communicators_made);
  salvo_matrix_destroy(lasting);
  close_clean(context);
}

/* Some contexts go with a matrix in them, and some are refused. */
static int cycle_contexts(int64_t count) {
  int ranks = 0;
  for (int64_t i = 0; i < count; i++) {
    salvo_context *context = NULL;
    if (i % 10 == 0)
      FAILS(try_context(&(salvo_context_options){.resize_factor = 0.5}, &context),
            SALVO_ERROR_ARGUMENT, "0.5");
    context = new_context(&on_the_cpu);
    ranks = salvo_context_ranks(context);
    if (i % 50 == 0) band(context, 2, (int32_t[]){2, 3}, 1);
    OK(salvo_context_destroy(context));
  }
  return ranks;
}

static void creating_and_destroying_contexts_leaves_everything_flat(void **state) {
  (void)state;
  const int64_t count = 100000 / shortening;
  const int ranks = cycle_contexts(100);
  const struct footprint before = footprint();
  cycle_contexts(count);
  expect_flat(before, ranks);
  if (ranks > 1) CHECK(mpi_watch.communicators_made >= before.mpi.communicators_made + count);
}

static void ignore_region(const char *name, void *user) {
  (void)name, (void)user;
}

/* Each trace is a timed region with an allocation. */
static void the_instrumentation_stays_small(void **state) {
  (void)state;
  const int64_t count = 1000000 / shortening;
  salvo_context *context = new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU,
                                                                .on_region_start = ignore_region,
                                                                .on_region_stop = ignore_region});
  salvo_matrix *matrix = band(context, 1, (int32_t[]){1}, 0);
  const struct footprint before = footprint();
  const salvo_memory_stats memory = host_memory(context);
  salvo_scalar trace;
  for (int64_t i = 0; i < count; i++) OK(salvo_matrix_trace(matrix, &trace));
  CHECK(context->timers.totals[TIMER_REDUCE].calls >= count);
  CHECK(host_memory(context).requests >= count);

  salvo_counters counters = {.size = sizeof counters};
  OK(salvo_context_get_counters(context, &counters));
  CHECK(counters.profiler_bytes > 0 && counters.profiler_bytes < MIB);
  assert_int_equal(host_memory(context).used, memory.used);
  expect_flat(before, salvo_context_ranks(context));
  salvo_matrix_destroy(matrix);
  close_clean(context);
}

static void count_region(const char *name, void *count) {
  (void)name;
  ++*(int64_t *)count;
}

/* This is why the timers cost nothing that can be measured. */
static void a_multiplication_has_a_few_timed_regions_however_many_blocks(void **state) {
  (void)state;
  enum { MANY_ROWS = 4000, MOST_REGIONS_PER_RANK = 20 };
  static int32_t sizes[MANY_ROWS];
  int64_t regions = 0;
  salvo_context *context = new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU,
                                                                .on_region_start = count_region,
                                                                .on_region_stop = ignore_region,
                                                                .user = &regions});
  for (int edge = 5; edge <= 13; edge += 8) { /* in sweeps, and in stacks */
    for (int i = 0; i < MANY_ROWS; i++) sizes[i] = edge;
    salvo_matrix *a = band(context, MANY_ROWS, sizes, 1), *c = NULL;
    OK(salvo_matrix_create_like(a, "product", &c));
    for (int repeat = 0; repeat < 2; repeat++) {
      regions = 0;
      OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, a, salvo_real(0), c, NULL,
                        NULL));
    }
    assert_in_range(regions, 1, MOST_REGIONS_PER_RANK * salvo_context_ranks(context));
    salvo_matrix_destroy(a), salvo_matrix_destroy(c);
  }
  close_clean(context);
}

int main(int argc, char **argv) {
#ifdef __GLIBC__
  /* A thread would map an arena of its own whenever it first happens to allocate. */
  mallopt(M_ARENA_MAX, 1);
#endif
  if (argc > 1) shortening = max64(strtoll(argv[1], NULL, 10), 1);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(multiplications_of_varying_size_leave_everything_flat),
      cmocka_unit_test(creating_and_destroying_matrices_leaves_everything_flat),
      cmocka_unit_test(creating_and_destroying_contexts_leaves_everything_flat),
      cmocka_unit_test(the_instrumentation_stays_small),
      cmocka_unit_test(a_multiplication_has_a_few_timed_regions_however_many_blocks),
  };
  return RUN_TESTS(tests);
}
