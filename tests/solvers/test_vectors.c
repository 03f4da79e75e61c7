/* The ranks share the solvers' vectors, and each pays only for the pieces that it touches. */
#include "support/backend.h"
#include "support/dense.h"

#include "solvers/lanczos.h"

#include <math.h>
#include <stdlib.h>

static int64_t collectives;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(comm_reduce_reals) __real_comm_reduce_reals, __wrap_comm_reduce_reals;
__typeof__(comm_reduce_integers) __real_comm_reduce_integers, __wrap_comm_reduce_integers;

salvo_status __wrap_comm_reduce_reals(struct comm *comm, enum reduce_op how, double *values,
                                      int64_t count) {
  collectives++;
  return __real_comm_reduce_reals(comm, how, values, count);
}

salvo_status __wrap_comm_reduce_integers(struct comm *comm, enum reduce_op how, int64_t *values,
                                         int64_t count) {
  collectives++;
  return __real_comm_reduce_integers(comm, how, values, count);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static salvo_context *open_context(void) {
  return new_context(&(salvo_context_options){.backend = backend_under_test});
}

/* ---- Three matrices, each on a grid and with owners of its own ---- */

enum { BLOCKS = 30, LARGEST = 5 };

struct chain {
  salvo_context *context;
  struct dense *models[MOST_FACTORS];
  salvo_matrix *matrices[MOST_FACTORS];
  struct expression product;
};

static struct chain open_chain(salvo_type type, int percent) {
  static const salvo_symmetry symmetries[] = {SALVO_HERMITIAN, SALVO_GENERAL, SALVO_ANTISYMMETRIC};
  struct chain c = {open_context(), .product = {.terms = {{.coefficient = 1}}}};
  const struct blocking blocking = blocking_random(BLOCKS, 0, LARGEST);
  for (int i = 0; i < MOST_FACTORS; i++) {
    c.models[i] = dense_random(&blocking, &blocking, type, percent, 0);
    if (i != 1) dense_mirror(c.models[i], symmetries[i]);
    if (c.context->any_rank_has_device) c.models[i]->symmetry = SALVO_GENERAL;
    c.product.terms[0].factors[i] = c.matrices[i] =
        dense_to_matrix(c.models[i], c.context, type, !one_in(3));
    if (one_in(2)) leave_on_device(c.matrices[i]);
  }
  return c;
}

static void close_chain(struct chain *c) {
  for (int i = 0; i < MOST_FACTORS; i++) {
    salvo_matrix_destroy(c->matrices[i]);
    dense_free(c->models[i]);
  }
  close_clean(c->context);
}

/* The real part of v^H A B C v and the norm of A B C v, for the start vector v. */
static void work_out(const struct chain *c, int64_t seed, double *dot, double *norm) {
  const int64_t n = extent(&c->models[0]->rows), parts = type_parts(c->matrices[0]->type);
  double complex vectors[MOST_FACTORS + 1][BLOCKS * LARGEST] = {{0}},
                                                    *start = vectors[MOST_FACTORS];
  double squares = 0;
  for (int64_t r = 0; r < n * parts; r++) {
    ((double *)&start[r / parts])[r % parts] = start_element(r, seed);
    squares += start_element(r, seed) * start_element(r, seed);
  }
  for (int i = MOST_FACTORS - 1; i >= 0; i--)
    for (int64_t col = 0; col < n; col++)
      for (int64_t r = 0; r < n; r++)
        vectors[i][r] += *value_at(c->models[i], r, col) * vectors[i + 1][col];
  *dot = *norm = 0;
  for (int64_t r = 0; r < n; r++) {
    *dot += creal(conj(start[r]) * vectors[0][r]) / squares;
    *norm = hypot(*norm, cabs(vectors[0][r]) / sqrt(squares));
  }
}

static void products_and_measures_are_those_of_whole_vectors(void **state) {
  (void)state;
  seed_random(1);
  for (int sample = 0; sample < 12; sample++) {
    struct chain c = open_chain(sample % 2 ? SALVO_DOUBLE : SALVO_COMPLEX_DOUBLE, 4 + 3 * sample);
    struct vectors v = {0};
    /* Squares of the outer two leave the range of doubles. Between them, the ranks' parts of the
     * norm fall on both sides of the points at which they are scaled. */
    for (int octaves = -900; octaves <= 900; octaves += 450) {
      double dot = 0, norm = 0, found[2] = {0, 0}, negated[2];
      work_out(&c, octaves, &dot, &norm);
      CHECK(norm > 0);
      const double factor = c.product.terms[0].coefficient = ldexp(2 / norm, octaves);
      OK(vectors_draw(&v, c.matrices[sample % MOST_FACTORS], octaves));
      OK(vectors_apply(&v, &c.product, 0, 1));
      OK(vectors_reduce(&v, REDUCTION_DOT, 0, 1, &found[0]));
      OK(vectors_reduce(&v, REDUCTION_NORM, 1, 1, &found[1]));
      CHECK(fabs(found[0] / factor - dot) < 1e-13 * norm);
      CHECK(fabs(found[1] / factor - norm) < 1e-13 * norm);
      for (int i = 0; i < 2; i++) negated[i] = -found[i];
      OK(comm_reduce_reals(&c.context->comm, REDUCE_MAX, negated, 2));
      CHECK(negated[0] == -found[0] && negated[1] == -found[1]);
    }
    OK(vectors_close(&v, SALVO_SUCCESS));
    close_chain(&c);
  }
}

static void a_step_takes_two_reductions_for_any_number_of_matrices(void **state) {
  (void)state;
  enum { STEPS = 5 };
  seed_random(2);
  struct chain c = open_chain(SALVO_DOUBLE, 50);
  if (c.context->comm.size > 1) {
    struct lanczos l = {.first = &c.product, .second = &c.product, .most_steps = 1 + STEPS};
    OK(lanczos_open(&l, SEED_NORM));
    OK(lanczos_advance(&l, 1));
    collectives = 0;
    OK(lanczos_advance(&l, 1 + STEPS));
    CHECK(l.projection.size == 1 + STEPS && collectives == 2 * (int64_t)STEPS);
    OK(lanczos_close(&l, SALVO_SUCCESS));
  }
  close_chain(&c);
}

static void a_failure_between_agreements_reaches_all_ranks(void **state) {
  (void)state;
  seed_random(3);
  struct chain c = open_chain(SALVO_DOUBLE, 50);
  struct lanczos l = {.first = &c.product, .most_steps = 3};
  OK(lanczos_open(&l, SEED_NORM));
  OK(lanczos_advance(&l, 1));
  c.matrices[1]->lost = c.context->comm.rank == c.context->comm.size - 1;
  int64_t expected = matrix_check_not_lost(c.matrices[1]);
  OK(comm_reduce_integers(&c.context->comm, REDUCE_MAX, &expected, 1));
  CHECK(expected != SALVO_SUCCESS);
  FAILS(lanczos_close(&l, lanczos_advance(&l, 3)), (salvo_status)expected, "lost");
  close_chain(&c);
}

/* ---- Bands ---- */

enum { EDGE = 4, DOMAIN_ROWS = 64 };

/* Three blocks in a row, with the corners of a ring. */
static salvo_matrix *ring(salvo_context *context, int grid_rows, int64_t rows,
                          const int32_t *row_owners, const int32_t *col_owners,
                          salvo_symmetry symmetry) {
  salvo_grid *grid = NULL;
  salvo_distribution *distribution = NULL;
  salvo_matrix *matrix = NULL;
  int32_t *sizes = allocate(rows, sizeof *sizes);
  double block[EDGE * EDGE];
  for (int64_t i = 0; i < rows; i++) sizes[i] = EDGE;
  for (int i = 0; i < COUNT_OF(block); i++) block[i] = 1;
  OK(salvo_grid_create(context, grid_rows, context->comm.size / grid_rows, NULL, &grid));
  OK(salvo_distribution_create(grid, rows, rows, sizes, sizes, row_owners, col_owners,
                               &distribution));
  OK(salvo_matrix_create(distribution, "ring", SALVO_DOUBLE, symmetry, &matrix));
  for (int64_t i = 0; context->comm.rank == 0 && i < rows; i++)
    for (int64_t j = i - 1; j <= i + 1; j++)
      OK(salvo_matrix_put_block(matrix, i, (j + rows) % rows, block));
  OK(salvo_matrix_assemble(matrix));
  salvo_distribution_destroy(distribution);
  salvo_grid_destroy(grid);
  free(sizes);
  return matrix;
}

struct cost {
  int64_t vector_bytes, bytes_sent, messages_sent, bus_bytes;
};

static struct cost traffic(const salvo_context *context) {
  return (struct cost){0, context->comm.bytes_sent, context->comm.messages_sent,
                       context->device.bytes[TO_DEVICE] + context->device.bytes[FROM_DEVICE]};
}

/* Of a Lanczos step. The last rank has `growth` times the others' rows. */
static struct cost cost_on_ring(int growth, salvo_symmetry symmetry) {
  salvo_context *context = open_context();
  const int ranks = context->comm.size;
  const int64_t rows = (int64_t)DOMAIN_ROWS * (ranks - 1 + growth);
  int32_t *owners = allocate(rows, sizeof *owners);
  for (int64_t i = 0; i < rows; i++) owners[i] = (int32_t)min64(i / DOMAIN_ROWS, ranks - 1);
  salvo_matrix *a = ring(context, ranks, rows, owners, NULL,
                         context->any_rank_has_device ? SALVO_GENERAL : symmetry);
  const struct expression expression = expression_of(a);
  struct lanczos l = {.first = &expression, .most_steps = 2};
  OK(lanczos_open(&l, SEED_NORM));
  OK(lanczos_advance(&l, 1));
  const struct cost before = traffic(context);
  OK(lanczos_advance(&l, 2));
  const struct cost after = traffic(context);
  OK(lanczos_close(&l, SALVO_SUCCESS));
  const struct cost cost = {context->host.accounts[LABEL_VECTORS].peak_used +
                                context->device.pool.accounts[LABEL_VECTORS].peak_used,
                            after.bytes_sent - before.bytes_sent,
                            after.messages_sent - before.messages_sent,
                            after.bus_bytes - before.bus_bytes};
  salvo_matrix_destroy(a);
  free(owners);
  close_clean(context);
  return cost;
}

static void a_domain_costs_the_same_in_a_larger_matrix(void **state) {
  (void)state;
  salvo_context *context = open_context();
  const bool grows = context->comm.rank == context->comm.size - 1;
  close_clean(context);
  const int64_t piece = EDGE * SIZEOF(double), domain = DOMAIN_ROWS * piece;
  for (salvo_symmetry symmetry = SALVO_GENERAL; symmetry <= SALVO_SYMMETRIC; symmetry++) {
    const struct cost costs[] = {cost_on_ring(1, symmetry), cost_on_ring(30, symmetry)};
    CHECK(!grows || costs[1].vector_bytes > 20 * domain * ALL_VECTORS);
    for (const struct cost *cost = costs; cost < costs + COUNT_OF(costs); cost++) {
      /* A piece of x and one of y for each of two neighbours. */
      CHECK(cost->messages_sent <= 4 && cost->bytes_sent <= 4 * piece);
      if (grows) continue;
      CHECK(cost->vector_bytes <= 2 * domain * ALL_VECTORS);
      CHECK(cost->bus_bytes <= 2 * (domain + 2 * piece));
    }
  }
}

/* Rows and columns have the same owners, or independent ones. */
static void shares_are_even_on_any_grid(void **state) {
  (void)state;
  enum { ROWS_IN_ALL = 144 };
  salvo_context *context = open_context();
  const int ranks = context->comm.size;
  for (int p = 1; p <= ranks; p++)
    for (int independent = 0; ranks % p == 0 && independent < 2; independent++) {
      int32_t owners[AXES][ROWS_IN_ALL];
      for (int i = 0; i < ROWS_IN_ALL; i++) {
        owners[ROWS][i] = i % p;
        owners[COLS][i] = (independent ? i / p : i) % (ranks / p);
      }
      salvo_matrix *a = ring(context, p, ROWS_IN_ALL, owners[ROWS], owners[COLS], SALVO_GENERAL);
      struct vectors v = {0};
      OK(vectors_draw(&v, a, 0));
      CHECK(v.applier.length == ROWS_IN_ALL * EDGE / ranks);
      CHECK(!independent || ranks == 1 || v.applier.homes.follow_diagonal);
      OK(vectors_close(&v, SALVO_SUCCESS));
      salvo_matrix_destroy(a);
    }
  close_clean(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(products_and_measures_are_those_of_whole_vectors),
      cmocka_unit_test(a_step_takes_two_reductions_for_any_number_of_matrices),
      cmocka_unit_test(a_failure_between_agreements_reaches_all_ranks),
      cmocka_unit_test(a_domain_costs_the_same_in_a_larger_matrix),
      cmocka_unit_test(shares_are_even_on_any_grid),
  };
  return RUN_TESTS(tests);
}
