/* What a product sends, how often all ranks meet, and what each rank holds. All of it is counted.
 */
#include "limits/mpi_watch.h"
#include "support/dense.h"
#include "support/lattice.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

static void multiply(salvo_op op_a, const salvo_matrix *a, const salvo_matrix *b, double eps,
                     salvo_matrix *c) {
  OK(salvo_multiply(op_a, SALVO_OP_NONE, salvo_real(1), a, b, salvo_real(0), c,
                    &(salvo_multiply_options){.eps = eps}, NULL));
}

/* ---- Tall and skinny ---- */

enum { EDGE = 12, TALL = 960, SKINNY = 8 };

/* Each block has the value of its column, plus 1. */
static salvo_matrix *full_matrix(salvo_grid *grid, int64_t rows, bool is_filled) {
  int32_t sizes[TALL];
  for (int i = 0; i < TALL; i++) sizes[i] = EDGE;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  OK(salvo_distribution_create(grid, rows, SKINNY, sizes, sizes, NULL, NULL, &distribution));
  OK(salvo_matrix_create(distribution, "full", SALVO_DOUBLE, SALVO_GENERAL, &matrix));
  for (int col = 0; is_filled && col < SKINNY; col++) {
    double block[EDGE * EDGE];
    for (int i = 0; i < COUNT_OF(block); i++) block[i] = col + 1;
    for (int64_t row = 0; row < rows; row++)
      if (distribution_rank(distribution, row, col) == grid->context->comm.rank)
        OK(salvo_matrix_put_block(matrix, row, col, block));
  }
  OK(salvo_matrix_assemble(matrix));
  salvo_distribution_destroy(distribution);
  return matrix;
}

static void check_overlap(salvo_context *context, int p, int q, double eps) {
  salvo_grid *grid = NULL;
  OK(salvo_grid_create(context, p, q, NULL, &grid));
  salvo_matrix *c = full_matrix(grid, TALL, true), *y = full_matrix(grid, TALL, true);
  salvo_matrix *overlap = full_matrix(grid, SKINNY, false);
  const salvo_counters start = counters_of(context);
  const int64_t collectives = mpi_watch.collectives;
  multiply(SALVO_OP_TRANSPOSE, c, y, eps, overlap);
  assert_in_range(mpi_watch.collectives - collectives, 1, 4);
  assert_int_equal(counters_of(context).reductions, start.reductions + 1);
  const double column = sizeof(double) * EDGE * EDGE * SKINNY;
  CHECK(effort_since(context, start).bytes <=
        (q == 1 ? 3 * (p - 1) * column * SKINNY : 1.3 * (q - 1) * column * TALL));
  struct dense *found = dense_from_matrix(overlap, context);
  FOR_ELEMENTS(found, i, j, r, s) {
    CHECK(*value_at(found, r, s) == (double)((i + 1) * (j + 1) * TALL * EDGE));
  }
  dense_free(found);
  salvo_matrix_destroy(c), salvo_matrix_destroy(y), salvo_matrix_destroy(overlap);
  salvo_grid_destroy(grid);
}

static void tall_operands_stay_in_their_grid_rows(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const int ranks = context->comm.size;
  for (int q = 1; q <= ranks; q++)
    for (int filters = 0; ranks % q == 0 && filters < 2; filters++)
      check_overlap(context, ranks / q, q, filters ? 1e-6 : 0);
  close_clean(context);
}

/* ---- Square ---- */

static struct lattice sheet(salvo_symmetry symmetry) {
  return (struct lattice){14, 14, .reach = 6, .decay = 0.05, .atoms = {9}, .symmetry = symmetry};
}

static void a_square_product_takes_four_reductions(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  for (int form = 0; form < 8; form++) {
    salvo_matrix *a = lattice_matrix(context, sheet(form & 1 ? SALVO_SYMMETRIC : SALVO_GENERAL));
    salvo_matrix *c = NULL;
    OK(salvo_matrix_create_like(a, "C", &c));
    const int64_t before = mpi_watch.collectives;
    multiply(form & 2 ? SALVO_OP_TRANSPOSE : SALVO_OP_NONE, a, a, form & 4 ? 1e-6 : 0, c);
    assert_in_range(mpi_watch.collectives - before, 1, 4);
    salvo_matrix_destroy(a), salvo_matrix_destroy(c);
  }
  assert_int_equal(counters_of(context).reductions, 0);
  close_clean(context);
}

