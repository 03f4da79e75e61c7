#include "support/variety.h"

#include "base/element.h"

#include <float.h>
#include <stdlib.h>

/* The last round is large enough for the loops to be threaded. */
enum { ROUNDS = 4 };

static struct blocking some_blocking(int round) {
  return round + 1 == ROUNDS ? blocking_random(50 + random_below(9), 2, 5)
                             : blocking_random(random_below(round ? 12 : 3), 0, 7);
}

void for_each_variety(void **check) {
  for (int i = 0; i < 4 * 5 * ROUNDS; i++) {
    const int round = i / 20;
    if (round + 1 == ROUNDS && i % 3 != 0) continue;
    seed_random((uint64_t)i + 1000);
    struct variety v = {.type = (salvo_type)(SALVO_FLOAT + i % 4),
                        .symmetry = (salvo_symmetry)(i / 4 % 5),
                        .rows = some_blocking(round)};
    v.is_square = v.symmetry != SALVO_GENERAL || round % 2;
    v.cols = v.is_square ? v.rows : some_blocking(round);
    v.context = varied_context();
    use_threads(1 + (int)random_below(3));
    (*(variety_check *)*check)(&v);
    while (v.count-- > 0) {
      dense_free(v.models[v.count]);
      salvo_matrix_destroy(v.matrices[v.count]);
    }
    close_clean(v.context);
  }
}

struct sample sample_of(struct variety *v, struct dense *model) {
  CHECK(v->count < MOST_SAMPLES);
  const struct sample sample = {model, dense_to_matrix(model, v->context, v->type, one_in(2))};
  if (!one_in(4)) leave_on_device(sample.matrix);
  v->models[v->count] = model;
  v->matrices[v->count++] = sample.matrix;
  return sample;
}

struct sample sample_random(struct variety *v, salvo_symmetry symmetry) {
  static const int percents[] = {0, 20, 50, 50, 80, 100};
  return sample_of(v, dense_mirror(dense_random(&v->rows, &v->cols, v->type,
                                                percents[random_below(COUNT_OF(percents))], 2),
                                   symmetry));
}

double complex random_number(const struct variety *v, bool is_real) {
  const double re = random_signed();
  return is_real || !type_is_complex(v->type) ? re : re + I * random_signed();
}

bool needs_real_factors(const struct variety *v) {
  return v->symmetry == SALVO_HERMITIAN || v->symmetry == SALVO_ANTIHERMITIAN;
}

static double rounding_of(const struct variety *v) {
  return 8 * (type_is_double(v->type) ? DBL_EPSILON : FLT_EPSILON);
}

void expect_near(const struct variety *v, double complex found, double complex wanted,
                 double scale) {
  if (!(cabs(found - wanted) <= rounding_of(v) * scale))
    FAIL_TEST("%s, symmetry %d: %g%+gi is not %g%+gi", type_name(v->type), v->symmetry,
              creal(found), cimag(found), creal(wanted), cimag(wanted));
}

void expect_matrix(const struct variety *v, salvo_matrix *matrix, const struct dense *model) {
  struct dense *found = dense_from_matrix(matrix, v->context);
  CHECK(memcmp(found->rows.size, model->rows.size, sizeof model->rows.size) == 0 &&
        memcmp(found->cols.size, model->cols.size, sizeof model->cols.size) == 0);
  FOR_BLOCKS(model, i, j) {
    if (*presence(found, i, j) != *presence(model, i, j))
      FAIL_TEST("%s, symmetry %d: block (%d, %d) is wrongly %s", type_name(v->type), v->symmetry,
                (int)i, (int)j, *presence(found, i, j) ? "present" : "absent");
    FOR_BLOCK(model, i, j, r, c) expect_near(v, *value_at(found, r, c), *value_at(model, r, c), 1);
  }
  dense_free(found);
}

void expect_values(const struct variety *v, salvo_matrix *matrix, const struct dense *model,
                   double slack) {
  struct dense *found = dense_from_matrix(matrix, v->context);
  CHECK(extent(&found->rows) == extent(&model->rows) &&
        extent(&found->cols) == extent(&model->cols));
  FOR_ELEMENTS(model, i, j, r, c)
  expect_near(v, *value_at(found, r, c), *value_at(model, r, c),
              slack * cabs(*value_at(model, r, c)));
  dense_free(found);
}

void *typed_array(const struct variety *v, const double complex *values, int64_t count) {
  void *array = allocate(count, sizeof *values);
  for (int64_t i = 0; values && i < count; i++)
    element_set(v->type, array, i, scalar_of(values[i]));
  return array;
}

double complex typed_value(const struct variety *v, const void *array, int64_t index) {
  const salvo_scalar value = element_get(v->type, array, index);
  return value.re + I * value.im;
}
