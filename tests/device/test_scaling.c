/* What a device's work costs as matrices grow: bytes over the bus, waits and memory. The argument
 * is the number of block rows of the largest matrices. */
#include "support/backend.h"
#include "support/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EDGE = 2, ELEMENTS = EDGE * EDGE, REACH = 2, GROWTH = 10 };

static int64_t most_rows;

static salvo_context *device_context(void) {
  backend_reset();
  return new_context(&(salvo_context_options){.backend = backend_under_test});
}

static salvo_matrix *empty_matrix(salvo_context *context, int64_t rows, salvo_symmetry symmetry) {
  int32_t *sizes = allocate(rows, sizeof *sizes);
  for (int64_t i = 0; i < rows; i++) sizes[i] = EDGE;
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_grid_create(context, 0, 0, NULL, &grid));
  OK(salvo_distribution_create(grid, rows, rows, sizes, sizes, NULL, NULL, &distribution));
  OK(salvo_matrix_create(distribution, NULL, SALVO_DOUBLE, symmetry, &matrix));
  free(sizes);
  return matrix;
}

static void put_constant(salvo_matrix *matrix, int64_t i, int64_t j, double value) {
  const double values[ELEMENTS] = {value, value, value, value};
  OK(salvo_matrix_put_block(matrix, i, j, values));
}

static double weight_of(int64_t row) {
  return (double)(1 + row % 7);
}

static int64_t bus_bytes(salvo_counters counters) {
  return counters.bytes_to_device + counters.bytes_from_device;
}

/* Returns A A, and checks that only a few numbers have crossed the bus for it. */
static salvo_matrix *square_on_device(salvo_context *context, salvo_matrix *a) {
  salvo_matrix *c = NULL;
  OK(salvo_matrix_assemble(a));
  OK(salvo_matrix_create_like(a, NULL, &c));
  OK(salvo_matrix_place(a, SALVO_MEMORY_DEVICE));
  const salvo_counters before = counters_of(context);
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, a, salvo_real(0), c,
                    &(salvo_multiply_options){.eps = 1e-6}, NULL));
  const salvo_counters after = counters_of(context);
  CHECK(bus_bytes(after) - bus_bytes(before) <= 16 * KIB && after.kernel_seconds > 0);
  return c;
}

static void expect_block(salvo_matrix *matrix, int64_t i, int64_t j, double value) {
  salvo_block block;
  OK(salvo_matrix_get_block(matrix, i, j, SALVO_READ, &block));
  CHECK(block.values);
  for (int e = 0; e < ELEMENTS; e++) CHECK(((double *)block.values)[e] == value);
}

static int64_t block_count(const salvo_matrix *matrix) {
  salvo_matrix_info info = {.size = sizeof info};
  OK(salvo_matrix_get_info(matrix, &info));
  return info.local_blocks;
}

/* The band is periodic, so its first and last rows reach across the whole matrix. */
static double band_bytes_per_block(int64_t rows) {
  salvo_context *context = device_context();
  salvo_matrix *a = empty_matrix(context, rows, SALVO_GENERAL);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t d = -REACH; d <= REACH; d++)
      put_constant(a, i, (i + d + rows) % rows, weight_of(i));
  salvo_matrix *c = square_on_device(context, a);
  assert_int_equal(block_count(c), (4 * REACH + 1) * rows);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t d = -2 * (int64_t)REACH; d <= 2 * (int64_t)REACH; d++) {
      double sum = 0;
      for (int64_t k = max64(d, 0) - REACH; k <= min64(d, 0) + REACH; k++)
        sum += EDGE * weight_of(i) * weight_of((i + k + rows) % rows);
      expect_block(c, i, (i + d + rows) % rows, sum);
    }
  const double bytes = (double)(memory_of(context, SALVO_MEMORY_DEVICE).peak_used -
                                context->device.pool.accounts[LABEL_STAGING].peak_used) /
                       (double)block_count(c);
  printf("%" PRId64 " block rows: %.0f bytes for each block of C\n", rows, bytes);
  OK(salvo_context_destroy(context));
  return bytes;
}

static void a_band_takes_memory_in_proportion_to_its_blocks(void **state) {
  (void)state;
  CHECK(band_bytes_per_block(most_rows) <= 1.1 * band_bytes_per_block(most_rows / GROWTH));
}

