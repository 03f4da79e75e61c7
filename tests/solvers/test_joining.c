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

/* Without a filter nothing is joined, and a well-conditioned root is exact to rounding. */
static void results_come_back_in_the_callers_blocks(void **state) {
  (void)state;
  for (int sample = 0; sample < 2; sample++) {
    const salvo_type type = sample ? SALVO_COMPLEX_DOUBLE : SALVO_DOUBLE;
    salvo_context *context = new_context(NULL);
    struct dense *s = overlap(type, 3, 8), *found[2];
    salvo_matrix *matrix = dense_to_matrix(s, context, type, true);
    if (sample) s->symmetry = SALVO_GENERAL;
    salvo_matrix *z = dense_to_matrix(s, context, type, true);
    salvo_solver_result result = {.size = sizeof result};
    for (int joins = 0; joins < 2; joins++) {
      const salvo_solver_options options = {.size = sizeof options, .eps = joins ? 1e-7 : 0};
      OK(salvo_sqrt(matrix, NULL, z, &options, &result));
      CHECK(result.error_bound < (joins ? 2e-5 : 1e-13));
      found[joins] = dense_from_matrix(z, context);
    }
    FOR_ELEMENTS(s, i, j, r, c) {
      CHECK(cabs(*value_at(found[0], r, c) - *value_at(found[1], r, c)) <= result.error_bound);
    }
    salvo_matrix_destroy(matrix), salvo_matrix_destroy(z);
    dense_free(s), dense_free(found[0]), dense_free(found[1]);
    close_clean(context);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(molecules_are_found_on_any_distribution),
      cmocka_unit_test(results_come_back_in_the_callers_blocks),
  };
  return RUN_TESTS(tests);
}
