/* Runs a check on random matrices of every type and symmetry, on varied contexts and
 * distributions. */
#ifndef SALVO_TESTS_VARIETY_H
#define SALVO_TESTS_VARIETY_H

#include "support/dense.h"

enum { MOST_SAMPLES = 16 };

struct variety {
  salvo_context *context;
  salvo_type type;
  salvo_symmetry symmetry;
  struct blocking rows, cols; /* equal with a symmetry, and in `is_square` */
  bool is_square;
  int count; /* these are freed after the check */
  struct dense *models[MOST_SAMPLES];
  salvo_matrix *matrices[MOST_SAMPLES];
};

struct sample {
  struct dense *model;
  salvo_matrix *matrix;
};

typedef void (*variety_check)(struct variety *variety);

/* An entry for cmocka's table. */
#define VARIETY_TEST(check)                                                                        \
  {                                                                                                \
#check, for_each_variety, NULL, NULL, &(variety_check) {                                       \
      check                                                                                        \
    }                                                                                              \
  }
void for_each_variety(void **check);

/* Takes over the model. On a device, the matrix is mostly there alone. */
struct sample sample_of(struct variety *variety, struct dense *model);
struct sample sample_random(struct variety *variety, salvo_symmetry symmetry);

/* With few digits, and real if the type is or `is_real` says so. */
double complex random_number(const struct variety *variety, bool is_real);

static inline salvo_scalar scalar_of(double complex value) {
  return (salvo_scalar){creal(value), cimag(value)};
}

/* Whether the variety's symmetry allows only real factors. */
bool needs_real_factors(const struct variety *variety);

/* Within rounding, relative to `scale`. */
void expect_near(const struct variety *variety, double complex found, double complex wanted,
                 double scale);

/* The same blocks, and values within rounding of those of a model whose own are up to about 1. */
void expect_matrix(const struct variety *variety, salvo_matrix *matrix, const struct dense *model);

/* The same values, whatever the blocks; all but zeros are within rounding times `slack`. */
void expect_values(const struct variety *variety, salvo_matrix *matrix, const struct dense *model,
                   double slack);

/* An array of the variety's type; free it. */
void *typed_array(const struct variety *variety, const double complex *values, int64_t count);
double complex typed_value(const struct variety *variety, const void *array, int64_t index);

#endif
