/* The solvers move to compact domains where that repays, and give the same results. */
#include "support/lattice.h"

#include <math.h>
#include <stdlib.h>

enum solver { ROOT, INVERSE, SIGN, DENSITY, SOLVERS };

#define EPS 1e-6

struct solution {
  double *product; /* of the result with a fixed vector of norm 1 */
  int64_t length, surveys;
  double error_bound;
  struct effort effort;
  double one_square; /* the bytes that the result's square sends, on the caller's distribution */
  int64_t products;
};

static void describe(const salvo_matrix *result, struct solution *s) {
  s->length = axis_elements(&result->distribution->axis[ROWS]);
  s->product = allocate(s->length, sizeof *s->product);
  for (int64_t i = 0; i < s->length; i++) s->product[i] = random_signed() / sqrt((double)s->length);
  OK(salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), result, s->product, salvo_real(0),
                                  s->product));
  salvo_distribution *derived = NULL;
  salvo_forecast forecast = {.size = sizeof forecast};
  OK(salvo_distribution_derive(result, EPS, &derived, &forecast));
  salvo_distribution_destroy(derived);
  s->one_square = forecast.present_bytes;
}

static struct solution solve(salvo_context *context, enum solver solver, struct lattice lattice) {
  salvo_matrix *s = lattice_matrix(context, lattice), *result = NULL;
  lattice.is_staggered = true;
  salvo_matrix *h = lattice_matrix(context, lattice);
  OK(salvo_matrix_create_like(s, "result", &result));
  const int64_t half = axis_elements(&s->distribution->axis[ROWS]) / 2;
  const salvo_solver_options options = {.size = sizeof options, .eps = EPS};
  salvo_solver_result told = {.size = sizeof told};
  const salvo_counters start = counters_of(context);
  OK(solver == ROOT      ? salvo_sqrt(s, NULL, result, &options, &told)
     : solver == INVERSE ? salvo_inverse(s, result, &options, &told)
     : solver == SIGN    ? salvo_sign(h, result, &options, &told)
                         : salvo_density_matrix(h, s, NULL, half, result, &options, &told));
  CHECK(result->distribution == s->distribution);
  struct solution solution = {.surveys = context->timers.totals[TIMER_DERIVE].calls,
                              .error_bound = told.error_bound,
                              .effort = effort_since(context, start),
                              .products = counters_of(context).multiplies};
  describe(result, &solution);
  salvo_matrix_destroy(s), salvo_matrix_destroy(h), salvo_matrix_destroy(result);
  close_clean(context);
  return solution;
}

/* The first rank also solves alone, where nothing can move. */
static void check_against_one_rank(enum solver solver, struct lattice lattice) {
  salvo_context *context = new_context(NULL);
  const bool is_first = context->comm.rank == 0;
  const struct solution shared = solve(context, solver, lattice);
  CHECK(shared.effort.bytes < 0.25 * (double)shared.products * shared.one_square);
  CHECK(shared.effort.all_bytes > shared.effort.bytes && shared.effort.imbalance < 1.2);
  if (is_first) {
    OK(salvo_context_create(NULL, &context));
    const struct solution alone = solve(context, solver, lattice);
    double squares = 0;
    for (int64_t i = 0; i < alone.length; i++)
      squares += pow(alone.product[i] - shared.product[i], 2);
    CHECK(alone.surveys == 0 && sqrt(squares) <= alone.error_bound + shared.error_bound);
    free(alone.product);
  }
  free(shared.product);
}

static void each_solver_moves_its_inputs(void **state) {
  (void)state;
  const struct lattice ring = {600, 1, 3, 0.04, {8}, true, .symmetry = SALVO_SYMMETRIC};
  for (enum solver solver = ROOT; solver < SOLVERS; solver++) check_against_one_rank(solver, ring);
}

static void atoms_are_joined_and_moved(void **state) {
  (void)state;
  check_against_one_rank(ROOT, (struct lattice){800, 1, 3, 0.04, {4, 1, 1}, .is_shuffled = true});
}

/* The inputs are too small to be surveyed. */
static void iterates_move_when_they_have_filled_in(void **state) {
  (void)state;
  const struct lattice ring = {400, 1, 1, 0.2, {8}, true, .symmetry = SALVO_SYMMETRIC};
  for (enum solver solver = ROOT; solver < SOLVERS; solver++) check_against_one_rank(solver, ring);
}

static void small_problems_are_not_surveyed(void **state) {
  (void)state;
  const struct lattice ring = {40, 1, 2, 0.04, {6}, .is_shuffled = true};
  const struct solution small = solve(new_context(NULL), DENSITY, ring);
  CHECK(small.surveys == 0);
  free(small.product);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_solver_moves_its_inputs),
      cmocka_unit_test(atoms_are_joined_and_moved),
      cmocka_unit_test(iterates_move_when_they_have_filled_in),
      cmocka_unit_test(small_problems_are_not_surveyed),
  };
  return RUN_TESTS(tests);
}
