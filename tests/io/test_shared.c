/* Each rank reads and writes its own share of a binary file, or else rank 0 does it all, with the
 * same result. */
#include "comm/file.h"
#include "matrix/matrix.h"
#include "support/harness.h"

#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const salvo_format binary_formats[] = {SALVO_FORMAT_DBCSR, SALVO_FORMAT_CSR_BINARY};

static salvo_context *context;
static salvo_grid *grid;
static int rank, ranks;

/* What the last rank sees of the others' files. */
static enum view { SAME_NODE, OTHER_NODE, OTHER_DISK, REPLACED_FILE } view;
static int64_t file_bytes, broadcast_bytes; /* that this rank has moved */
static int64_t countdown;                   /* to the request for memory that is refused */
static int64_t transfers_left;              /* to the read or write that fails */

static int64_t largest(int64_t value) {
  OK(comm_reduce_integers(&context->comm, REDUCE_MAX, &value, 1));
  return value;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(stat) __real_stat, __wrap_stat;
__typeof__(comm_file_read) __real_comm_file_read, __wrap_comm_file_read;
__typeof__(comm_file_write) __real_comm_file_write, __wrap_comm_file_write;
__typeof__(comm_broadcast) __real_comm_broadcast, __wrap_comm_broadcast;
__typeof__(pool_acquire) __real_pool_acquire, __wrap_pool_acquire;

int __wrap_stat(const char *restrict path, struct stat *restrict info) {
  const bool is_hidden = view == OTHER_DISK || (view == OTHER_NODE && !strncmp(path, "/proc/", 6));
  if (is_hidden && rank == ranks - 1 && rank > 0) return errno = ENOENT, -1;
  const int result = __real_stat(path, info);
  if (view != REPLACED_FILE) return result;
  /* After all have looked, so that the other file passes for one with the same inode number. */
  largest(0);
  if (rank == 0) CHECK(rename(scratch_path(1, "impostor"), path) == 0);
  largest(0);
  return result;
}

int __wrap_comm_file_read(const struct comm_file *file, int64_t offset, void *data, int64_t bytes) {
  file_bytes += bytes;
  return --transfers_left == 0 ? EIO : __real_comm_file_read(file, offset, data, bytes);
}

int __wrap_comm_file_write(const struct comm_file *file, int64_t offset, const void *data,
                           int64_t bytes) {
  file_bytes += bytes;
  return --transfers_left == 0 ? EIO : __real_comm_file_write(file, offset, data, bytes);
}

salvo_status __wrap_comm_broadcast(struct comm *comm, void *data, int64_t bytes, int root) {
  broadcast_bytes += bytes;
  return __real_comm_broadcast(comm, data, bytes, root);
}

salvo_status __wrap_pool_acquire(struct pool *pool, enum label label, int64_t bytes,
                                 bool room_to_grow, struct region **region) {
  if (--countdown == 0) return FAIL(SALVO_ERROR_MEMORY, "refused");
  return __real_pool_acquire(pool, label, bytes, room_to_grow, region);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void ignore(const char *text, void *user) {
  (void)text, (void)user;
}

static int set_up(void **state) {
  (void)state;
  view = SAME_NODE;
  context = new_context(&(salvo_context_options){.on_warning = ignore});
  rank = salvo_context_rank(context);
  ranks = salvo_context_ranks(context);
  return (int)salvo_grid_create(context, ranks, 1, NULL, &grid);
}

static int tear_down(void **state) {
  (void)state;
  salvo_grid_destroy(grid);
  close_clean(context);
  return 0;
}

/* A grid of this rank alone. */
static salvo_grid *open_alone(void) {
  salvo_context *alone = NULL;
  salvo_grid *own = NULL;
  OK(salvo_context_create(&(salvo_context_options){.on_warning = ignore}, &alone));
  OK(salvo_grid_create(alone, 1, 1, NULL, &own));
  return own;
}

static void close_alone(salvo_grid *own) {
  salvo_context *alone = own->context;
  salvo_grid_destroy(own);
  close_clean(alone);
}

struct band {
  int rows, cols, edge, reach; /* in blocks, but for the edge */
  int seed;
};

static salvo_matrix *make_band(salvo_grid *on, struct band band) {
  int32_t *sizes = allocate(max64(band.rows, band.cols), sizeof *sizes);
  double *values = allocate((int64_t)band.edge * band.edge, sizeof *values);
  for (int i = 0; i < max64(band.rows, band.cols); i++) sizes[i] = band.edge;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_distribution_create(on, band.rows, band.cols, sizes, sizes, NULL, NULL, &distribution));
  OK(salvo_matrix_create(distribution, "band", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  for (int64_t row = 0; row < band.rows; row++)
    for (int64_t col = max64(0, row - band.reach); col < min64(band.cols, row + band.reach + 1);
         col++) {
      if (distribution_rank(distribution, row, col) != on->context->comm.rank) continue;
      for (int i = 0; i < band.edge * band.edge; i++)
        values[i] = (double)(1 + random_bits((row * band.cols + col) * 4096 + i, band.seed) % 999);
      OK(salvo_matrix_put_block(matrix, row, col, values));
    }
  OK(salvo_matrix_assemble(matrix));
  salvo_distribution_destroy(distribution);
  free(values);
  free(sizes);
  return matrix;
}

/* Collective. It tells the values and their positions, whatever the blocks and their owners. */
static int64_t take_checksum(salvo_matrix *matrix) {
  int64_t sum = 0;
  salvo_block block;
  for (int64_t number = 0; number < matrix->storage.blocks; number++) {
    OK(salvo_matrix_block_at(matrix, number, SALVO_READ, &block));
    for (int64_t i = 0; i < (int64_t)block.rows * block.cols; i++) {
      const salvo_scalar value = element_get(matrix->type, block.values, i);
      const uint64_t position = fingerprint_add(
          fingerprint_add(0, block.first_row + i % block.rows), block.first_col + i / block.rows);
      if (value.re != 0) sum += (int64_t)(scalar_fingerprint(position, value) >> 32);
    }
  }
  OK(comm_reduce_integers(&matrix->context->comm, REDUCE_SUM, &sum, 1));
  salvo_matrix_destroy(matrix);
  return sum;
}

static salvo_matrix *read_matrix(const char *path) {
  salvo_matrix *matrix = NULL;
  OK(salvo_matrix_read(grid, path, NULL, &matrix));
  return matrix;
}

static salvo_status write_matrix(const salvo_matrix *matrix, const char *name,
                                 salvo_format format) {
  return salvo_matrix_write(matrix, scratch_path(0, name),
                            &(salvo_write_options){.format = format});
}

struct content {
  char *bytes;
  int64_t length;
  int descriptor; /* of a pipe that it is poured into */
};

static struct content load(const char *name) {
  FILE *file = fopen(scratch_path(0, name), "rb");
  CHECK(file && fseek(file, 0, SEEK_END) == 0);
  struct content content = {.length = ftell(file)};
  content.bytes = allocate(content.length + 1, 1);
  CHECK(pread(fileno(file), content.bytes, (size_t)content.length, 0) == content.length);
  fclose(file);
  return content;
}

static void expect_same_files(const char *name, const char *other_name) {
  const struct content one = load(name), other = load(other_name);
  CHECK(one.length == other.length && memcmp(one.bytes, other.bytes, (size_t)one.length) == 0);
  free(one.bytes);
  free(other.bytes);
  glob_t drafts;
  CHECK(glob(scratch_path(0, "*.part"), 0, NULL, &drafts) == GLOB_NOMATCH);
  globfree(&drafts);
  largest(0);
}

static void *pour(void *state) {
  const struct content *content = state;
  FILE *file = fdopen(content->descriptor, "wb");
  fwrite(content->bytes, 1, (size_t)content->length, file);
  fclose(file);
  return NULL;
}

static salvo_matrix *read_from_pipe(const char *name) {
  if (rank != 0) return read_matrix("only rank 0's path counts");
  struct content content = load(name);
  int ends[2];
  char path[32];
  pthread_t thread;
  CHECK(pipe(ends) == 0);
  content.descriptor = ends[1];
  CHECK(pthread_create(&thread, NULL, pour, &content) == 0);
  snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
  salvo_matrix *matrix = read_matrix(path);
  pthread_join(thread, NULL);
  close(ends[0]);
  free(content.bytes);
  return matrix;
}

/* ---- Shares ---- */

/* Each rank has about SHARE_BYTES of it. */
#define SHARE_BYTES (4 * MIB)
static struct band even_band(void) {
  return (struct band){104 * ranks, 104 * ranks, 32, 2, 1};
}

static void start_counting(void) {
  file_bytes = broadcast_bytes = context->comm.bytes_sent = 0;
  context->host.stats.peak_used = context->host.stats.used;
}

static void expect_own_share(const char *name) {
  struct stat info;
  CHECK(__real_stat(scratch_path(0, name), &info) == 0);
  const int64_t share = info.st_size / ranks;
  if (ranks > 1) assert_in_range(file_bytes, share * 9 / 10, share * 11 / 10);
  assert_in_range(broadcast_bytes, 0, 32 * KIB);
  /* An entry of 24 bytes travels as 32. */
  assert_in_range(context->comm.bytes_sent, 0, share * 3 / 2);
}

/* A DBCSR file's values go straight into the matrix. Entries and a pipe's bytes wait for it. */
static void expect_little_memory(salvo_format format, bool is_piped) {
  const bool is_direct = format == SALVO_FORMAT_DBCSR && !is_piped;
  const int64_t most = is_direct ? SHARE_BYTES + 2 * MIB : 2 * SHARE_BYTES + 3 * MIB;
  assert_in_range(host_memory(context).peak_used, 0, most);
}

static void each_rank_moves_and_holds_its_share(void **state) {
  (void)state;
  const int64_t checksum = take_checksum(make_band(grid, even_band()));
  for (int i = 0; i < COUNT_OF(binary_formats); i++) {
    salvo_matrix *matrix = make_band(grid, even_band());
    start_counting();
    OK(write_matrix(matrix, "band", binary_formats[i]));
    expect_own_share("band");
    salvo_matrix_destroy(matrix);

    start_counting();
    CHECK(take_checksum(read_matrix(scratch_path(0, "band"))) == checksum);
    expect_own_share("band");
    expect_little_memory(binary_formats[i], false);

    start_counting();
    CHECK(take_checksum(read_from_pipe("band")) == checksum);
    expect_little_memory(binary_formats[i], true);
    assert_in_range(broadcast_bytes, 0, 32 * KIB);
  }
}

/* Also with more rows, and with more blocks in a row, than a rank reads of the index at a time. */
static void a_single_section_is_split_too(void **state) {
  (void)state;
  const struct band bands[] = {even_band(), {40000, 40000, 1, 1, 2}, {2, 20000, 1, 20000, 3}};
  for (int i = 0; i < COUNT_OF(bands); i++) {
    if (rank == 0) {
      salvo_grid *own = open_alone();
      salvo_matrix *whole = make_band(own, bands[i]);
      OK(write_matrix(whole, "band", SALVO_FORMAT_DBCSR));
      salvo_matrix_destroy(whole);
      close_alone(own);
    }
    const int64_t checksum = take_checksum(make_band(grid, bands[i]));
    start_counting();
    CHECK(take_checksum(read_matrix(scratch_path(0, "band"))) == checksum);
    if (i == 0) expect_own_share("band");
    if (i == 0) expect_little_memory(SALVO_FORMAT_DBCSR, false);
    CHECK(take_checksum(read_from_pipe("band")) == checksum);
  }
}

static void text_reaches_only_its_owners(void **state) {
  (void)state;
  salvo_matrix *matrix = make_band(grid, (struct band){32 * ranks, 32 * ranks, 16, 2, 4});
  OK(write_matrix(matrix, "text", SALVO_FORMAT_MATRIX_MARKET));
  const int64_t checksum = take_checksum(matrix);
  start_counting();
  CHECK(take_checksum(read_matrix(scratch_path(0, "text"))) == checksum);
  assert_in_range(broadcast_bytes, 0, 32 * KIB);
}

/* ---- Ranks that see other files ---- */

static const struct band small_band = {40, 40, 12, 2, 5};

static void any_view_of_the_disk_gives_the_same_file(void **state) {
  (void)state;
  salvo_matrix *matrix = make_band(grid, small_band);
  const int64_t checksum = take_checksum(make_band(grid, small_band));
  for (int i = 0; i < COUNT_OF(binary_formats); i++)
    for (view = SAME_NODE; view <= OTHER_DISK; view++) {
      const char *name = view == SAME_NODE ? "first" : "again";
      const bool is_shared = ranks > 1 && view != OTHER_DISK;
      start_counting();
      OK(write_matrix(matrix, name, binary_formats[i]));
      CHECK((file_bytes > 0) == is_shared);
      expect_same_files(name, "first");
      start_counting();
      CHECK(take_checksum(read_matrix(scratch_path(0, name))) == checksum);
      CHECK((file_bytes > 0) == is_shared);
    }
  salvo_matrix_destroy(matrix);
}

static void another_file_of_that_name_is_not_mixed_in(void **state) {
  (void)state;
  struct band other = small_band;
  other.seed++;
  for (int i = 0; i < COUNT_OF(binary_formats); i++) {
    salvo_matrix *impostor = make_band(grid, other), *matrix = make_band(grid, small_band);
    OK(write_matrix(impostor, "impostor", binary_formats[i]));
    OK(write_matrix(matrix, "band", binary_formats[i]));
    const int64_t checksum = take_checksum(matrix);
    CHECK(take_checksum(impostor) != checksum);
    CHECK(take_checksum(read_matrix(scratch_path(0, rank == 0 ? "band" : "impostor"))) == checksum);
    view = REPLACED_FILE;
    CHECK(take_checksum(read_matrix(scratch_path(0, "band"))) == checksum);
    view = SAME_NODE;
  }
}

/* ---- Failures ---- */

static void one_ranks_full_disk_leaves_the_old_file(void **state) {
  (void)state;
  salvo_matrix *matrix = make_band(grid, small_band);
  struct rlimit usual;
  CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  signal(SIGXFSZ, SIG_IGN);
  OK(write_matrix(matrix, "old", SALVO_FORMAT_DBCSR));
  OK(write_matrix(matrix, "kept", SALVO_FORMAT_DBCSR));
  const struct content old = load("old");
  for (view = SAME_NODE; view <= OTHER_NODE; view++)
    for (int i = 0; i < COUNT_OF(binary_formats); i++) {
      const struct rlimit tight = {(rlim_t)old.length - 1, usual.rlim_max};
      if (rank == ranks - 1) CHECK(setrlimit(RLIMIT_FSIZE, &tight) == 0);
      const salvo_status status = write_matrix(matrix, "kept", binary_formats[i]);
      CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
      FAILS(status, SALVO_ERROR_IO, "kept: cannot write: File too large");
      expect_same_files("kept", "old");
    }
  free(old.bytes);
  salvo_matrix_destroy(matrix);
}

/* The message has rank 0's path, whatever the failing rank was given. */
static void any_transfer_may_fail_on_one_rank(void **state) {
  (void)state;
  const char *name = rank == 0 ? "band" : "ignored";
  salvo_matrix *matrix = make_band(grid, small_band), *copy = NULL;
  for (int i = 0; i < COUNT_OF(binary_formats); i++)
    for (int reads = 0; reads < 2; reads++)
      for (int64_t nth = 1, is_reached = true; is_reached; nth++) {
        transfers_left = rank == ranks - 1 ? nth : 0;
        const salvo_status status =
            reads ? salvo_matrix_read(grid, scratch_path(0, name), NULL, &copy)
                  : write_matrix(matrix, name, binary_formats[i]);
        is_reached = largest(rank == ranks - 1 && transfers_left <= 0);
        transfers_left = 0;
        if (is_reached)
          FAILS(status, SALVO_ERROR_IO, reads ? "band: cannot read" : "band: cannot write");
        else
          OK(status);
        if (reads) salvo_matrix_destroy(copy);
      }
  salvo_matrix_destroy(matrix);
}

/* A file that only rank 0 sees is dealt round the ranks, which tests/faults does not reach. */
static void any_request_for_memory_may_be_refused(void **state) {
  (void)state;
  for (int i = 0; i < COUNT_OF(binary_formats); i++) {
    salvo_matrix *matrix = make_band(grid, small_band);
    OK(write_matrix(matrix, "band", binary_formats[i]));
    const int64_t checksum = take_checksum(matrix);
    view = OTHER_DISK;
    for (int victim = 0; victim < min64(ranks, 2); victim++)
      for (int64_t nth = 1, is_reached = true; is_reached; nth++) {
        countdown = rank == victim ? nth : 0;
        const salvo_status status = salvo_matrix_read(grid, scratch_path(0, "band"), NULL, &matrix);
        is_reached = largest(rank == victim && countdown <= 0);
        countdown = 0;
        if (status != SALVO_SUCCESS) FAILS(status, SALVO_ERROR_MEMORY, "refused");
        CHECK(largest(status) == status);
        CHECK(status != SALVO_SUCCESS || take_checksum(matrix) == checksum);
      }
    view = SAME_NODE;
  }
}

/* Wherever the ranks' shares end, they come to one rank's verdict. */
static void damage_is_judged_as_on_one_rank(void **state) {
  (void)state;
  enum { TRIALS = 80, DBCSR_NUMBERS_AT = 91 };
  const salvo_read_options options = {.csr_symmetry = SALVO_CSR_GENERAL};
  salvo_grid *own = open_alone();
  seed_random(7);
  for (int i = 0; i < COUNT_OF(binary_formats); i++) {
    salvo_matrix *matrix = make_band(grid, (struct band){30, 30, 1, 1, 6});
    OK(write_matrix(matrix, "band", binary_formats[i]));
    salvo_matrix_destroy(matrix);
    const int64_t start = binary_formats[i] == SALVO_FORMAT_DBCSR ? DBCSR_NUMBERS_AT : 0;
    int refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
      struct content file = load("band");
      char *lowest_byte = file.bytes + start + 4 * random_below((file.length - start) / 4);
      if (one_in(5))
        file.length = random_below(file.length);
      else
        *lowest_byte = (char)(*lowest_byte + (one_in(2) ? 1 : -1));
      const char *path = scratch_file(0, "damaged", file.bytes, (size_t)file.length);
      free(file.bytes);
      view = one_in(4) ? OTHER_DISK : SAME_NODE;
      const salvo_status status = salvo_matrix_read(grid, path, &options, &matrix);
      const int64_t checksum = matrix ? take_checksum(matrix) : 0;
      refused += status != SALVO_SUCCESS;
      CHECK(salvo_matrix_read(own, path, &options, &matrix) == status);
      CHECK(!matrix || take_checksum(matrix) == checksum);
      largest(0);
    }
    view = SAME_NODE;
    assert_in_range(refused, TRIALS / 3, TRIALS - 5);
  }
  close_alone(own);
}

/* The records of a shared file reach their owners out of the file's order. */
static void a_repeated_entry_is_refused_in_either_order(void **state) {
  (void)state;
  enum { RECORD_BYTES = 24, POSITION_AT = 4, VALUE_AT = 12 };
  salvo_matrix *matrix = make_band(grid, small_band);
  OK(write_matrix(matrix, "band", SALVO_FORMAT_CSR_BINARY));
  salvo_matrix_destroy(matrix);
  for (int zero = 0; zero < 2; zero++) {
    const struct content file = load("band");
    char *records[] = {file.bytes + RECORD_BYTES, file.bytes + file.length - 2L * RECORD_BYTES};
    memcpy(records[1] + POSITION_AT, records[0] + POSITION_AT, VALUE_AT - POSITION_AT);
    memset(records[zero] + VALUE_AT, 0, sizeof(double));
    const char *path = scratch_file(0, "repeated", file.bytes, (size_t)file.length);
    free(file.bytes);
    FAILS(salvo_matrix_read(grid, path, NULL, &matrix), SALVO_ERROR_FILE,
          "entry (1, 2) is given twice");
  }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
  use_threads(1);
  const struct CMUnitTest tests[] = {TEST(each_rank_moves_and_holds_its_share),
                                     TEST(a_single_section_is_split_too),
                                     TEST(text_reaches_only_its_owners),
                                     TEST(any_view_of_the_disk_gives_the_same_file),
                                     TEST(another_file_of_that_name_is_not_mixed_in),
                                     TEST(one_ranks_full_disk_leaves_the_old_file),
                                     TEST(any_transfer_may_fail_on_one_rank),
                                     TEST(any_request_for_memory_may_be_refused),
                                     TEST(damage_is_judged_as_on_one_rank),
                                     TEST(a_repeated_entry_is_refused_in_either_order)};
  return RUN_TESTS(tests);
}
