/* A step of dynamics stays on the device: H and S go up once, and no values come down. */
#include "support/backend.h"
#include "support/lattice.h"

enum { SITES = 24 };

static void no_values_leave_the_device(void **state) {
  (void)state;
  salvo_context *context = new_context(&(salvo_context_options){.backend = backend_under_test});
  const struct lattice ring = {.length = SITES, .width = 1, .reach = 1, .decay = 0.2, .atoms = {2}};
  salvo_matrix *s = lattice_matrix(context, ring), *h = NULL, *p = NULL, *w = NULL;
  salvo_warm_start warm_start = {.size = sizeof warm_start};
  const salvo_solver_options options = {
      .size = sizeof options, .eps = 1e-6, .warm_start = &warm_start};
  OK(salvo_matrix_add_to_diagonal(s, salvo_real(2)));
  OK(salvo_matrix_create_like(s, "H", &h));
  OK(salvo_matrix_create_like(s, "P", &p));
  OK(salvo_matrix_create_like(s, "W", &w));
  OK(salvo_matrix_create_like(s, "Z", &warm_start.inverse_factor));
  OK(salvo_matrix_add_to_diagonal(h, salvo_real(1)));
  for (int step = 0; step < 2; step++) {
    const salvo_counters before = counters_of(context);
    double populations[SITES], count = 0;
    OK(salvo_fermi_dirac(h, s, NULL, 1e-3, SALVO_GIVEN_OCCUPIED, 7.3, p, w, &options, NULL));
    OK(salvo_matrix_populations(p, s, populations));
    OK(salvo_matrix_add_to_diagonal(s, salvo_real(1e-3)));
    const salvo_counters after = counters_of(context);
    for (int i = 0; i < SITES; i++) count += populations[i];
    assert_float_equal(count, 7.3, 1e-6);
    CHECK(after.value_bytes_from_device == before.value_bytes_from_device);
    CHECK((after.value_bytes_to_device > before.value_bytes_to_device) == (step == 0));
  }
  OK(salvo_context_destroy(context));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(no_values_leave_the_device)};
  return RUN_TESTS(tests);
}
