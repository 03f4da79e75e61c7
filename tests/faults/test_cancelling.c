/* The option `on_poll` cancels calls at one poll after another, on the last rank alone. */
#include "support/lattice.h"

#include <unistd.h>

static struct {
  int64_t polls, first_refusal; /* counted from 1; 0 never cancels */
  double least_done, most_done;
  bool is_last_rank;
} host;

static int on_poll(double done, void *user) {
  CHECK(user == &host);
  host.least_done = done < host.least_done ? done : host.least_done;
  host.most_done = done > host.most_done ? done : host.most_done;
  return ++host.polls >= host.first_refusal && host.first_refusal > 0 && host.is_last_rank;
}

static void cancel_at(int64_t poll) {
  host.polls = 0;
  host.first_refusal = poll;
  host.least_done = 1;
  host.most_done = -1;
}

struct scene {
  salvo_context *context;
  salvo_matrix *a, *result, *wanted;
};

/* A device gets so little memory that its products run in pieces, between which it polls. */
static struct scene open_scene(struct lattice lattice) {
  const salvo_context_options options = {
      .size = sizeof options, .device_limit = 64 * KIB, .on_poll = on_poll, .user = &host};
  struct scene scene = {.context = new_context(&options)};
  scene.context->poller.interval = 0;
  host.is_last_rank = scene.context->comm.rank == scene.context->comm.size - 1;
  cancel_at(0);
  scene.a = lattice_matrix(scene.context, lattice);
  OK(salvo_matrix_create_like(scene.a, "result", &scene.result));
  OK(salvo_matrix_create_like(scene.a, "wanted", &scene.wanted));
  return scene;
}

static void close_scene(struct scene *scene) {
  salvo_matrix_destroy(scene->a);
  salvo_matrix_destroy(scene->result);
  salvo_matrix_destroy(scene->wanted);
  close_clean(scene->context);
}

static int64_t polls_on_last_rank(const struct scene *scene) {
  int64_t polls = host.is_last_rank ? host.polls : 0;
  OK(comm_reduce_integers(&scene->context->comm, REDUCE_MAX, &polls, 1));
  return polls;
}

/* It clears the result. */
static void expect_wanted(struct scene *scene) {
  double difference = 1;
  cancel_at(0);
  OK(salvo_matrix_add(salvo_real(-1), scene->wanted, salvo_real(1), scene->result));
  OK(salvo_matrix_norm(scene->result, SALVO_NORM_MAX, &difference));
  CHECK(difference == 0);
  OK(salvo_matrix_clear(scene->result));
}

static salvo_status square(const salvo_matrix *a, double eps, double beta, salvo_matrix *c) {
  const salvo_multiply_options options = {.size = sizeof options, .eps = eps};
  return salvo_multiply(SALVO_OP_NONE, SALVO_OP_NONE, salvo_real(1), a, a, salvo_real(beta), c,
                        &options, NULL);
}

static void cancel_products(struct lattice lattice, double eps) {
  struct scene scene = open_scene(lattice);
  use_threads(1);
  OK(square(scene.a, eps, 0, scene.wanted));
  const int64_t polls = polls_on_last_rank(&scene);
  const double flop = counters_of(scene.context).flop;
  CHECK(polls > 2);
  if (!scene.context->device.acc) CHECK(host.least_done < 0.6 && host.most_done > 0.6);
  CHECK(host.most_done <= 1);
  for (int64_t poll = 1; poll <= polls; poll += 1 + polls / 3) {
    cancel_at(poll);
    FAILS(square(scene.a, eps, 0, scene.result), SALVO_ERROR_CANCELLED, "poll callback");
    CHECK(polls_on_last_rank(&scene) == poll);
    if (poll == 1 && host.is_last_rank) CHECK(counters_of(scene.context).flop < 1.5 * flop);
    FAILS(salvo_matrix_scale(scene.result, salvo_real(2)), SALVO_ERROR_LOST, "was lost");
    OK(salvo_matrix_clear(scene.result));
  }
  use_threads(3);
  cancel_at(0);
  OK(square(scene.a, eps, 0, scene.result));
  expect_wanted(&scene);
  close_scene(&scene);
}

