/* Cancelling a solver, and its limit on fill-in. Neither may touch a result. */
#include "support/bench.h"
#include "support/lattice.h"

enum solver_call { BOUNDS, ROOT, INVERSE, SIGN, PROJECTOR, FERMI, CALLS };

struct scene {
  salvo_matrix *h, *s, *result, *second;
  salvo_warm_start warm_start;
};

static salvo_status make(enum solver_call call, struct scene *scene, salvo_solver_options options) {
  options.size = sizeof options;
  options.warm_start = &scene->warm_start;
  if (call == BOUNDS) return salvo_spectral_bounds(scene->h, &options, NULL);
  if (call == ROOT) return salvo_sqrt(scene->s, scene->result, scene->second, &options, NULL);
  if (call == INVERSE) return salvo_inverse(scene->s, scene->result, &options, NULL);
  if (call == SIGN) return salvo_sign(scene->h, scene->result, &options, NULL);
  return salvo_fermi_dirac(scene->h, scene->s, NULL, call == FERMI ? 0.02 : 0, SALVO_GIVEN_OCCUPIED,
                           call == FERMI ? 8.5 : 8, scene->result, scene->second, &options, NULL);
}

static int64_t stored_blocks(const salvo_matrix *matrix) {
  return matrix->storage.blocks;
}

static void clear(struct scene *scene) {
  OK(salvo_matrix_clear(scene->result));
  OK(salvo_matrix_clear(scene->second));
  OK(salvo_matrix_clear(scene->warm_start.inverse_factor));
  scene->warm_start.calls = 0;
}

static void check_untouched(const struct scene *scene) {
  CHECK(stored_blocks(scene->result) == 0 && stored_blocks(scene->second) == 0);
  CHECK(stored_blocks(scene->warm_start.inverse_factor) == 0 && scene->warm_start.calls == 0);
}

static void count_down(const salvo_progress *progress, void *user) {
  if (--*(int64_t *)user == 0) *progress->cancel = 1;
}

/* Only the last rank has a callback, and it asks only once. */
static void one_rank_cancels_any_solver_at_any_report(struct bench *b) {
  const bool is_last = salvo_context_rank(b->context) == salvo_context_ranks(b->context) - 1;
  double energies[N];
  for (int i = 0; i < N; i++) energies[i] = 0.1 * i - 0.75;
  const struct pencil pencil = make_pencil(b, energies);
  struct scene scene = {
      pencil.h,
      pencil.s,
      new_result(b),
      new_result(b),
      {.inverse_factor = dense_to_matrix(new_model(b), b->context, b->type, false)}};
  for (enum solver_call call = 0; call < CALLS; call++) {
    b->reports = 0;
    OK(make(call, &scene, b->options));
    clear(&scene);
    for (int64_t report = b->reports; report > 0; report -= 1 + b->reports / 5) {
      int64_t left = report;
      const salvo_solver_options options = {
          .eps = b->options.eps, .on_progress = is_last ? count_down : NULL, .user = &left};
      FAILS(make(call, &scene, options), SALVO_ERROR_CANCELLED, "has cancelled");
      CHECK(!is_last || left == 0);
      check_untouched(&scene);
    }
  }
}

static void note_occupancy(const salvo_progress *progress, void *user) {
  CHECK(progress->occupancy <= *(double *)user);
}

static void fill_in_stops_at_its_limit(void **state) {
  (void)state;
  salvo_context *context = new_context(NULL);
  struct lattice ring = {.length = 200, .width = 1, .reach = 1, .decay = 0.3, .atoms = {1}};
  struct scene scene = {.s = lattice_matrix(context, ring)};
  ring.is_staggered = true;
  scene.h = lattice_matrix(context, ring);
  OK(salvo_matrix_create_like(scene.h, "result", &scene.result));
  OK(salvo_matrix_create_like(scene.h, "second", &scene.second));
  OK(salvo_matrix_create_like(scene.h, "Z", &scene.warm_start.inverse_factor));
  double limit = 0.1;
  salvo_solver_options options = {.size = sizeof options,
                                  .max_occupancy = limit,
                                  .on_progress = note_occupancy,
                                  .user = &limit};
  for (enum solver_call call = ROOT; call < CALLS; call++) {
    FAILS(make(call, &scene, options), SALVO_ERROR_FILL_IN, "the limit is 0.1");
    check_untouched(&scene);
  }
  options.eps = 1e-3;
  options.max_occupancy = limit = 0.5;
  OK(make(ROOT, &scene, options));
  /* This filter would pass the limit, but it is only the warm start's. */
  scene.warm_start = (salvo_warm_start){.calls = 1, .tightening = 1e-15};
  options.warm_start = &scene.warm_start;
  options.max_occupancy = 0.3;
  OK(salvo_density_matrix(scene.h, scene.s, NULL, 100, scene.result, &options, NULL));
  options.max_occupancy = 30;
  FAILS(make(ROOT, &scene, options), SALVO_ERROR_ARGUMENT, "a fraction from 0 to 1");
  OK(salvo_context_destroy(context));
}

int main(int argc, char **argv) {
  bench_read_arguments(argc, argv);
  const struct CMUnitTest tests[] = {SOLVER_TEST(one_rank_cancels_any_solver_at_any_report),
                                     cmocka_unit_test(fill_in_stops_at_its_limit)};
  return RUN_TESTS(tests);
}
