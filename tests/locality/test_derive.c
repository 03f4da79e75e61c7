/* Derived distributions have compact domains and equal work, whatever the order of the rows. */
#include "support/dense.h"
#include "support/lattice.h"

#include <fenv.h>
#include <math.h>

static struct effort square(const salvo_matrix *matrix, double eps, salvo_symmetry symmetry) {
  const salvo_counters start = counters_of(matrix->context);
  salvo_matrix *c = NULL;
  OK(salvo_matrix_create(matrix->distribution, "C", matrix->type, symmetry, &c));
  OK(salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), matrix, matrix, salvo_real(0), c,
                    &(salvo_multiply_options){.eps = eps}, NULL));
  salvo_matrix_destroy(c);
  return effort_since(matrix->context, start);
}

/* The pairs of nearest neighbours, known by their blocks' first element, in different domains. */
static int64_t cut_bonds(salvo_matrix *matrix, double nearest) {
  const int32_t *owner = matrix->distribution->axis[ROWS].owner;
  int64_t cut = 0;
  for (int64_t i = 0; i < matrix->storage.blocks; i++) {
    salvo_block block;
    OK(salvo_matrix_block_at(matrix, i, SALVO_READ, &block));
    cut += *(double *)block.values == nearest && owner[block.row] != owner[block.col];
  }
  OK(comm_reduce_integers(&matrix->context->comm, REDUCE_SUM, &cut, 1));
  return matrix->symmetry == SALVO_GENERAL ? cut / 2 : cut;
}

/* `slack` is the factor by which the borders may be longer than those of squares or strips. */
static void check_lattice(struct lattice lattice, double eps, double slack) {
  salvo_context *context = new_context(NULL);
  salvo_matrix *given = lattice_matrix(context, lattice);
  salvo_distribution *derived = NULL;
  salvo_forecast forecast = {.size = sizeof forecast};
  OK(salvo_distribution_derive(given, eps, &derived, &forecast));
  salvo_matrix *moved = copy_on(derived, given);
  const double domains = derived->grid->size[ROWS];
  const double ideal = fmin(domains * (double)lattice.width,
                            2 * sqrt(domains * (double)(lattice.length * lattice.width)));
  CHECK((double)cut_bonds(moved, lattice.decay) <= slack * ideal);

  const struct effort before = square(given, eps, SALVO_GENERAL);
  const struct effort after = square(moved, eps, SALVO_GENERAL);
  CHECK(after.imbalance < 1.1 && square(moved, eps, SALVO_SYMMETRIC).imbalance < 1.2);
  CHECK(fabs(forecast.flop - after.flop) <= 0.02 * after.flop);
  CHECK(fabs(forecast.derived_imbalance - after.imbalance) < 0.05);
  if (context->comm.size == 1) {
    CHECK(derived == given->distribution && isinf(forecast.break_even));
  } else {
    CHECK(domains > 1 && after.bytes < 0.8 * before.bytes && isfinite(forecast.break_even));
    CHECK(forecast.derived_bytes < 0.8 * forecast.present_bytes);
  }
  salvo_distribution_destroy(derived);
  salvo_matrix_destroy(given), salvo_matrix_destroy(moved);
  close_clean(context);
}

static void a_shuffled_box_gets_compact_domains(void **state) {
  (void)state;
  struct lattice box = {48, 40, 2.5, 0.01, {17}, .is_shuffled = true, .symmetry = SALVO_SYMMETRIC};
  check_lattice(box, 1e-6, 1.5);
  box.symmetry = SALVO_GENERAL;
  box.atoms[0] = 6;
  check_lattice(box, 0, 1.5);
}

static void a_band_keeps_its_order(void **state) {
  (void)state;
  check_lattice((struct lattice){4000, 1, 2, 0.1, {17}, .symmetry = SALVO_SYMMETRIC}, 1e-6, 1);
}

/* Its diameter is far more than the rounds of any search. */
static void a_shuffled_band_is_put_in_order(void **state) {
  (void)state;
  check_lattice((struct lattice){30000, 1, 2, 0.1, {4}, .is_shuffled = true}, 1e-6, 4);
}

static void norms_show_the_geometry_of_a_full_matrix(void **state) {
  (void)state;
  check_lattice((struct lattice){60, 6, 100, 0.02, {6}, .is_shuffled = true}, 1e-4, 1.5);
}

static void molecules_stay_whole(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  salvo_matrix *given =
      lattice_matrix(context, (struct lattice){30, 30, 2, 0.1, {4, 1, 1}, .is_shuffled = true});
  salvo_distribution *derived = NULL;
  OK(salvo_distribution_derive(given, 1e-6, &derived, NULL));
  CHECK((derived != given->distribution) == (context->comm.size > 1));
  for (const struct axis *axis = derived->axis; axis < derived->axis + AXES; axis++)
    for (int64_t atom = 0; atom < axis->count; atom++)
      CHECK(axis->owner[atom] == axis->owner[atom - atom % 3]);
  salvo_distribution_destroy(derived);
  salvo_matrix_destroy(given);
  close_clean(context);
}

static void the_result_is_stable(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  salvo_matrix *given =
      lattice_matrix(context, (struct lattice){40, 40, 3, 0.1, {6}, .is_shuffled = true});
  salvo_distribution *derived[3] = {NULL, NULL, NULL};
  for (int i = 0; i < 2; i++) {
    use_threads(3 - 2 * i);
    OK(salvo_distribution_derive(given, 1e-6, &derived[i], NULL));
  }
  CHECK(derived[0]->fingerprint == derived[1]->fingerprint);
  salvo_matrix *moved = copy_on(derived[0], given);
  salvo_forecast forecast = {.size = sizeof forecast};
  OK(salvo_distribution_derive(moved, 1e-6, &derived[2], &forecast));
  CHECK(derived[2] == derived[0] && isinf(forecast.break_even));
  CHECK(forecast.derived_bytes == forecast.present_bytes);
  for (int i = 0; i < 3; i++) salvo_distribution_destroy(derived[i]);
  salvo_matrix_destroy(given), salvo_matrix_destroy(moved);
  close_clean(context);
}

