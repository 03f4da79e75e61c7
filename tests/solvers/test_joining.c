/* The solvers work in molecules where they are given atoms. */
#include "support/dense.h"

#include "ops/joining.h"

#include <math.h>

enum { MOLECULES = 40, ATOMS = 3 * MOLECULES };

/* Positive definite. Either the molecules or the atoms meet at random. */
static struct dense *overlap(salvo_type type, int64_t atoms_together, int percent) {
  const struct blocking atoms = blocking_of(ATOMS, (int32_t[]){4, 1, 1}, 3);
  struct dense *s = dense_random(&atoms, &atoms, type, 100, 0);
  FOR_BLOCKS(s, i, j) {
    const int64_t first = i - i % atoms_together, second = j - j % atoms_together;
    *presence(s, i, j) = i == first && j == second ? i == j || random_below(100) < percent
                                                   : *presence(s, first, second);
    FOR_BLOCK(s, i, j, r, c) {
      *value_at(s, r, c) = r == c ? 1 : *presence(s, i, j) ? *value_at(s, r, c) / 60 : 0;
    }
  }
  return dense_mirror(s, SALVO_HERMITIAN);
}

static void molecules_are_found_on_any_distribution(void **state) {
  (void)state;
  for (int sample = 0; sample < 8; sample++) {
    salvo_context *context = new_context(NULL);
    const bool has_molecules = sample % 4 > 0;
    struct dense *s = overlap(SALVO_DOUBLE, has_molecules ? 3 : 1, 8);
    if (sample % 2) s->symmetry = SALVO_GENERAL;
    salvo_matrix *matrix = dense_to_matrix(s, context, SALVO_DOUBLE, sample >= 4);
    salvo_distribution *joined = NULL;
    OK(find_joined_distribution(matrix, 1e-6, &joined));
    CHECK((joined != NULL) == has_molecules);
    for (int64_t i = 0; joined && i < joined->axis[ROWS].count; i++)
      CHECK(joined->axis[ROWS].size[i] % 6 == 0);
    CHECK(!joined || joined->axis[ROWS].count > MOLECULES * 3 / 4);
    salvo_distribution_destroy(joined);
    salvo_matrix_destroy(matrix);
    dense_free(s);
    close_clean(context);
  }
}

/* With these numbers of atoms, the ranks' runs of rows end at every place within a molecule. */
static void the_ranks_join_the_blocks_that_one_alone_does(void **state) {
  (void)state;
  salvo_context *contexts[2] = {new_context(NULL), NULL};
  OK(salvo_context_create(NULL, &contexts[1]));
  int joined_samples = 0;
  for (int atoms = 1; atoms <= ATOMS; atoms += 1 + atoms / 8) {
    const struct blocking blocking = blocking_of(atoms, (int32_t[]){4, 1, 1}, 3);
    struct dense *s = dense_random(&blocking, &blocking, SALVO_DOUBLE, 30, 0);
    FOR_BLOCKS(s, i, j) {
      if (i % 3 == 0 || one_in(10)) continue;
      *presence(s, i, j) = *presence(s, i - i % 3, j);
      FOR_BLOCK(s, i, j, r, c) * value_at(s, r, c) = *presence(s, i, j);
    }
    uint64_t sizes[2] = {0, 0};
    for (int i = 0; i < COUNT_OF(contexts); i++) {
      seed_random((uint64_t)atoms);
      salvo_matrix *matrix = dense_to_matrix(s, contexts[i], SALVO_DOUBLE, false);
      salvo_distribution *joined = NULL;
      OK(find_joined_distribution(matrix, 1e-6, &joined));
      if (joined) sizes[i] = joined->axis[ROWS].size_fingerprint;
      salvo_distribution_destroy(joined);
      salvo_matrix_destroy(matrix);
    }
    CHECK(sizes[0] == sizes[1]);
    joined_samples += sizes[0] != 0;
    dense_free(s);
  }
  CHECK(joined_samples > 10);
  close_clean(contexts[0]), close_clean(contexts[1]);
}

enum solver { ROOT, INVERSE, SIGN, DENSITY, SOLVERS };

