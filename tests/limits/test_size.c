/* The paths that only large matrices take, reached with lowered limits or with values that take no
 * memory. perf/full_size.c runs the real sizes. */
#include "limits/mpi_watch.h"
#include "limits/routine.h"
#include "support/dense.h"

#include "matrix/matrix.h"

#include <stdlib.h>
#include <sys/mman.h>

static const salvo_context_options on_the_cpu = {.backend = SALVO_BACKEND_CPU};

/* ---- Messages ---- */

enum { LARGEST_COUNT = 255 };

static void fill_pattern(unsigned char *bytes, int64_t count, int rank) {
  for (int64_t i = 0; i < count; i++) bytes[i] = (unsigned char)fingerprint_add((uint64_t)rank, i);
}

static void pass_round(struct comm *comm, int64_t bytes) {
  const int next = (comm->rank + 1) % comm->size, last = (comm->rank + comm->size - 1) % comm->size;
  unsigned char sent[4 * LARGEST_COUNT], received[sizeof sent] = {0}, wanted[sizeof sent] = {0};
  fill_pattern(sent, SIZEOF(sent), comm->rank);
  fill_pattern(wanted, bytes, last);
  comm_receive(comm, last, received, bytes);
  comm_send(comm, next, sent, bytes);
  OK(comm_wait(comm));
  assert_memory_equal(received, wanted, sizeof sent);

  fill_pattern(wanted, SIZEOF(sent), comm->rank);
  fill_pattern(wanted, bytes, 1);
  OK(comm_broadcast(comm, sent, bytes, 1));
  assert_memory_equal(sent, wanted, sizeof sent);

  int64_t sums[sizeof sent];
  for (int64_t i = 0; i < COUNT_OF(sums); i++) sums[i] = i;
  OK(comm_reduce_integers(comm, REDUCE_SUM, sums, bytes));
  for (int64_t i = 0; i < COUNT_OF(sums); i++) CHECK(sums[i] == (i < bytes ? comm->size * i : i));
}

static void messages_beyond_the_largest_count_arrive_whole(void **state) {
  (void)state;
  salvo_context *context = new_context(&on_the_cpu);
  if (salvo_context_ranks(context) == 1) close_clean(context), skip();
  context->comm.largest_count = LARGEST_COUNT;
  mpi_watch = (struct mpi_watch){0};
  for (int64_t multiple = 1; multiple <= 3; multiple++)
    for (int64_t more = -1; more <= 4; more++)
      pass_round(&context->comm, multiple * LARGEST_COUNT + more);
  CHECK(mpi_watch.largest_count == LARGEST_COUNT && mpi_watch.types_made > 0);
  assert_int_equal(mpi_watch.types_alive, 0);
  close_clean(context);
}

/* The dense copy is there for its large reduction. */
static void every_call_keeps_within_the_largest_count(void **state) {
  (void)state;
  salvo_context *context = new_context(&on_the_cpu);
  if (salvo_context_ranks(context) == 1) close_clean(context), skip();
  struct routine whole = {.context = context, .matrices = COARSENED_TINY_BLOCKS}, in_pieces = whole;
  OK(routine_run(&whole));
  context->comm.largest_count = LARGEST_COUNT;
  mpi_watch = (struct mpi_watch){0};
  OK(routine_run(&in_pieces));
  assert_int_equal(in_pieces.fingerprint, whole.fingerprint);

  const struct blocking blocks = blocking_of(8, (int32_t[]){5}, 1);
  struct dense *model = dense_random(&blocks, &blocks, SALVO_COMPLEX_DOUBLE, 70, 0);
  salvo_matrix *matrix = dense_to_matrix(model, context, SALVO_COMPLEX_DOUBLE, true);
  double complex copy[40 * 40];
  OK(salvo_matrix_to_dense(matrix, copy, 40));
  assert_memory_equal(copy, model->values, sizeof copy);
  CHECK(mpi_watch.largest_count <= LARGEST_COUNT && mpi_watch.types_made > 0);
  assert_int_equal(mpi_watch.types_alive, 0);
  dense_free(model);
  salvo_matrix_destroy(matrix);
  close_clean(context);
}

/* ---- Offsets ---- */

static const salvo_kernels providers[] = {SALVO_KERNELS_AUTO, SALVO_KERNELS_LIBXSMM,
                                          SALVO_KERNELS_BLAS};

