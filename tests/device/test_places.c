/* An operation runs on the host if its matrices do not fit the device. Free memory is no setting,
 * so both places must give the same bits. */
#include "matrix/matrix.h"
#include "support/backend.h"
#include "support/rig.h"

#include <stdlib.h>

enum { SUMS = 5, OUTCOMES = 2 };

struct outcome {
  salvo_scalar trace, dot;
  double norm, occupancy, lowest, highest;
  double vector[2 * 16 * 60];
  struct dense *sums[SUMS];
};

static void combine(salvo_matrix *a, salvo_matrix *b, salvo_matrix *general,
                    struct outcome *outcome) {
  salvo_context *context = a->context;
  OK(salvo_matrix_add(salvo_real(1.0 / 3), a, salvo_real(-0.7), b));
  OK(salvo_matrix_trace(b, &outcome->trace));
  OK(salvo_matrix_dot(a, b, &outcome->dot));
  OK(salvo_matrix_add_to_diagonal(b, salvo_real(0.1)));
  OK(salvo_matrix_filter(b, 0.02));
  OK(salvo_matrix_norm(b, SALVO_NORM_FROBENIUS, &outcome->norm));
  OK(salvo_matrix_occupancy(b, &outcome->occupancy));
  outcome->sums[0] = dense_from_matrix(b, context);
  OK(salvo_matrix_add(salvo_real(0.3), a, salvo_real(1), general));
  outcome->sums[1] = dense_from_matrix(general, context);
  OK(salvo_matrix_transpose(SALVO_OP_CONJUGATE_TRANSPOSE, general, general));
  outcome->sums[2] = dense_from_matrix(general, context);
  OK(salvo_matrix_symmetrize(SALVO_HERMITIAN, general, b));
  outcome->sums[3] = dense_from_matrix(b, context);
  OK(salvo_matrix_hadamard(general, a, general));
  outcome->sums[4] = dense_from_matrix(general, context);
}

/* Blocks of up to 60 x 60 are reduced in segments. */
static void operate(salvo_type type, bool fits, struct outcome *outcome) {
  backend_reset();
  salvo_context *context = new_context(
      &(salvo_context_options){.backend = backend_under_test, .device_limit = fits ? 0 : 64 * KIB});
  seed_random(type);
  const struct blocking blocking = blocking_random(16, 0, 60);
  salvo_matrix *matrices[3];
  for (int i = 0; i < COUNT_OF(matrices); i++) {
    struct dense *dense = dense_random(&blocking, &blocking, type, 60, 12);
    matrices[i] =
        dense_to_matrix(i < 2 ? dense_mirror(dense, SALVO_HERMITIAN) : dense, context, type, false);
    leave_on_device(matrices[i]);
    if (context->comm.size == 1) CHECK(!matrices[i]->storage.values.device == !fits);
    dense_free(dense);
  }
  combine(matrices[0], matrices[1], matrices[2], outcome);
  double *x = allocate(COUNT_OF(outcome->vector), sizeof *x);
  for (int64_t i = 0; i < extent(&blocking); i++)
    element_set(type, x, i, (salvo_scalar){random_signed() / 3, random_signed() / 3});
  OK(salvo_matrix_multiply_vector(SALVO_OP_NONE, salvo_real(1), matrices[2], x, salvo_real(0),
                                  outcome->vector));
  free(x);
  salvo_solver_result result = {.size = sizeof result};
  if (type_is_double(type))
    OK(salvo_spectral_bounds(matrices[0], &(salvo_solver_options){.tolerance = 0.01}, &result));
  outcome->lowest = result.lowest, outcome->highest = result.highest;
  OK(salvo_context_destroy(context));
}

static void the_host_and_the_device_give_the_same_bits(void **state) {
  (void)state;
  for (salvo_type type = SALVO_FLOAT; type <= SALVO_COMPLEX_DOUBLE; type++) {
    struct outcome *outcomes = allocate(OUTCOMES, sizeof *outcomes);
    for (int fits = 0; fits < OUTCOMES; fits++) operate(type, fits, &outcomes[fits]);
    CHECK(outcomes[0].norm > 0 && outcomes[0].trace.re != 0 && outcomes[0].dot.re != 0);
    assert_memory_equal(&outcomes[0], &outcomes[1], offsetof(struct outcome, sums));
    for (int i = 0; i < SUMS; i++) {
      CHECK(dense_identical(outcomes[0].sums[i], outcomes[1].sums[i]));
      for (int fits = 0; fits < OUTCOMES; fits++) dense_free(outcomes[fits].sums[i]);
    }
    free(outcomes);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_host_and_the_device_give_the_same_bits)};
  return RUN_TESTS(tests);
}