/* H has the pattern of S, and a gap between the first four functions of each molecule and the rest.
 */
static struct dense *solve(enum solver solver, salvo_type type, double eps, double *error_bound) {
  seed_random(7);
  salvo_context *context = new_context(NULL);
  struct dense *model = overlap(type, 3, 8);
  salvo_matrix *s = dense_to_matrix(model, context, type, true);
  salvo_matrix *z = dense_to_matrix(model, context, type, true);
  if (type == SALVO_COMPLEX_DOUBLE) model->symmetry = SALVO_GENERAL;
  salvo_matrix *result = dense_to_matrix(model, context, type, true);
  for (int64_t r = 0; r < extent(&model->rows); r++) *value_at(model, r, r) = r % 6 < 4 ? -1 : 1;
  salvo_matrix *h = dense_to_matrix(model, context, type, true);
  const salvo_solver_options options = {.size = sizeof options, .eps = eps, .use_guess = 1};
  salvo_solver_result told = {.size = sizeof told};
  if (solver == DENSITY) OK(salvo_sqrt(s, NULL, z, &options, NULL));
  OK(solver == ROOT      ? salvo_sqrt(s, NULL, result, &options, &told)
     : solver == INVERSE ? salvo_inverse(s, result, &options, &told)
     : solver == SIGN
         ? salvo_sign(h, result, &options, &told)
         : salvo_density_matrix(h, s, z, 4 * (int64_t)MOLECULES, result, &options, &told));
  *error_bound = told.error_bound;
  struct dense *found = dense_from_matrix(result, context);
  dense_free(model);
  OK(salvo_context_destroy(context));
  return found;
}

/* Without a filter nothing is joined, and these results are exact to rounding. */
static void results_come_back_in_the_callers_blocks(void **state) {
  (void)state;
  for (enum solver solver = ROOT; solver < SOLVERS; solver++) {
    const salvo_type type = solver % 2 ? SALVO_DOUBLE : SALVO_COMPLEX_DOUBLE;
    double bounds[2] = {0, 0};
    struct dense *exact = solve(solver, type, 0, &bounds[0]);
    struct dense *joined = solve(solver, type, 1e-7, &bounds[1]);
    CHECK(bounds[0] < 1e-12 && bounds[1] < 2e-5);
    FOR_ELEMENTS(exact, i, j, r, c) {
      CHECK(cabs(*value_at(exact, r, c) - *value_at(joined, r, c)) <= bounds[1]);
    }
    dense_free(exact), dense_free(joined);
  }
}

/* It is so near I that the iteration ends before any product has made Z symmetric. */
static void the_root_of_a_trusted_matrix_is_symmetric(void **state) {
  (void)state;
  const struct blocking one = blocking_of(1, (int32_t[]){2}, 1);
  struct dense *empty = dense_mirror(dense_empty(&one, &one), SALVO_SYMMETRIC);
  salvo_context *context = new_context(NULL);
  salvo_matrix *a = dense_to_matrix(empty, context, SALVO_DOUBLE, false);
  salvo_matrix *z = dense_to_matrix(empty, context, SALVO_DOUBLE, false);
  OK(salvo_matrix_trust_symmetry(a));
  OK(salvo_matrix_put_block(a, 0, 0, (double[]){1, 1e-3 + 5e-7, 1e-3, 1}));
  OK(salvo_matrix_assemble(a));
  OK(salvo_sqrt(a, NULL, z, &(salvo_solver_options){.eps = 1e-4}, NULL));
  struct dense *found = dense_from_matrix(z, context);
  CHECK(*value_at(found, 0, 1) != 0 && *value_at(found, 0, 1) == *value_at(found, 1, 0));
  dense_free(found), dense_free(empty);
  OK(salvo_context_destroy(context));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(molecules_are_found_on_any_distribution),
      cmocka_unit_test(the_ranks_join_the_blocks_that_one_alone_does),
      cmocka_unit_test(results_come_back_in_the_callers_blocks),
      cmocka_unit_test(the_root_of_a_trusted_matrix_is_symmetric),
  };
  return RUN_TESTS(tests);
}
