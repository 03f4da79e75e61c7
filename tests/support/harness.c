#include "support/harness.h"

#include "base/threads.h"
#include "base/tuning.h"
#include "matrix/matrix.h"
#include "support/backend.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#if SALVO_WITH_MPI
#include <mpi.h>
#endif

static int rank;
static char folder[] = "salvo-test-XXXXXX";
static uint64_t random_state;

void harness_start(void) {
#if SALVO_WITH_MPI
  int provided = 0, ranks = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  /* A rank that went on to the next test alone would leave the others waiting. */
  if (ranks > 1) setenv("CMOCKA_TEST_ABORT", "1", 1);
#endif
  if (rank == 0 && !mkdtemp(folder)) abort();
#if SALVO_WITH_MPI
  MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
#endif
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
  (void)info, (void)kind, (void)walk;
  return remove(path);
}

int harness_stop(int failures) {
  if (rank == 0) nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
#if SALVO_WITH_MPI
  MPI_Finalize();
#endif
  return failures != 0;
}

void check_failure(salvo_status got, salvo_status wanted, const char *words, const char *file,
                   int line) {
  if (got != wanted || !strstr(salvo_error_message(), words))
    FAIL_TEST("%s:%d: wanted status %d with \"%s\", got %d with \"%s\"", file, line, wanted, words,
              got, got == SALVO_SUCCESS ? "" : salvo_error_message());
}

salvo_status try_context(const salvo_context_options *options, salvo_context **context) {
#if SALVO_WITH_MPI
  int has_started = 0;
  MPI_Initialized(&has_started);
  if (has_started) return salvo_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), options, context);
#endif
  return salvo_context_create(options, context);
}

salvo_context *new_context(const salvo_context_options *options) {
  salvo_context *context = NULL;
  OK(try_context(options, &context));
  return context;
}

salvo_counters counters_of(const salvo_context *context) {
  salvo_counters counters = {.size = sizeof counters};
  OK(salvo_context_get_counters(context, &counters));
  return counters;
}

salvo_memory_stats host_memory(const salvo_context *context) {
  salvo_memory_stats stats = {.size = sizeof stats};
  OK(salvo_context_get_memory(context, SALVO_MEMORY_HOST, &stats));
  return stats;
}

salvo_context *varied_context(void) {
  salvo_context *context = NULL;
  for (salvo_status status = SALVO_ERROR_UNAVAILABLE; status != SALVO_SUCCESS;) {
    salvo_context_options options = {0};
    backend_vary(&options);
    status = try_context(&options, &context);
    CHECK(status == SALVO_SUCCESS || status == SALVO_ERROR_UNAVAILABLE);
  }
  if (one_in(2)) context->settings.slot_bytes = SMALLEST_SLOT_BYTES;
  return context;
}

void close_clean(salvo_context *context) {
  OK(salvo_context_trim(context));
  for (int space = 0; space < MEMORY_SPACES; space++)
    assert_int_equal(context_pool(context, space)->stats.reserved, 0);
  OK(salvo_context_destroy(context));
}

void leave_on_device(salvo_matrix *matrix) {
  const salvo_status status = salvo_matrix_place(matrix, SALVO_MEMORY_DEVICE);
  CHECK(status == SALVO_SUCCESS || status == SALVO_ERROR_MEMORY);
  if (matrix->storage.values.device)
    storage_will_change(&matrix->storage, &matrix->context->device);
}

void *lend_copy(salvo_matrix *matrix, bool scatters) {
  const struct axis *axis = matrix->distribution->axis;
  const int64_t count = matrix->storage.blocks, element = type_bytes(matrix->type);
  const int64_t bytes = (matrix->storage.elements + (scatters ? count : 0)) * element;
  salvo_listed_block *stored = allocate(count, sizeof *stored),
                     *lent = allocate(count, sizeof *lent);
  char *memory = allocate(bytes, 1), *next = memset(memory, -1, (size_t)bytes);
  OK(salvo_matrix_list_blocks(matrix, count, stored));
  for (int64_t i = 0; i < count; i++) {
    lent[i] = stored[scatters ? count - 1 - i : i];
    const int64_t size = element * axis[ROWS].size[lent[i].row] * axis[COLS].size[lent[i].col];
    next += scatters ? element : 0;
    copy_bytes(next, lent[i].values, size);
    lent[i].values = next;
    next += size;
  }
  OK(salvo_matrix_from_blocks(matrix, count, lent, true));
  free(stored), free(lent);
  return memory;
}

void use_threads(int count) {
#ifdef _OPENMP
  omp_set_num_threads(count);
#endif
  (void)count;
}

void *allocate(int64_t count, size_t each) {
  void *memory = calloc((size_t)max64(count, 1), each);
  CHECK(memory);
  return memory;
}

void seed_random(uint64_t seed) {
  random_state = seed;
}

int64_t random_below(int64_t bound) {
  uint64_t x = random_state += UINT64_C(0x9e3779b97f4a7c15);
  x = fingerprint_add(fingerprint_add(x, 0), 0);
  return (int64_t)(x >> 8) % bound;
}

bool one_in(int64_t chances) {
  return random_below(chances) == 0;
}

double random_signed(void) {
  return (double)(2 * random_below(1 << 20) + 1 - (1 << 20)) * 0x1p-20;
}

const char *scratch_path(int slot, const char *name) {
  static char paths[2][512];
  snprintf(paths[slot], sizeof paths[slot], "%s/%s", folder, name);
  return paths[slot];
}

const char *scratch_file(int slot, const char *name, const void *content, size_t bytes) {
  const char *path = scratch_path(slot, name);
  if (rank != 0) return path;
  FILE *file = fopen(path, "wb");
  CHECK(file);
  CHECK(fwrite(content, 1, bytes, file) == bytes);
  CHECK(fclose(file) == 0);
  return path;
}