static void a_product_stops(void **state) {
  (void)state;
  cancel_products((struct lattice){40, 2, 2.5, 0.3, .atoms = {13}}, 0);
  cancel_products((struct lattice){200, 2, 2.5, 0.3, .atoms = {4, 1, 1}}, 1e-6);
}

static void a_product_that_needs_c_runs_to_its_end(void **state) {
  (void)state;
  struct scene scene = open_scene((struct lattice){40, 2, 2.5, 0.3, .atoms = {13}});
  use_threads(1);
  OK(salvo_matrix_copy(scene.a, scene.wanted));
  OK(salvo_matrix_copy(scene.a, scene.result));
  OK(square(scene.a, 0, 2, scene.wanted));
  cancel_at(1);
  OK(square(scene.a, 0, 2, scene.result));
  CHECK(polls_on_last_rank(&scene) == 1);
  expect_wanted(&scene);
  close_scene(&scene);
}

static void a_solver_stops_and_keeps_its_result(void **state) {
  (void)state;
  struct scene scene =
      open_scene((struct lattice){12, 2, 1.5, 0.1, .atoms = {3}, .is_staggered = true});
  const salvo_solver_options options = {.size = sizeof options, .eps = 1e-5};
  use_threads(1);
  OK(salvo_density_matrix(scene.a, NULL, NULL, 36, scene.wanted, &options, NULL));
  const int64_t polls = polls_on_last_rank(&scene);
  CHECK(polls > 5);
  for (int64_t poll = 1; poll <= polls; poll += 1 + polls / 8) {
    OK(salvo_matrix_copy(scene.wanted, scene.result));
    cancel_at(poll);
    FAILS(salvo_density_matrix(scene.a, NULL, NULL, 12, scene.result, &options, NULL),
          SALVO_ERROR_CANCELLED, "poll callback");
    expect_wanted(&scene);
  }
  close_scene(&scene);
}

static void cancel_a_file(struct scene *scene, salvo_format format) {
  const salvo_write_options options = {.size = sizeof options, .format = format};
  const char *path = scratch_path(0, "cancelled");
  salvo_grid *grid = scene->a->distribution->grid;
  cancel_at(1);
  FAILS(salvo_matrix_write(scene->a, path, &options), SALVO_ERROR_CANCELLED, "poll callback");
  CHECK(access(path, F_OK) != 0);
  cancel_at(0);
  OK(salvo_matrix_write(scene->a, path, &options));

  salvo_matrix *matrix = NULL;
  cancel_at(0);
  OK(salvo_matrix_read(grid, path, NULL, &matrix));
  salvo_matrix_destroy(matrix);
  const int64_t polls = polls_on_last_rank(scene);
  CHECK(polls > 0);
  for (int64_t poll = 1; poll <= polls; poll += 1 + polls / 16) {
    cancel_at(poll);
    FAILS(salvo_matrix_read(grid, path, NULL, &matrix), SALVO_ERROR_CANCELLED, "poll callback");
    CHECK(!matrix);
  }
  if (scene->context->comm.rank == 0) CHECK(unlink(path) == 0);
  OK(salvo_grid_agree(grid, SALVO_SUCCESS, NULL));
}

static void reading_and_writing_stop(void **state) {
  (void)state;
  struct scene scene = open_scene((struct lattice){20, 2, 2.5, 0.3, .atoms = {13}});
  for (int format = 0; format <= SALVO_FORMAT_CSR_BINARY; format++)
    cancel_a_file(&scene, (salvo_format)format);
  close_scene(&scene);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_product_stops),
                                     cmocka_unit_test(a_product_that_needs_c_runs_to_its_end),
                                     cmocka_unit_test(a_solver_stops_and_keeps_its_result),
                                     cmocka_unit_test(reading_and_writing_stop)};
  return RUN_TESTS(tests);
}