struct axis_shape {
  int64_t count;
  int32_t edge, last_edge;
};

static salvo_matrix *empty_matrix(salvo_context *context, struct axis_shape rows,
                                  struct axis_shape cols) {
  const struct axis_shape shapes[AXES] = {rows, cols};
  int32_t *sizes[AXES];
  for (int which = 0; which < AXES; which++) {
    const struct axis_shape shape = shapes[which];
    sizes[which] = allocate(shape.count, sizeof(int32_t));
    for (int64_t i = 0; i < shape.count; i++)
      sizes[which][i] = i + 1 < shape.count ? shape.edge : shape.last_edge;
  }
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  OK(salvo_distribution_create(grid, rows.count, cols.count, sizes[ROWS], sizes[COLS], NULL, NULL,
                               &distribution));
  OK(salvo_matrix_create(distribution, "large", SALVO_FLOAT, SALVO_GENERAL, &matrix));
  free(sizes[ROWS]), free(sizes[COLS]);
  return matrix;
}

/* Gives a matrix on one rank all its blocks, in pages of zeros that cost nothing until they are
 * written to. Skips the test where the system has no such room. */
static void fill_hollow(salvo_matrix *matrix) {
  struct storage *storage = &matrix->storage;
  const struct axis *axis = matrix->distribution->axis;
  const int64_t bytes = axis_elements(&axis[ROWS]) * axis_elements(&axis[COLS]) * SIZEOF(float);
  void *values = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (values == MAP_FAILED) salvo_context_destroy(matrix->context), skip();
#ifdef MADV_HUGEPAGE
  madvise(values, (size_t)bytes, MADV_HUGEPAGE);
#endif
  OK(matrix_begin_storage(matrix, storage));
  for (int64_t row = 0; row < axis[ROWS].count; row++) storage->row_start[row] = axis[COLS].count;
  OK(storage_allocate_index(storage));
  for (int64_t i = 0; i < storage->blocks; i++) storage->col[i] = (int32_t)(i % axis[COLS].count);
  matrix_set_offsets(matrix, storage);
  storage->values = (struct dual_buffer){.host = values, .bytes = bytes};
}

static void close_hollow(salvo_matrix *matrix) {
  CHECK(munmap(matrix->storage.values.host, (size_t)matrix->storage.values.bytes) == 0);
  OK(salvo_context_destroy(matrix->context));
}

/* Each rank has the matrices to itself. */
static salvo_context *lone_context(void) {
  salvo_context *context = NULL;
  OK(salvo_context_create(&on_the_cpu, &context));
  return context;
}

static float *block_values(salvo_matrix *matrix, int64_t row, int64_t col) {
  salvo_block block;
  OK(salvo_matrix_get_block(matrix, row, col, SALVO_READ_WRITE, &block));
  CHECK(block.values);
  return block.values;
}

/* The product of `left` and `right` is that of their last blocks, which one of them has alone. */
static void expect_corner(salvo_matrix *left, salvo_matrix *right, salvo_matrix *c, int64_t row,
                          int64_t col, salvo_multiply_options options) {
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), left, right, salvo_real(0), c,
                    &options, NULL));
  const float *found = block_values(c, row, col);
  CHECK(found[0] == 7 && found[1] == 10 && found[2] == 15 && found[3] == 22);
}

/* Up to 2^32 elements, a panel lies in place. With more it is packed, from 64-bit offsets. Each
 * provider takes both, and then the sweeps do. */
static void blocks_beyond_32_bit_offsets_are_found_and_multiplied(void **state) {
  (void)state;
  static const float corner[] = {1, 2, 3, 4};
  for (int round = 0; round < 8; round++) {
    const struct axis_shape wide = {round % 2 ? 300 : 220, 256, 2}, thin = {1, 2, 2};
    const int64_t last = wide.count - 1, n = last * wide.edge + 2;
    salvo_context *context = lone_context();
    if (cpu_init(&context->cpu, providers[round / 2 % COUNT_OF(providers)]) != SALVO_SUCCESS)
      OK(cpu_init(&context->cpu, SALVO_KERNELS_PORTABLE));
    context->cpu.sweep_edge = round / 2 == COUNT_OF(providers) ? 1000 : -1;
    salvo_matrix *large = empty_matrix(context, wide, wide);
    fill_hollow(large);
    salvo_matrix_info info = {.size = sizeof info};
    OK(salvo_matrix_get_info(large, &info));
    CHECK(info.local_elements == n * n && n * n > (round % 2 ? UINT32_MAX : INT32_MAX));
    memcpy(block_values(large, last, last), corner, sizeof corner);
    salvo_scalar trace;
    OK(salvo_matrix_trace(large, &trace));
    CHECK(trace.re == 5);

    salvo_matrix *column = empty_matrix(context, wide, thin),
                 *row = empty_matrix(context, thin, wide);
    OK(salvo_matrix_put_block(column, last, 0, corner));
    OK(salvo_matrix_put_block(row, 0, last, corner));
    OK(salvo_matrix_assemble(column));
    OK(salvo_matrix_assemble(row));
    const salvo_range end = {n - 2, n};
    expect_corner(large, column, column, last, 0, (salvo_multiply_options){.rows = &end});
    expect_corner(row, large, row, 0, last, (salvo_multiply_options){.cols = &end});
    close_hollow(large);
  }
}