/* Each row has a few blocks that lie far apart, so its index is a true hash table, and no two share
 * a tile. */
static void a_scattered_product_is_exact(void **state) {
  (void)state;
  enum { ROWS_IN_ALL = 4001, TERMS = 3 };
  static const int64_t strides[TERMS] = {1237, 2749, 3571};
  salvo_context *context = device_context();
  salvo_matrix *a = empty_matrix(context, ROWS_IN_ALL, SALVO_GENERAL);
  for (int64_t i = 1; i < ROWS_IN_ALL; i++)
    for (int t = 0; t < TERMS; t++) put_constant(a, i, i * strides[t] % ROWS_IN_ALL, weight_of(i));
  salvo_matrix *c = square_on_device(context, a);
  CHECK(memory_of(context, SALVO_MEMORY_DEVICE).peak_used < 2 * KIB * block_count(c));
  assert_int_equal(block_count(c), TERMS * (TERMS + 1) / 2 * (ROWS_IN_ALL - 1));
  for (int64_t i = 1; i < ROWS_IN_ALL; i++)
    for (int s = 0; s < TERMS; s++)
      for (int t = 0; t <= s; t++) {
        const int64_t k = i * strides[s] % ROWS_IN_ALL, other = i * strides[t] % ROWS_IN_ALL;
        expect_block(c, i, k * strides[t] % ROWS_IN_ALL,
                     EDGE * weight_of(i) * (weight_of(k) + (s == t ? 0 : weight_of(other))));
      }
  OK(salvo_context_destroy(context));
}

struct steps {
  salvo_context *context;
  salvo_counters last;
  int64_t count, most_bytes, most_waits;
};

static void on_progress(const salvo_progress *progress, void *user) {
  struct steps *steps = user;
  const salvo_counters now = counters_of(steps->context);
  if (strcmp(progress->stage, "trs4") == 0 && progress->iteration > 1) {
    steps->count++;
    steps->most_bytes = max64(steps->most_bytes, bus_bytes(now) - bus_bytes(steps->last));
    steps->most_waits = max64(steps->most_waits, now.device_waits - steps->last.device_waits);
  }
  steps->last = now;
}

/* A chain of dimers, whose lower band is full. */
static void a_trs4_step_exchanges_only_scalars(void **state) {
  (void)state;
  for (int64_t rows = most_rows / GROWTH / GROWTH; rows <= most_rows / GROWTH; rows *= GROWTH) {
    struct steps steps = {.context = device_context()};
    salvo_matrix *h = empty_matrix(steps.context, rows, SALVO_SYMMETRIC), *p = NULL;
    for (int64_t i = 0; i < rows; i++) {
      OK(salvo_matrix_put_block(h, i, i, (double[]){0, -1, -1, 0.3}));
      if (i > 0) OK(salvo_matrix_put_block(h, i - 1, i, (double[]){0, -0.3, 0, 0}));
    }
    OK(salvo_matrix_assemble(h));
    OK(salvo_matrix_create_like(h, NULL, &p));
    OK(salvo_matrix_place(h, SALVO_MEMORY_DEVICE));
    const int64_t bytes_before = bus_bytes(counters_of(steps.context));
    const salvo_solver_options options = {
        .eps = 1e-5, .method = SALVO_METHOD_TRS4, .on_progress = on_progress, .user = &steps};
    OK(salvo_density_matrix(h, NULL, NULL, rows, p, &options, NULL));
    salvo_scalar trace;
    OK(salvo_matrix_trace(p, &trace));
    printf("%" PRId64 " block rows: up to %" PRId64 " bytes and %" PRId64 " waits in a step\n",
           rows, steps.most_bytes, steps.most_waits);
    CHECK(fabs(trace.re / (double)rows - 1) < 1e-4 && steps.count >= 2);
    CHECK(bus_bytes(counters_of(steps.context)) - bytes_before <= 256 * KIB);
    CHECK(steps.most_bytes <= 32 * KIB && steps.most_waits <= 40);
    OK(salvo_context_destroy(steps.context));
  }
}

int main(int argc, char **argv) {
  most_rows = argc > 1 ? strtoll(argv[1], NULL, 10) : 0;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_band_takes_memory_in_proportion_to_its_blocks),
      cmocka_unit_test(a_scattered_product_is_exact),
      cmocka_unit_test(a_trs4_step_exchanges_only_scalars)};
  return RUN_TESTS(tests);
}