/* Without a filter, each block of B goes to every other grid row that has a block in its column of
 * A, and likewise for A. */
static double bytes_needed(const struct dense *a, const salvo_distribution *distribution) {
  double elements = 0;
  for (int which = 0; which < AXES; which++) {
    const int32_t *owner = distribution->axis[which].owner;
    for (int32_t worker = 0; worker < distribution->grid->size[which]; worker++)
      for (int64_t k = 0; k < a->rows.count; k++) {
        bool is_needed = false;
        double width = 0;
        for (int64_t i = 0; i < a->rows.count; i++) {
          const bool in_column = *presence(a, i, k), in_row = *presence(a, k, i);
          is_needed |=
              (which == ROWS ? in_column : in_row) && owner[i] == worker && a->rows.size[i];
          if (which == ROWS ? in_row : in_column) width += a->rows.size[i];
        }
        if (is_needed && owner[k] != worker) elements += width * a->rows.size[k];
      }
  }
  return elements * sizeof(double);
}

/* Also with no rows, fewer than ranks, empty ones, sizes of 0, separate pieces and a NaN. */
static void the_forecast_is_exact_on_any_pattern(void **state) {
  (void)state;
  seed_random(5);
  for (int sample = 0; sample < 24; sample++) {
    salvo_context *context = new_context(NULL);
    const struct blocking blocks =
        blocking_random(sample < 4 ? sample : random_below(300), 0, one_in(2) ? 3 : 9);
    const int percent = (int[]){100, 1, 0, 30}[sample % 4];
    struct dense *a = dense_random(&blocks, &blocks, SALVO_DOUBLE, percent, 20);
    if (sample % 8 == 4 && extent(&blocks) > 0) *value_at(a, 0, 0) = (double)NAN;
    salvo_matrix *given = dense_to_matrix(a, context, SALVO_DOUBLE, true);
    salvo_distribution *derived = NULL;
    salvo_forecast forecast = {.size = sizeof forecast};
    OK(salvo_distribution_derive(given, 0, &derived, &forecast));
    CHECK(forecast.present_bytes == bytes_needed(a, given->distribution));
    CHECK(forecast.derived_bytes == bytes_needed(a, derived));
    CHECK((derived == given->distribution) == (bool)isinf(forecast.break_even));
    salvo_distribution_destroy(derived);
    salvo_matrix_destroy(given);
    dense_free(a);
    close_clean(context);
  }
}

static void no_scale_raises_an_exception(void **state) {
  (void)state;
  static const double scales[] = {0, 1e-170, 1e150};
  salvo_context *context = new_context(&(salvo_context_options){
      .size = sizeof(salvo_context_options), .backend = SALVO_BACKEND_CPU});
  for (int i = 0; i < 2 * COUNT_OF(scales); i++) {
    salvo_matrix *a = lattice_matrix(context, (struct lattice){12, 12, 2, 0.1, .atoms = {2}});
    salvo_distribution *derived = NULL;
    OK(salvo_matrix_scale(a, salvo_real(scales[i / 2])));
    feclearexcept(FE_ALL_EXCEPT);
    OK(salvo_distribution_derive(a, i % 2 ? 1e-6 : 0, &derived, NULL));
    CHECK(!fetestexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO));
    salvo_distribution_destroy(derived);
    salvo_matrix_destroy(a);
  }
  close_clean(context);
}

static void bad_arguments_are_refused(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  const struct blocking rows = blocking_of(2, (int32_t[]){1, 2}, 2);
  const struct blocking cols = blocking_of(2, (int32_t[]){2, 1}, 2);
  struct dense *a = dense_empty(&rows, &cols);
  salvo_matrix *uneven = dense_to_matrix(a, context, SALVO_DOUBLE, false);
  salvo_matrix *good = lattice_matrix(context, (struct lattice){2, 2, 1, 0.1, .atoms = {1}});
  salvo_distribution *derived = good->distribution;
  FAILS(salvo_distribution_derive(uneven, 0, &derived, NULL), SALVO_ERROR_ARGUMENT, "square");
  CHECK(!derived);
  FAILS(salvo_distribution_derive(good, -1, &derived, NULL), SALVO_ERROR_ARGUMENT, "threshold");
  FAILS(salvo_distribution_derive(good, 0, &derived, &(salvo_forecast){.size = 8}),
        SALVO_ERROR_ARGUMENT, "size");
  salvo_matrix_destroy(uneven), salvo_matrix_destroy(good);
  dense_free(a);
  close_clean(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_shuffled_box_gets_compact_domains),
      cmocka_unit_test(a_band_keeps_its_order),
      cmocka_unit_test(a_shuffled_band_is_put_in_order),
      cmocka_unit_test(norms_show_the_geometry_of_a_full_matrix),
      cmocka_unit_test(molecules_stay_whole),
      cmocka_unit_test(the_result_is_stable),
      cmocka_unit_test(the_forecast_is_exact_on_any_pattern),
      cmocka_unit_test(no_scale_raises_an_exception),
      cmocka_unit_test(bad_arguments_are_refused),
  };
  return RUN_TESTS(tests);
}