/* Its last column lies beyond 32-bit byte offsets. The shape is one that goes to LIBXSMM unasked.
 */
static void every_provider_multiplies_a_block_of_over_2_gib(void **state) {
  (void)state;
  enum { HEIGHT = 512, DEPTH = (1 << 20) + 64 };
  const struct axis_shape rows = {1, HEIGHT, HEIGHT}, inner = {1, DEPTH, DEPTH}, thin = {1, 1, 1};
  for (int i = 0; i < COUNT_OF(providers); i++) {
    salvo_context *context = lone_context();
    salvo_matrix *a = empty_matrix(context, rows, inner), *b = empty_matrix(context, inner, thin);
    salvo_matrix *c = empty_matrix(context, rows, thin);
    fill_hollow(a);
    if (cpu_init(&context->cpu, providers[i]) == SALVO_SUCCESS) {
      OK(salvo_matrix_reserve_block(b, 0, 0));
      OK(salvo_matrix_assemble(b));
      OK(salvo_matrix_set(b, salvo_real(2)));
      float *last_column = block_values(a, 0, 0) + (int64_t)HEIGHT * (DEPTH - 1);
      for (int row = 0; row < HEIGHT; row++) last_column[row] = (float)row;
      OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c, NULL,
                        NULL));
      for (int row = 0; row < HEIGHT; row++) CHECK(block_values(c, 0, 0)[row] == (float)(2 * row));
    }
    close_hollow(a);
  }
}

/* ---- Refusals, which come before any value is read or any large allocation ---- */

static void a_distribution_beyond_the_limits_is_refused(void **state) {
  (void)state;
  salvo_context *context = new_context(&on_the_cpu);
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  const int32_t one[] = {1}, largest[] = {INT32_MAX}, square[] = {46341};
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  FAILS(salvo_distribution_create(grid, INT32_MAX, 1, one, one, NULL, NULL, &distribution),
        SALVO_ERROR_TOO_LARGE, "2147483647 block rows");
  FAILS(salvo_distribution_create(grid, 1, INT64_MAX, one, one, NULL, NULL, &distribution),
        SALVO_ERROR_TOO_LARGE, "9223372036854775807 block columns");
  FAILS(salvo_distribution_create(grid, 1, 1, square, square, NULL, NULL, &distribution),
        SALVO_ERROR_TOO_LARGE, "46341 x 46341");
  OK(salvo_distribution_create(grid, 1, 1, largest, one, NULL, NULL, &distribution));
  OK(salvo_context_destroy(context));
}

/* One block column cannot be cut along the summed index. */
static void a_panel_beyond_32_bit_offsets_is_refused(void **state) {
  (void)state;
  const struct axis_shape tall = {5, 1 << 15, 1 << 15}, inner = {1, 1 << 15, 1 << 15},
                          thin = {1, 1, 1};
  salvo_context *context = lone_context();
  salvo_matrix *a = empty_matrix(context, tall, inner), *b = empty_matrix(context, inner, thin);
  salvo_matrix *c = empty_matrix(context, tall, thin);
  fill_hollow(a);
  CHECK(mprotect(a->storage.values.host, (size_t)a->storage.values.bytes, PROT_NONE) == 0);
  FAILS(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c, NULL,
                       NULL),
        SALVO_ERROR_TOO_LARGE, "5368709120 elements");
  CHECK(host_memory(context).peak_used < MIB);
  close_hollow(a);
}