/* Of A A under a filter, where A is scaled and the filter with it. Returns the bytes. */
static double check_square(salvo_switch mixed_precision, double scale) {
  const salvo_context_options options = {.size = sizeof options,
                                         .mixed_precision = mixed_precision};
  salvo_context *context = new_context(&options);
  salvo_matrix *a = lattice_matrix(context, sheet(SALVO_GENERAL)), *c = NULL, *exact = NULL;
  OK(salvo_matrix_scale(a, salvo_real(scale)));
  OK(salvo_matrix_create_like(a, "C", &c));
  OK(salvo_matrix_create_like(a, "exact", &exact));
  const double eps = 1e-6 * scale * scale;
  const salvo_counters start = counters_of(context);
  multiply(SALVO_OP_NONE, a, a, eps, c);
  const double bytes = effort_since(context, start).bytes;
  multiply(SALVO_OP_NONE, a, a, 0, exact);
  struct dense *found = dense_from_matrix(c, context), *wanted = dense_from_matrix(exact, context);
  FOR_BLOCKS(found, i, j) {
    FOR_BLOCK(found, i, j, r, s) * value_at(found, r, s) -= *value_at(wanted, r, s);
    CHECK(dense_block_norm(found, i, j) <= (*presence(found, i, j) ? 1 : 2) * eps);
  }
  dense_free(found), dense_free(wanted);
  salvo_matrix_destroy(a), salvo_matrix_destroy(c), salvo_matrix_destroy(exact);
  close_clean(context);
  return bytes;
}

static void small_blocks_travel_as_floats_within_the_bound(void **state) {
  (void)state;
  const double in_double = check_square(SALVO_OFF, 1);
  CHECK(check_square(SALVO_AUTO, 1) < 0.65 * in_double);
  /* These are beyond the range of floats. */
  CHECK(check_square(SALVO_AUTO, 0x1p-200) == in_double);
  CHECK(check_square(SALVO_AUTO, 0x1p200) == in_double);
}

/* ---- Memory ---- */

/* The most that any rank's pool holds for a band's square on the first ranks. */
static int64_t peak_of_band(int ranks, bool has_domains) {
  int rank = 0;
  MPI_Comm some;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &some);
  int64_t peak = 0;
  if (rank < ranks) {
    salvo_context *context = NULL;
    OK(salvo_context_create_mpi(MPI_Comm_c2f(some), NULL, &context));
    const struct lattice band = {1000 * (int64_t)ranks, 1, .reach = 4, .decay = 0.5, .atoms = {4}};
    salvo_matrix *a = lattice_matrix(context, band), *c = NULL;
    salvo_distribution *distribution = a->distribution;
    if (has_domains) OK(salvo_distribution_derive(a, 0, &distribution, NULL));
    salvo_matrix *b = copy_on(distribution, a);
    OK(salvo_matrix_create_like(b, "C", &c));
    multiply(SALVO_OP_NONE, b, b, 1e-9, c);
    peak = host_memory(context).peak_used;
    OK(salvo_context_destroy(context));
    MPI_Comm_free(&some);
  }
  MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  return peak;
}

static void a_band_takes_no_more_memory_for_more_ranks(void **state) {
  (void)state;
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int has_domains = 0; has_domains < 2; has_domains++) {
    const int64_t few = peak_of_band(4, has_domains), many = peak_of_band(ranks, has_domains);
    assert_in_range(many, 1, few * 3 / 2);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest traffic[] = {
      cmocka_unit_test(tall_operands_stay_in_their_grid_rows),
      cmocka_unit_test(a_square_product_takes_four_reductions),
      cmocka_unit_test(small_blocks_travel_as_floats_within_the_bound)};
  const struct CMUnitTest memory[] = {cmocka_unit_test(a_band_takes_no_more_memory_for_more_ranks)};
  return argc > 1 && strcmp(argv[1], "memory") == 0 ? RUN_TESTS(memory) : RUN_TESTS(traffic);
}