static void a_vector_beyond_32_bits_is_refused(void **state) {
  (void)state;
  const struct axis_shape long_axis = {46342, 46340, 46340}, thin = {1, 1, 1};
  salvo_context *context =
      new_context(&(salvo_context_options){.backend = SALVO_BACKEND_CPU, .host_limit = 64 * MIB});
  salvo_matrix *row = empty_matrix(context, thin, long_axis), *square = NULL;
  float vector = 0;
  for (int op = SALVO_OP_NONE; op <= SALVO_OP_TRANSPOSE; op++)
    FAILS(salvo_matrix_multiply_vector((salvo_op)op, salvo_real(1), row, &vector, salvo_real(0),
                                       &vector),
          SALVO_ERROR_TOO_LARGE, "2147488280 elements");
  OK(salvo_matrix_create(empty_matrix(context, long_axis, long_axis)->distribution, "square",
                         SALVO_DOUBLE, SALVO_SYMMETRIC, &square));
  FAILS(salvo_spectral_bounds(square, NULL, NULL), SALVO_ERROR_TOO_LARGE, "2147488280 elements");
  OK(salvo_context_destroy(context));
}

static void a_block_row_too_long_for_a_vector_is_refused(void **state) {
  (void)state;
  enum { EDGE = 1 << 15 };
  salvo_matrix *a = empty_matrix(lone_context(), (struct axis_shape){1, EDGE, EDGE},
                                 (struct axis_shape){2, EDGE, EDGE});
  static float vector[2 * EDGE];
  fill_hollow(a);
  FAILS(
      salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), a, vector, salvo_real(0), vector),
      SALVO_ERROR_TOO_LARGE, "2147483648 elements");
  close_hollow(a);
}

/* ---- Many rows ---- */

/* Enough columns for a second word in the outline of a row's pattern, which each row of this
 * product reaches or misses by turns. */
static void a_scattered_product_of_many_rows_is_exact(void **state) {
  (void)state;
  enum { ROWS_IN_ALL = 300007, STRIDE = 140003, SPACING = 7 };
  const struct axis_shape many = {ROWS_IN_ALL, 1, 1};
  salvo_context *context = new_context(&on_the_cpu);
  salvo_matrix *a = empty_matrix(context, many, many), *c = NULL;
  const int64_t rank = salvo_context_rank(context), ranks = salvo_context_ranks(context);
  for (int64_t i = rank; i < ROWS_IN_ALL; i += ranks)
    OK(salvo_matrix_put_block(a, i, i * STRIDE % ROWS_IN_ALL, &(float){(float)(1 + i % SPACING)}));
  OK(salvo_matrix_assemble(a));
  OK(salvo_matrix_create_like(a, "square", &c));
  int64_t flop = 0;
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, a, salvo_real(0), c, NULL,
                    &flop));
  assert_int_equal(flop, 2 * ROWS_IN_ALL);
  for (int64_t i = 0; i < ROWS_IN_ALL; i++) {
    const int64_t k = i * STRIDE % ROWS_IN_ALL, j = k * STRIDE % ROWS_IN_ALL;
    int owner = 0;
    OK(salvo_matrix_block_owner(c, i, j, &owner));
    if (owner == rank)
      CHECK(*block_values(c, i, j) == (float)((1 + i % SPACING) * (1 + k % SPACING)));
  }
  OK(salvo_context_destroy(context));
}

/* With any argument, it runs the test that reads gigabytes instead of the others. */
int main(int argc, char **argv) {
  (void)argv;
  const struct CMUnitTest slow[] = {
      cmocka_unit_test(every_provider_multiplies_a_block_of_over_2_gib)};
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(messages_beyond_the_largest_count_arrive_whole),
      cmocka_unit_test(every_call_keeps_within_the_largest_count),
      cmocka_unit_test(blocks_beyond_32_bit_offsets_are_found_and_multiplied),
      cmocka_unit_test(a_distribution_beyond_the_limits_is_refused),
      cmocka_unit_test(a_panel_beyond_32_bit_offsets_is_refused),
      cmocka_unit_test(a_vector_beyond_32_bits_is_refused),
      cmocka_unit_test(a_block_row_too_long_for_a_vector_is_refused),
      cmocka_unit_test(a_scattered_product_of_many_rows_is_exact),
  };
  return argc > 1 ? RUN_TESTS(slow) : RUN_TESTS(tests);
}
